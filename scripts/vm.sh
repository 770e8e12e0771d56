# shellcheck shell=bash
# Boots Debian's kernel under QEMU, with this host's /usr. Source this; don't run it.
PATH=$PATH:/usr/sbin

kernel=${XDG_CACHE_HOME:-$HOME/.cache}/pfcbench/kernel
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Debian's, unpacked into the cache and not installed.
fetch_kernel() {
    local package modules
    [ -n "$(apt-cache pkgnames linux-image-amd64)" ] || apt-get update -qq
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
    echo "Fetching $package" >&2
    (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
    rm -rf "$kernel"
    mkdir -p "$kernel"
    dpkg-deb -x "$work"/linux-image-*.deb "$kernel"
    [ -d "$kernel/lib" ] || ln -s usr/lib "$kernel/lib"
    modules=("$kernel"/lib/modules/*)
    depmod -b "$kernel" "${modules[0]##*/}"
    cp "$kernel"/boot/vmlinuz-* "$kernel/image"
}

# Just enough to mount this host's /usr, which has everything else.
make_initramfs() {
    local tree=$work/initramfs modules=("$kernel"/lib/modules/*) module
    mkdir -p "$tree"/{etc,early}
    cp /bin/busybox "$tree/busybox"
    cp tests/wire/vm/init "$tree/init"
    cp -a /etc/ld.so.cache /etc/alternatives "$tree/etc/"
    [ ! -d /etc/libibverbs.d ] || cp -a /etc/libibverbs.d "$tree/etc/"
    modprobe -C /dev/null -d "$kernel" -S "${modules[0]##*/}" --show-depends -a virtio_pci \
        9pnet_virtio 9p | awk '$1 == "insmod" && !seen[$2]++ {print $2}' |
        while read -r module; do
            cp "$module" "$tree/early/"
            echo "${module##*/}" >>"$tree/early/order"
        done
    (cd "$tree" && find . | cpio --quiet -o -H newc) >"$work/initramfs.cpio"
}

# boot STEPS LAUNCHER QEMU-OPTION...
# On a busy host the kernel would take its timer for broken, and panic, without no_timer_check.
boot() {
    local share=local,security_model=none,multidevs=remap
    local options="console=ttyS0 quiet panic=-1 intel_iommu=on mitigations=off no_timer_check"
    echo "Running the VM for $1" >&2
    rm -f "$work/out/finished"
    if ! "$2" timeout 1800 qemu-system-x86_64 -nodefaults -no-reboot -display none \
        -machine q35,accel=tcg,kernel-irqchip=split -cpu max -m 2G "${@:3}" \
        -virtfs "$share,readonly=on,mount_tag=usr,path=/usr" \
        -virtfs "$share,readonly=on,mount_tag=modules,path=$kernel/lib/modules" \
        -virtfs "$share,readonly=on,mount_tag=source,path=$PWD" \
        -virtfs "$share,mount_tag=out,path=$work/out" \
        -kernel "$kernel/image" -initrd "$work/initramfs.cpio" -serial "file:$work/console" \
        -append "$options steps=$1" 2>"$work/qemu" || [ ! -f "$work/out/finished" ]; then
        tail -n 30 "$work/qemu" "$work/console" >&2
        echo "The VM did not finish its steps." >&2
        exit 1
    fi
}

# in_namespace COMMAND...: runs it in a network namespace of its own.
in_namespace() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(--map-root-user)
    unshare "${as_root[@]}" --net "$@"
}

# prepare_vm FOLDER [PACKAGE...]: takes a built meson folder, and what the steps need besides.
prepare_vm() {
    install_packages "${BUILD_PACKAGES[@]}" qemu-system-x86 busybox-static cpio kmod iproute2 \
        python3 "${@:2}"
    [ -f "$kernel/image" ] || fetch_kernel
    make_initramfs
    mkdir "$work/out"
    cp "$1/app/pfcbench" "$work/out/"
}

# check_steps TEST...: runs those Python tests on what the steps left.
check_steps() {
    [ -z "${KEEP_STEPS:-}" ] || cp -r "$work/out" "$work/console" "$KEEP_STEPS"
    VM_STEPS=$work/out PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests /usr/bin/python3 -m unittest -v "$@"
}
