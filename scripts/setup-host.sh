#!/usr/bin/env bash
# Reserves hugepages, hands NICs to vfio-pci and turns RoCE off, until --undo or a reboot.
# Everything is checked before anything changes, and each change is written down before it is made.
set -euo pipefail
shopt -s nullglob

usage() {
    cat <<END
Usage: setup-host.sh [--dry-run] [--hugepages MIB] [--force NIC]... NIC...
       setup-host.sh [--dry-run] [--force NIC]... --undo

A NIC is a PCI address or an interface's name; \`pfcbench ports\` lists them.

  --dry-run        Check and show what would change. Needs no root.
  --hugepages MIB  Have this much free on each NIC's NUMA node (1024, or less on a small host).
  --force NIC      Take this NIC although the host seems to use it.
  --undo           Put back everything that this script has changed.

Exit status: 0 done, 2 bad usage, 3 refused or failed.
END
}

root=${PFCBENCH_ROOT:-}
devices=$root/sys/bus/pci/devices
record=$root/run/pfcbench/setup-host.undo
dry_run=false
undo=false
hugepage_mib=
names=()
forced=()
addresses=()

fail() {
    echo "setup-host.sh: $2" >&2
    exit "$1"
}

parse_arguments() {
    while [ $# -gt 0 ]; do
        case $1 in
        --dry-run | -n) dry_run=true ;;
        --undo) undo=true ;;
        --help | -h) usage && exit 0 ;;
        --hugepages)
            [[ ${2:-} =~ ^(0|[1-9][0-9]{0,6})$ ]] || fail 2 "--hugepages takes MiB, such as 1024"
            hugepage_mib=$2
            shift
            ;;
        --force)
            [ $# -gt 1 ] || fail 2 "--force takes the NIC to which it applies"
            forced+=("$2")
            shift
            ;;
        -*) fail 2 "there is no option $1; --help lists them" ;;
        *) names+=("$1") ;;
        esac
        shift
    done
    $undo || names+=("${forced[@]}")
    if $undo && [ -n "${names[*]}$hugepage_mib" ]; then
        fail 2 "--undo puts everything back, and takes no NIC or size"
    elif ! $undo && ! $dry_run && [ -z "${names[*]}$hugepage_mib" ]; then
        usage >&2
        exit 2
    fi
}

