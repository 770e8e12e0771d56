#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer, under ASan and UBSan. Installs what is missing.
#
#   scripts/fuzz.sh [SECONDS] [TARGET...]  each target, or all, for that long (default 600)
#   scripts/fuzz.sh list                   names the targets
#
# build-fuzz/corpus/ grows from run to run. An input that shows a fault is left in
# build-fuzz/faults/; once that is mended, keep it in tests/fuzz/inputs/TARGET/ for CI to replay.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

declare -A longest_input=([audit]=4096 [captures]=32768 [endpoint]=1024 [frames]=2048 [lldp]=1500
    [otg]=8192 [profiles]=8192 [quantities]=80 [results]=32768)
mapfile -t targets < <(printf '%s\n' "${!longest_input[@]}" | sort)
folder=$PWD/build-fuzz
seconds=600
export LSAN_OPTIONS=suppressions=$PWD/tests/support/library-leaks.txt

if [ "${1:-}" = list ]; then
    printf '%s\n' "${targets[@]}"
    exit
fi
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
fi
for target in "$@"; do
    if [ -z "$target" ] || [ -z "${longest_input[$target]:-}" ]; then
        echo "There is no target \"$target\". Use one of: ${targets[*]}" >&2
        exit 2
    fi
done
[ $# -eq 0 ] || targets=("$@")

# words TARGET: a dictionary for libFuzzer, which learns most words from comparisons.
words() {
    echo '"2147483648"'
    [ "$1" = profiles ] || return 0
    "$folder/app/pfcbench" list keys | grep -oE '^[a-z_.-]+|"[a-z0-9-]+"' | tr -d '"' | tr . '\n' |
        sort -u | sed '/^$/d; s/.*/"&"/'
}

# fuzz TARGET
fuzz() {
    local corpus=$folder/corpus/$1 log=$folder/$1.log TIMEFORMAT='%U s user, %S s system'
    mkdir -p "$corpus" "$folder/faults"
    PFCBENCH=$folder/app/pfcbench PFCBENCH_SOURCE=$PWD PYTHONPATH=$PWD/tests \
        /usr/bin/python3 -B tests/fuzz/seeds.py "$1" "$corpus" || return 1
    echo "Fuzzing $1 for $seconds s" >&2
    words "$1" >"$folder/$1.words"
    if ! time FUZZ_TARGET=$1 "$folder/tests/fuzz/fuzzer" -max_total_time="$seconds" \
        -max_len="${longest_input[$1]}" -timeout=10 -rss_limit_mb=1024 -close_fd_mask=3 \
        -dict="$folder/$1.words" -artifact_prefix="$folder/faults/$1-" \
        "$corpus" "$PWD/tests/fuzz/inputs/$1" 2>"$log"; then
        grep -v '^#[0-9]' "$log" | tail -n 60 >&2
        echo "To see it again: LSAN_OPTIONS=$LSAN_OPTIONS FUZZ_TARGET=$1" \
            "$folder/tests/fuzz/fuzzer FILE" >&2
        return 1
    fi
    grep DONE "$log"
}

install_packages "${BUILD_PACKAGES[@]}" python3 clang libclang-rt-dev llvm
sanitizers=-fsanitize=address,undefined
CC=clang CFLAGS="-fsanitize=fuzzer-no-link $sanitizers -fno-sanitize-recover=all" \
    LDFLAGS=$sanitizers build "$folder" -Dtests=disabled -Dfuzzer=true -Dman=disabled -Db_lto=false -Db_lundef=false \
    -Doptimization=1
status=0
for target in "${targets[@]}"; do
    fuzz "$target" || status=1
done
exit "$status"
