#!/usr/bin/env bash
# CPU time and peak memory for jobs of a usual size and of ten times that, on the model. A ratio of
# 10 is linear, and the cost of starting brings it lower. The two sizes take turns, and each figure
# is the median of the rounds.
#
#   scripts/bench-scale.sh [JOB...]     all by default; ROUNDS=5 and FOLDER=build
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

folder=${FOLDER:-build} rounds=${ROUNDS:-5}
install_packages "${BUILD_PACKAGES[@]}" time
build "$folder" -Dtests=disabled
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
input=$scratch/input

# each COUNT TEXT: the text with each number from 1 for its &, and commas between.
each() {
    seq "$1" | sed "s!.*!$2!; \$!s/\$/,/"
}

# Each job takes a size, may write $input, and sets the arguments.
job_profile() {
    local stream='{ name = "s&"; type = "write"; message = "64KiB"; rate = "1M"; }'
    echo "streams = ($(each "$1" "$stream"));" >"$input"
    arguments=(run "$input" --dry-run)
}

job_streams() {
    arguments=(generate model --set "streams.s.copies=$1" --count 20 --out "$scratch/out")
}

job_ports() {
    local pair='{ name = "a&"; device = "a&"; }, { name = "b&"; device = "b&"; }'
    echo "ports = ($(each $(($1 / 2)) "$pair"));
        streams = ($(each $(($1 / 2)) '{ name = "s&"; from = "a&"; to = "b&"; }'));" >"$input"
    arguments=(generate "$input" --model --duration 2ms --out "$scratch/out")
}

job_device_ports() {
    arguments=(run --only pause-response --set tests.pause-response.trials=20
        --set "device.ports=swp{1..$1}" --out "$scratch/out")
}

job_trials() {
    arguments=(run --only pause-response --set "tests.pause-response.trials=$1"
        --out "$scratch/out")
}

job_generate_ms() {
    arguments=(generate streams --duration "$1ms" --out "$scratch/out")
}

job_cyclic_s() {
    arguments=(run profinet-rt --only cyclic --set tests.cyclic.search=false
        --set "tests.cyclic.duration=$1s" --out "$scratch/out")
}

job_cyclic_devices() {
    echo "streams = ({ name = \"io\"; type = \"profinet\"; copies = $1; cycle = \"4ms\"; });
        link = { speed = \"1G\"; };
        tests = ({ test = \"cyclic\"; duration = \"1s\"; burst = 0; });" >"$input"
    arguments=(run "$input" --out "$scratch/out")
}

job_audit_rows() {
    each "$1" '100000 &m 19456 19456 200000 0' | tr -d , >"$input"
    arguments=(audit "$input" --out "$scratch/out")
}

job_audit_ports() {
    echo "{\"PORT\": {$(each "$1" '"Ethernet&": {"speed": "100000"}')},
        \"CABLE_LENGTH\": {\"LAB\": {$(each "$1" '"Ethernet&": "5m"')}},
        \"BUFFER_PROFILE\": {\"lossless\": {\"xoff\": \"200000\"}},
        \"BUFFER_PG\": {$(each "$1" '"Ethernet&|3-4": {"profile": "lossless"}')}}" >"$input"
    arguments=(audit "$input" --out "$scratch/out")
}

declare -A usual=([profile]=400 [streams]=1000 [ports]=4 [device_ports]=32 [trials]=1000
    [generate_ms]=10 [cyclic_s]=2 [cyclic_devices]=100 [audit_rows]=100 [audit_ports]=512)

# measure JOB SIZE: prints seconds of CPU time, and MB. The job must reach a verdict.
measure() {
    local TIMEFORMAT='%3U %3S' arguments status=0
    "job_$1" "$2"
    rm -rf "$scratch/out"
    { time command time -qf %M -o "$scratch/memory" "$folder/app/pfcbench" "${arguments[@]}" \
        >/dev/null 2>"$scratch/errors"; } 2>"$scratch/time" || status=$?
    if [[ $status != [014] ]]; then
        cat "$scratch/errors" >&2
        return 1
    fi
    awk -v kib="$(cat "$scratch/memory")" '{ printf "%f %f ", $1 + $2, kib * 1024 / 1e6 }' \
        "$scratch/time"
}

median() {
    awk "{ print $1 }" "$scratch/rounds" | sort -g | sed -n "$(((rounds + 1) / 2))p"
}

[ $# -gt 0 ] || set -- profile streams ports device_ports trials generate_ms cyclic_s \
    cyclic_devices audit_rows audit_ports
printf '%-15s %6s %8s %7s %11s %13s\n' job size 'CPU, s' MB '10 x: CPU' '10 x: memory'
for job in "$@"; do
    size=${usual[$job]:?is no job. Give one of: ${!usual[*]}}
    for _ in $(seq "$rounds"); do
        measure "$job" "$size"
        measure "$job" $((10 * size))
        echo
    done >"$scratch/rounds"
    printf '%-15s %6d %8.3f %7.0f %11.1f %13.1f\n' "$job" "$size" "$(median "\$1")" \
        "$(median "\$2")" "$(median "\$3 / \$1")" "$(median "\$4 / \$2")"
done