address_of() {
    local name=${1,,} path
    [[ ! $name =~ ^[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$ ]] || name=0000:$name
    for path in "$devices"/*; do
        if [ "${path##*/}" = "$name" ] ||
            { [[ $name != *:* ]] && grep -qxF -- "$1" <<<"$(interfaces_of "${path##*/}")"; }; then
            echo "${path##*/}"
            return
        fi
    done
    fail 2 "there is no PCI NIC \"$1\"; \`pfcbench ports\` lists them"
}

# Empty without one.
driver_of() {
    local link
    link=$(readlink "$devices/$1/driver") || true
    echo "${link##*/}"
}

interfaces_of() {
    local path
    for path in "$devices/$1"/net/* "$devices/$1"/virtio*/net/*; do
        echo "${path##*/}"
    done
}

# mlx5 and mlx4 work through their kernel driver, and not at all on vfio-pci.
needs_binding() {
    [[ ! $(driver_of "$1") =~ ^(vfio-pci|mlx[45]_core)$ ]] &&
        [ "$(cat "$devices/$1/vendor")" != 0x15b3 ]
}

has_link_layer() {
    grep -qsxF "$2" "$devices/$1"/infiniband/*/ports/*/link_layer /dev/null
}

is_infiniband() {
    has_link_layer "$1" InfiniBand && ! has_link_layer "$1" Ethernet
}

# While RoCE is on, mlx5 keeps the frames for UDP port 4791. Only then has an Ethernet port a table
# of GIDs.
has_roce_on() {
    local entries=("$devices/$1"/infiniband/*/ports/*/gids/0)
    [ "$(driver_of "$1")" = mlx5_core ] && [ ${#entries[@]} -gt 0 ] && ! is_infiniband "$1"
}

# Prints why the host seems to need the interface, or nothing. Link-local things don't count.
use_of_interface() {
    local local_only='(^| )(fe[89ab].:|ff..:|169\.254\.)' link found upper
    if ! link=$(ip -o link show dev "$1" 2>/dev/null); then
        echo "can't be looked at with \`ip\` from here"
    elif [[ $link =~ \ master\ ([^ ]+) ]]; then
        echo "has a master (${BASH_REMATCH[1]})"
    elif found=$(ip -o address show dev "$1" | awk '{print $4}' | grep -vE "$local_only"); then
        echo "has an address (${found%%$'\n'*})"
    elif found=$(routes_through "$1" | grep -vE "$local_only"); then
        echo "has a route (${found%%$'\n'*})"
    elif upper=$(ip -o link show | awk -F': ' '{print $2}' | grep -F -- "@$1" |
        awk -F@ -v lower="$1" '$2 == lower {print $1}' | grep .); then
        echo "has an interface on top (${upper%%$'\n'*})"
    elif grep -qsxF "port $1" "$root"/run/pfcbench/*.journal /dev/null; then
        echo "is open in pfcbench, or awaits \`pfcbench restore\`"
    fi
}

# Whether a program has the card's verbs device open, as DPDK and RDMA programs do.
has_verbs_user() {
    local path
    for path in "$devices/$1"/infiniband_verbs/*; do
        [ -z "$(find "$root"/proc/[0-9]*/fd /dev/null -lname "/dev/infiniband/${path##*/}" \
            2>/dev/null)" ] || return 0
    done
    return 1
}

# The destination of each, also where the interface is one of several next hops.
routes_through() {
    { ip -o -4 route show table all && ip -o -6 route show table all; } 2>/dev/null |
        { grep -F -- " dev $1 " || true; } |
        awk '{print $1 ~ /^(local|broadcast|multicast|anycast)$/ ? $2 : $1}'
}

check_unused() {
    local address=$1 interface use name
    for name in "${forced[@]}"; do
        [ "$(address_of "$name")" != "$address" ] || return 0
    done
    local cure="Use a spare NIC, or pass --force $address"
    ! $undo || cure="A reload would disturb that. End it first, or pass --force $address"
    if [ -d "$devices/$address/net" ] && [ -z "$(interfaces_of "$address")" ]; then
        fail 3 "$address has an interface in another network namespace. $cure"
    fi
    if [ "$(cat "$devices/$address/sriov_numvfs" 2>/dev/null || echo 0)" != 0 ]; then
        fail 3 "$address has virtual functions, which would stop working. $cure"
    fi
    if has_verbs_user "$address"; then
        fail 3 "a program has the RDMA device of $address open. $cure"
    fi
    while read -r interface; do
        use=$(use_of_interface "$interface")
        [ -z "$use" ] || fail 3 "$interface $use, so the host may need it. $cure"
    done < <(interfaces_of "$address")
}

# VFIO takes a whole IOMMU group or nothing, and only what was named is ever unbound.
check_group() {
    local address=$1 path other
    [ -e "$devices/$address/iommu_group" ] ||
        fail 3 "$address has no IOMMU. Turn on VT-d or AMD-Vi in the firmware, add \
intel_iommu=on iommu=pt to the kernel's command line, and reboot"
    for path in "$devices/$address"/iommu_group/devices/*; do
        other=${path##*/}
        if [[ $(cat "$devices/$other/class") == 0x0604* ||
            $(driver_of "$other") =~ ^(vfio-pci|pci-stub|)$ ]]; then
            continue
        elif [[ " ${addresses[*]} " == *" $other "* ]] && needs_binding "$other"; then
            continue
        fi
        fail 3 "$address shares its IOMMU group with $other ($(driver_of "$other")). If that is a \
spare NIC, name it too; otherwise move the card to another slot"
    done
}

# change DESCRIPTION COMMAND...
change() {
    if $dry_run; then
        echo "Would $1"
    else
        echo "${1^}"
        "${@:2}"
    fi
}

# note KIND SUBJECT ORIGINAL...: the first original stands.
note() {
    [ -d "${record%/*}" ] || mkdir -m 755 "${record%/*}"
    grep -qsF -- "$1 $2 " "$record" || echo "$*" >>"$record"
}

forget() {
    { grep -vF -- "$1 $2 " "$record" || true; } >"$record.new"
    mv "$record.new" "$record"
    [ -s "$record" ] || rm "$record"
}

hugepage_folder() {
    if [ "$1" -ge 0 ]; then
        echo "$root/sys/devices/system/node/node$1/hugepages/hugepages-2048kB"
    else
        echo "$root/sys/kernel/mm/hugepages/hugepages-2048kB"
    fi
}

set_hugepages() {
    local file
    file=$(hugepage_folder "$1")/nr_hugepages
    note hugepages "$1" "$(cat "$file")"
    echo "$2" >"$file"
    [ "$(cat "$file")" -ge "$2" ] || fail 3 "the kernel found only $(cat "$file") of $2 \
hugepages. Ask for less, or reboot and try again at once; --undo gives them back"
}

# Only ever adds, and leaves the host a quarter of its available memory, or by default half.
reserve_hugepages() {
    local node=$1 folder free missing available_mib default_mib place=""
    folder=$(hugepage_folder "$node")
    [ "$node" -lt 0 ] || place=" on NUMA node $node"
    [ -d "$folder" ] || fail 3 "this kernel has no 2 MiB hugepages$place"
    available_mib=$(awk '/^MemAvailable:/ {print int($2 / 1024)}' "$root/proc/meminfo")
    free=$(cat "$folder/free_hugepages")
    default_mib=$((available_mib / 2 + free))
    default_mib=$((default_mib - default_mib % 128))
    missing=$(((${hugepage_mib:-$((default_mib < 1024 ? default_mib : 1024))} + 1) / 2 - free))
    if [ "$missing" -le 0 ]; then
        echo "Enough hugepages are free$place"
        return
    fi
    [ $((missing * 2)) -le $((available_mib * 3 / 4)) ] || fail 3 "$((missing * 2)) MiB of \
hugepages would starve the host. Ask for less with --hugepages"
    change "reserve $((missing * 2)) MiB of hugepages$place" \
        set_hugepages "$node" $(($(cat "$folder/nr_hugepages") + missing))
}

# rebind ADDRESS OVERRIDE DRIVER: either may be empty. Fails if it does not end up on the driver.
rebind() {
    if [ "$(driver_of "$1")" != "$3" ] && [ -n "$(driver_of "$1")" ]; then
        echo "$1" >"$devices/$1/driver/unbind" || return
    fi
    echo "$2" >"$devices/$1/driver_override" || return
    if [ "$(driver_of "$1")" != "$3" ]; then
        echo "$1" >"$root/sys/bus/pci/drivers/$3/bind" || return
    fi
    [ "$(driver_of "$1")" = "$3" ]
}

# udev may still be renaming an interface that has just been made.
bring_up() {
    local interface
    [ -n "$root" ] || udevadm settle --timeout=10 2>/dev/null || true
    while read -r interface; do
        ip link set dev "$interface" up || echo "Bring $interface up yourself" >&2
    done < <(interfaces_of "$1")
}

# give_back ADDRESS DRIVER OVERRIDE STATE, with - for none.
give_back() {
    rebind "$1" "${3#-}" "${2#-}" || return
    [ "$4" != up ] || bring_up "$1"
    forget binding "$1"
}

state_of() {
    local interface
    interface=$(interfaces_of "$1" | sed -n 1p)
    if [ -n "$interface" ] && [ -n "$(ip link show dev "$interface" up 2>/dev/null)" ]; then
        echo up
    else
        echo down
    fi
}

take() {
    local address=$1 driver override state
    driver=$(driver_of "$address")
    override=$(sed 's/^(null)$//' "$devices/$address/driver_override")
    state=$(state_of "$address")
    note binding "$address" "${driver:--}" "${override:--}" "$state"
    if ! rebind "$address" vfio-pci vfio-pci; then
        give_back "$address" "${driver:--}" "${override:--}" "$state" || true
        fail 3 "vfio-pci would not take $address; dmesg says why. --undo puts back the rest"
    fi
}

# store_roce ADDRESS true|false: for the next reload.
store_roce() {
    devlink dev param set "pci/$1" name enable_roce value "$2" cmode driverinit
}

# This makes the card's interface afresh, and leaves it down.
reload() {
    devlink dev reload "pci/$1" >/dev/null
}

# restore_roce ADDRESS STATE
restore_roce() {
    store_roce "$1" true || return
    has_roce_on "$1" || reload "$1" || return
    [ "$2" != up ] || bring_up "$1"
    forget roce "$1"
}

# The interface is left up, or else its link would have to train again for every run.
turn_roce_off() {
    local state
    state=$(state_of "$1")
    note roce "$1" "$state"
    if ! store_roce "$1" false; then
        forget roce "$1"
        fail 3 "the driver of $1 would not turn RoCE off; dmesg says why. --undo puts back the rest"
    fi
    if ! reload "$1" || has_roce_on "$1"; then
        restore_roce "$1" "$state" || true
        fail 3 "$1 would not reload without RoCE; dmesg says why. --undo puts back the rest"
    fi
    bring_up "$1"
}

load_vfio() {
    [ -z "$root" ] && modprobe vfio-pci && return
    fail 3 "the vfio-pci module can't be loaded"
}

set_up() {
    local name address node nodes=() to_bind=() with_roce=()
    for name in "${names[@]}"; do
        address=$(address_of "$name")
        [[ " ${addresses[*]} " == *" $address "* ]] || addresses+=("$address")
    done
    for address in "${addresses[@]}"; do
        [[ $(cat "$devices/$address/class") == 0x02* ]] || fail 2 "$address is not a NIC"
        node=$(cat "$devices/$address/numa_node" 2>/dev/null || echo -1)
        [[ " ${nodes[*]} " == *" $node "* ]] || nodes+=("$node")
        if needs_binding "$address"; then
            check_unused "$address"
            check_group "$address"
            to_bind+=("$address")
        elif is_infiniband "$address"; then
            fail 3 "$address is in InfiniBand mode. Set the port's LINK_TYPE to ETH with \
mstconfig, and reboot"
        elif has_roce_on "$address"; then
            check_unused "$address"
            command -v devlink >/dev/null || fail 3 "turning RoCE off needs devlink, from iproute2"
            with_roce+=("$address")
        else
            echo "$address stays as it is, on $(driver_of "$address")"
        fi
    done
    if [ ${#to_bind[@]} -gt 0 ] && [ ! -d "$root/sys/bus/pci/drivers/vfio-pci" ]; then
        change "load the vfio-pci module" load_vfio
    fi
    for node in "${nodes[@]:--1}"; do
        reserve_hugepages "$node"
    done
    for address in "${to_bind[@]}"; do
        name=$(driver_of "$address")
        change "move $address from ${name:-no driver} to vfio-pci" take "$address"
    done
    for address in "${with_roce[@]}"; do
        change "turn RoCE off on $address, and reload its driver" turn_roce_off "$address"
    done
}

# Unbinding a card that a program has open would wait until it ends.
is_open() {
    local group
    group=$(readlink "$devices/$1/iommu_group") || return
    [ -n "$(find "$root"/proc/[0-9]*/fd /dev/null -lname "/dev/vfio/${group##*/}" 2>/dev/null)" ]
}

release_hugepages() {
    echo "$2" >"$(hugepage_folder "$1")/nr_hugepages" || return
    forget hugepages "$1"
}

# undo_entry KIND SUBJECT ORIGINAL [OVERRIDE STATE]: an entry that fails stays in the record.
undo_entry() {
    local kind=$1 subject=$2 original=$3 action
    if [ "$kind" = hugepages ]; then
        change "go back to $original hugepages" release_hugepages "$subject" "$original" ||
            fail 3 "the kernel would not go back to $original hugepages"
    elif [ "$kind" = roce ] && [ "$(driver_of "$subject")" = mlx5_core ]; then
        action="turn RoCE back on for $subject, and reload its driver"
        ! has_roce_on "$subject" || action="keep RoCE on for $subject"
        change "$action" restore_roce "$subject" "$original" ||
            fail 3 "$subject would not go back to RoCE; dmesg says why"
    elif [ "$kind" = roce ]; then
        change "leave $subject, which mlx5_core no longer has" forget roce "$subject"
    elif [[ $(driver_of "$subject") =~ ^(vfio-pci|)$ && -e $devices/$subject ]]; then
        change "give $subject back to ${original/#-/no driver}" give_back "${@:2}" ||
            fail 3 "${original/#-/the kernel} would not take $subject back; dmesg says why"
    else
        change "leave $subject, which vfio-pci no longer has" forget binding "$subject"
    fi
}

undo_all() {
    local lines line kind subject original override state failed=false
    if [ ! -f "$record" ]; then
        echo "There is nothing to undo"
        return
    fi
    while read -r kind subject _; do
        if [ "$kind" = binding ] && is_open "$subject"; then
            fail 3 "a program has $subject open. End it first"
        elif [ "$kind" = roce ] && [ "$(driver_of "$subject")" = mlx5_core ]; then
            has_roce_on "$subject" || check_unused "$subject"
        fi
    done <"$record"
    mapfile -t lines < <(tac "$record")
    for line in "${lines[@]}"; do
        read -r kind subject original override state <<<"$line"
        # In a subshell, so that a failure ends only this entry.
        (undo_entry "$kind" "$subject" "$original" "$override" "$state") || failed=true
    done
    ! $failed || fail 3 "the rest is put back. --undo tries again what failed"
}

parse_arguments "$@"
if ! $dry_run && [ ! -w "$root/sys/bus/pci/drivers_probe" ] && [ "$(id -u)" -ne 0 ]; then
    fail 3 "this needs root. --dry-run does not"
fi
if $undo; then
    undo_all
else
    set_up
fi
