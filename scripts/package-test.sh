#!/usr/bin/env bash
# In bare Debian 12 roots: installs from a clone of the last commit, builds and installs the
# package, and runs the playbook on local hosts. Needs root, and takes some minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
source scripts/debian-root.sh

if [ "$(id -u)" -ne 0 ]; then
    echo "Making and entering a Debian root needs root." >&2
    exit 1
fi
bare=${XDG_CACHE_HOME:-$HOME/.cache}/pfcbench/debian12
install_packages git ansible-core
make_root bookworm "$bare"
work=$(mktemp -d "$bare.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

new_root() {
    cp -a "$bare" "$work/$1"
    echo force-unsafe-io >"$work/$1/etc/dpkg/dpkg.cfg.d/throwaway"
    in_root "$work/$1" apt-get update -qq
}

apt_install() {
    in_root "$work/$1" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

# use_as_a_user ROOT PREFIX
use_as_a_user() {
    in_root "$work/$1" useradd --create-home tester
    in_root "$work/$1" su - tester -c "set -e
        pfcbench run --out results | sed -n 1p | grep '^PASS (MODELLED'
        (cd results && sha256sum --check --quiet manifest.sha256)
        pfcbench run switch-100g-smoke --model --json >/dev/null
        pfcbench run $2/share/pfcbench/profiles/model.cfg >/dev/null
        pfcbench generate null-speed --count 1000 | sed -n 1p | grep '^MEASURED'
        ls $2/share/man/man1/pfcbench.1* $2/share/man/man5/pfcbench-profile.5* \
            $2/share/bash-completion/completions/pfcbench $2/share/pfcbench/result.schema.json \
            $2/share/pfcbench/sonic-mgmt/snappi_ixnetwork/snappi_api.py"
}

echo "== From a clone" >&2
new_root clone
git clone --quiet "file://$PWD" "$work/clone/pfcbench"
in_root "$work/clone" sh -ec 'cd /pfcbench; scripts/quickstart.sh >/dev/null
    meson install -C build --quiet'
use_as_a_user clone /usr/local

echo "== The package" >&2
package=$work/clone$(in_root "$work/clone" /pfcbench/scripts/package.sh)
new_root package
cp "$package" "$work/package/tmp/pfcbench.deb"
apt_install package /tmp/pfcbench.deb
use_as_a_user package /usr

echo "== The playbook" >&2
new_root good
apt_install good python3
cp -a "$work/good" "$work/short"
mkdir "$work/bin"
dpkg-deb --fsys-tarfile "$package" | tar -x -C "$work/bin" --strip-components=3 ./usr/bin/pfcbench
PFCBENCH=$work/bin/pfcbench PFCBENCH_SOURCE=$PWD PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 \
    HOST_ROOTS=$work PACKAGE=$package /usr/bin/python3 tests/support/tap.py cli.test_ansible
