#!/usr/bin/env bash
# Runs stock perftest and rping against `respond`, from a VM with Linux's Soft-RoCE, and then tests
# that as a NIC. The two share a tap in a network namespace of their own.
# usage: test-rdma.sh BUILT-MESON-FOLDER [respond|nic]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
source scripts/vm.sh

beside_endpoint() {
    in_namespace tests/wire/vm/beside-endpoint.sh "$work/out" "$@"
}

beside_tester() {
    in_namespace tests/wire/vm/beside-tester.sh "$work/out" "$@"
}

tap=(-device "virtio-net-pci,netdev=host,romfile="
    -netdev "tap,id=host,ifname=tap0,script=no,downscript=no,vnet_hdr=off")
prepare_vm "${1:?give a built meson folder}" ibverbs-providers rdmacm-utils perftest
checks=()
if [ "${2:-}" != nic ]; then
    boot soft-roce beside_endpoint "${tap[@]}"
    checks+=(wire.vm.test_soft_roce.AgainstSoftRoce)
fi
if [ "${2:-}" != respond ]; then
    boot soft-roce-nic beside_tester "${tap[@]}"
    checks+=(wire.vm.test_soft_roce.SoftRoceAsNic)
fi
check_steps "${checks[@]}"
