#!/usr/bin/env bash
# Builds the Debian package from the working tree, and prints its path.
# Usage: scripts/package.sh [FOLDER]   (default build-package)
set -euo pipefail
tree=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "${1:-$tree/build-package}")
cd "$tree"
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}" build-essential debhelper
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
if [ "$(dpkg-parsechangelog -S Version)" != "$version" ]; then
    echo "debian/changelog: the version is not meson.build's $version. Add an entry for it." >&2
    exit 2
fi

# In a copy, so that the tree stays clean.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/pfcbench"
tar -c --anchored --exclude='./build*' --exclude=./.git . | tar -x -C "$work/pfcbench"
echo "Building the package" >&2
if ! (cd "$work/pfcbench" && dpkg-buildpackage --build=binary --no-sign) >"$work/log" 2>&1; then
    tail -n 40 "$work/log" >&2
    exit 1
fi
package=pfcbench_${version}_$(dpkg --print-architecture).deb
install -D -m 644 "$work/$package" "$out/$package"
echo "$out/$package"
