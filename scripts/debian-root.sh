# shellcheck shell=bash
# Debian roots for tests. Source this after common.sh; don't run it.

# The one that apt already uses for Debian's main archive.
mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sed -n 1p
}

# make_root SUITE FOLDER: a bare one, unless it is already there.
make_root() {
    local suite=$1 root=$2 from
    [ ! -f "$root/complete" ] || return 0
    install_packages debootstrap debian-archive-keyring
    [ -n "$(mirror)" ] || apt-get update -qq
    from=$(mirror)
    if [ -z "$from" ]; then
        echo "apt knows no Debian mirror to take $suite from." >&2
        return 1
    fi
    echo "Making a Debian root in $root" >&2
    mkdir -p "$(dirname "$root")"
    rm -rf --one-file-system "$root"
    if ! unshare --mount debootstrap --variant=minbase "$suite" "$root" "$from" \
        >"$root.log" 2>&1; then
        tail "$root.log" >&2
        return 1
    fi
    apt-config dump | { grep -iE '^Acquire::https?::Proxy' || true; } \
        >"$root/etc/apt/apt.conf.d/proxy"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    touch "$root/complete"
}

# in_root FOLDER COMMAND...: in a mount namespace of its own, so that no mount outlives it.
in_root() {
    cp /etc/resolv.conf /etc/hosts "$1/etc/"
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'mount --rbind /dev "$1/dev"; mount -t proc proc "$1/proc"
        mount --bind -o ro /sys "$1/sys"
        exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 chroot "$@"' \
        sh "$@"
}
