#!/usr/bin/env bash
# Installs what is missing, lints, and runs the tests. Without root, those on veth are skipped.
#
#   scripts/test.sh                  what CI runs
#   scripts/test.sh --long [PART...] the long checks; `--long list` names the parts
#   scripts/test.sh --pci            the tester over vfio-pci, in a VM
#   scripts/test.sh --rdma           perftest and rping against `respond`, from a VM with Soft-RoCE
#   scripts/test.sh --debian13       the build and the tests with DPDK 24.11
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

status=0
logs=()

# run_tests FOLDER [MESON TEST ARGUMENT...]
run_tests() {
    local log=testlog${#logs[@]}
    meson test -C "$1" --no-rebuild --print-errorlogs --logbase "${log%0}" "${@:2}" || status=1
    logs+=("$1/meson-logs/${log%0}.txt")
}

count() {
    cat "${logs[@]}" /dev/null | grep -cE "$1" || true
}

summarise() {
    local skipped
    cat "${logs[@]}" /dev/null | grep -E '^ok .*# SKIP' || true
    skipped=$(count '^ok .*# SKIP')
    echo "$(($(count '^ok ') - skipped)) passed, $(count '^not ok ') failed, $skipped skipped"
}

long_parts() {
    printf '%s\n' sanitize release analyse fuzz loaded taprio
    meson test -C build-test --no-rebuild --list --suite long | awk '{print $NF}'
}

# The real-time tests, five times. A busy process shares the tester's core, and then the device's.
run_under_load() {
    local round busy cores
    mapfile -t cores < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)), sep="\n")')
    for round in 1 2 3 4 5; do
        taskset -c "${cores[round % 2 ? -1 : 0]}" timeout 1h sh -c 'while :; do :; done' &
        busy=$!
        # shellcheck disable=SC2064
        trap "kill $busy" EXIT
        run_tests build-test --suite wire
        trap - EXIT
        kill "$busy"
    done
}

run_long_part() {
    echo "Running $1" >&2
    case $1 in
    sanitize)
        build build-sanitize -Dwerror=true -Dtests=enabled -Db_sanitize=address,undefined \
            -Db_lto=false -Doptimization=1 -Dc_args=-fno-sanitize-recover=all
        # The accuracy sweeps are slow, and reach no code that the scenarios don't.
        run_tests build-sanitize --no-suite accuracy --no-suite long --timeout-multiplier 3
        ;;
    release)
        build build-release -Dwerror=true -Dtests=enabled
        run_tests build-release --suite cli
        ;;
    analyse) scripts/lint.sh build-test --deep || status=1 ;;
    loaded) run_under_load ;;
    fuzz) scripts/fuzz.sh || status=1 ;;
    taprio) scripts/test-taprio.sh build-test || status=1 ;;
    *) run_tests build-test --suite long "$1" ;;
    esac
}

run_long() {
    local part parts=("$@")
    install_packages "${LONG_PACKAGES[@]}"
    [ $# -gt 0 ] || mapfile -t parts < <(long_parts)
    for part in "${parts[@]}"; do
        if ! grep -qxF -- "$part" <<<"$(long_parts)"; then
            echo "There is no part \"$part\". Use one of: $(long_parts | xargs)" >&2
            exit 2
        fi
        run_long_part "$part"
    done
}

case ${1:-} in
"")
    build_for_tests
    echo "Linting" >&2
    scripts/lint.sh build-test
    run_tests build-test --no-suite long
    ;;
--long)
    build_for_tests
    if [ "${2:-}" = list ]; then
        long_parts
        exit
    fi
    run_long "${@:2}"
    ;;
--pci | --rdma)
    build_for_tests
    exec "scripts/test-${1#--}.sh" build-test
    ;;
--debian13) exec scripts/test-debian13.sh "${@:2}" ;;
*)
    sed -n 's/^#   //p' scripts/test.sh >&2
    exit 2
    ;;
esac
summarise
exit "$status"
