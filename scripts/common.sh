# shellcheck shell=bash
# Installing and building, for the other scripts. Source this; don't run it.

BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkgconf libdpdk-dev libconfig-dev libjansson-dev
    libisal-dev libmnl-dev libpcap-dev zlib1g-dev libxml2-dev libmd-dev libmagic-dev libpci-dev
    libicu-dev libmicrohttpd-dev libgnutls28-dev scdoc)
TEST_PACKAGES=("${BUILD_PACKAGES[@]}" libcmocka-dev clang-format clang-tidy shellcheck
    flake8 mypy tshark python3-scapy iproute2 python3-jsonpatch python3-jsonschema python3-junitparser
    strace curl openssl)

# shellcheck disable=SC2034
LONG_PACKAGES=(debootstrap chromium-driver python3-selenium poppler-utils)

# Installs those that are missing. Only then does it need root.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. You need the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" -ne 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "As root, first run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [MESON OPTION...]: shows the tools' output only if they fail.
build() {
    local folder=$1 output
    shift
    echo "Building in $folder" >&2
    if ! output=$({ [ -f "$folder/build.ninja" ] || meson setup "$folder" "$@"; } 2>&1 &&
        ninja -C "$folder" 2>&1); then
        echo "$output" >&2
        return 1
    fi
}

# Without link-time optimisation, which would more than double the time that the build takes.
build_for_tests() {
    install_packages "${TEST_PACKAGES[@]}"
    # Under systemd, installing lldpd would have it speak on the host's own interfaces.
    [ -d /run/systemd/system ] || [ "$(id -u)" -ne 0 ] || install_packages lldpd
    build build-test -Dwerror=true -Dtests=enabled -Db_lto=false -Doptimization=2 -Ddebug=false
}
