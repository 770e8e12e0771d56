#!/usr/bin/env bash
# Builds with -Werror and runs the tests on Debian 13, which has DPDK 24.11. Needs root.
# The Debian root is made once, under the cache folder. Arguments are passed to `meson test`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
source scripts/debian-root.sh

root=${XDG_CACHE_HOME:-$HOME/.cache}/pfcbench/debian13

# In a mount namespace of its own, so that no mount outlives the run.
enter_root() {
    mkdir -p "$root/pfcbench"
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    # `ip netns` and `unshare` need the root to be a mount point.
    mount --bind "$root" "$root"
    mount --bind . "$root/pfcbench"
    mount --rbind /dev "$root/dev"
    mount --rbind /sys "$root/sys"
    mount -t proc proc "$root/proc"
    mount -t tmpfs tmpfs "$root/run"
    exec chroot "$root" env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 \
        /pfcbench/scripts/test-debian13.sh --inside "$@"
}

build_and_test() {
    local package packages=()
    for package in "${TEST_PACKAGES[@]}"; do
        [[ $package =~ ^(clang-.*|shellcheck|flake8)$ ]] || packages+=("$package")
    done
    install_packages "${packages[@]}"
    echo "DPDK $(pkgconf --modversion libdpdk), gcc $(gcc -dumpfullversion)" >&2
    build build-debian13 -Dwerror=true -Dtests=enabled -Db_lto=false -Ddebug=false
    meson test -C build-debian13 --no-rebuild --print-errorlogs --no-suite long "$@"
}

case ${1:-} in
--enter) enter_root "${@:2}" ;;
--inside) build_and_test "${@:2}" ;;
*)
    if [ "$(id -u)" -ne 0 ]; then
        echo "Making and entering a Debian root needs root." >&2
        exit 1
    fi
    make_root trixie "$root"
    exec unshare --mount scripts/test-debian13.sh --enter "$@"
    ;;
esac
