#!/usr/bin/env bash
# The speed and memory of `analyze`, beside tshark and a loop that merely reads with libpcap. The
# capture is a full 100G link with whole frames, so every ICRC is checked and every pause is timed.
#
#   scripts/bench-analyze.sh [FRAME_BYTES]     1024 by default
#   BYTES=2000000000, ROUNDS=5 and FOLDER=build by default; TSHARK=0 leaves tshark out
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

folder=${FOLDER:-build}
install_packages "${BUILD_PACKAGES[@]}" jq time tshark
build "$folder" -Dtests=disabled
tools=$folder/scripts/bench/analyze
ninja -C "$folder" scripts/bench/analyze/{make,read}_capture >/dev/null

frame_bytes=${1:-1024} bytes=${BYTES:-2000000000} rounds=${ROUNDS:-5}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
if [ "$(df --output=avail -B1 "$scratch" | tail -n 1)" -lt $((bytes * 3 / 2)) ]; then
    echo "$scratch has too little room for $bytes bytes. Set TMPDIR to another folder" >&2
    exit 1
fi

# seconds COMMAND...: on the clock, so leave two cores free.
# The output is left in $scratch/output.
seconds() {
    command time -f %e -o "$scratch/time" "$@" >"$scratch/output"
    cat "$scratch/time"
}

megabytes() {
    command time -f %M -o "$scratch/memory" "$folder/app/pfcbench" analyze "$1" --json >/dev/null
    awk '{ printf "%.1f", $1 * 1024 / 1e6 }' "$scratch/memory"
}

median() {
    awk "{ print $1 }" "$scratch/rounds" | sort -g | sed -n "$(((rounds + 1) / 2))p"
}

"$tools/make_capture" $((bytes / 10)) "$frame_bytes" 64 >"$scratch/tenth.pcapng"
"$tools/make_capture" "$bytes" "$frame_bytes" 64 >"$scratch/whole.pcapng"
capture=$scratch/whole.pcapng
sync "$capture"
frames=$("$tools/read_capture" "$capture")

for _ in $(seq "$rounds"); do
    echo "$(seconds "$tools/read_capture" "$capture")" \
        "$(seconds "$folder/app/pfcbench" analyze "$capture" --json)"
done >"$scratch/rounds"
if ! jq -e --argjson frames "$frames" '.results | .[0].metrics.total.value == $frames
    and .[0].metrics.icrc_bad.value + .[0].metrics.icrc_unchecked.value == 0
    and .[1].metrics.trials.value == .[0].metrics.pfc.value' "$scratch/output" >/dev/null; then
    echo "analyze did not count every frame and time every pause" >&2
    exit 1
fi

ours=$(median "\$2")
printf '%s bytes, %s frames of %s B\n' "$(stat -c %s "$capture")" "$frames" "$frame_bytes"
printf 'analyze  %6.2f s, in %s MB; a tenth of the file, in %s MB\n' "$ours" \
    "$(megabytes "$capture")" "$(megabytes "$scratch/tenth.pcapng")"
printf 'libpcap  %6.2f s: analyze has %.2f of its speed\n' "$(median "\$1")" "$(median "\$1 / \$2")"
if [ "${TSHARK:-1}" != 0 ]; then
    theirs=$(seconds tshark -r "$capture" -q -z io,phs)
    printf 'tshark   %6.2f s: analyze is %.0f times as fast\n' "$theirs" \
        "$(awk -v theirs="$theirs" -v ours="$ours" 'BEGIN { print theirs / ours }')"
fi
