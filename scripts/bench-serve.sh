#!/usr/bin/env bash
# What clients cost `serve`: instructions on the sending core while metrics are polled, and memory
# over many cycles of configure, start and stop.
#
#   scripts/bench-serve.sh [polling|cycles]...     both by default; FOLDER=build
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
source scripts/common.sh

folder=${FOLDER:-build} frames=5120000
install_packages "${BUILD_PACKAGES[@]}" curl jq valgrind
build "$folder" -Dtests=disabled
scratch=$(mktemp -d)
server=""
trap '[ -z "$server" ] || kill "$server"; rm -r "$scratch"' EXIT

# serve DEVICE [WRAPPER...]: sets $server and $url.
serve() {
    exec 3< <(exec "${@:2}" "$folder/app/pfcbench" serve null-speed --listen 127.0.0.1:0 \
        --set "ports.a.device=$1" 2>"$scratch/errors")
    server=$!
    read -r url <&3 || { cat "$scratch/errors" >&2 && return 1; }
}

stop_serving() {
    kill "$server"
    wait "$server"
    server=""
}

# post PATH BODY [CURL OPTION...]
post() {
    curl --silent --show-error --insecure --noproxy '*' --data "$2" "${@:3}" "$url$1"
}

# config FLOWS FIELDS: each flow is from port a, and has the fields of that jq expression.
config() {
    jq -nc '{
        ports: [{name: "a", location: "a"}], captures: [{name: "c", port_names: ["a"]}],
        flows: [range('"$1"') | {name: "f\(.)", tx_rx: {port: {tx_name: "a"}}, size: {fixed: 126},
            packet: [{ethernet: {}}, {ipv4: {}}, {udp: {}}]} + '"$2"']}'
}

transmit() {
    echo '{"traffic":{"flow_transmit":{"state":"'"$1"'"}}}'
}

# send FLOWS POLL: prints the instructions that $frames frames took the sending thread, and how
# often it was polled. The flows ask for more than a core can send, so it never idles. Callgrind
# counts only within the function that runs while a flow does.
send() {
    local polls=0 counts=$scratch/counts deadline=$((SECONDS + 300))
    rm -f "$counts"*
    serve net_null0,no-rx=1 valgrind --tool=callgrind --fair-sched=yes --separate-threads=yes \
        --toggle-collect=engine_on_cores --dump-after=engine_on_cores \
        --callgrind-out-file="$counts"
    post /config "$(config "$1" "{rate: {percentage: (100 / $1)},
        duration: {fixed_packets: {packets: ($frames / $1)}}}")" --fail >/dev/null
    post /control/state "$(transmit start)" --fail >/dev/null
    while [ ! -s "$counts.1-01" ] && [ $SECONDS -lt $deadline ]; do
        if $2; then
            # The range in the query makes curl repeat the request on one connection. The server
            # has read every flow's counters by the time that it finds that a rate was missed.
            post '/monitor/metrics?[1-10]' '{"flow":{}}' --rate 10/s |
                grep -E 'flow_metrics|did not reach its rate' >/dev/null
            polls=$((polls + 10))
        fi
        sleep 0.1
    done
    stop_serving
    awk -v polls="$polls" '$1 == "totals:" { print $2, polls }' "$counts.1-01"
}

# Valgrind slows the sender and not the polls, so there are many more of them for each frame than
# there would really be. The last figure is for a sender at 10 Mpps.
bench_polling() {
    local flows
    for flows in 1 8 256; do
        send "$flows" false >"$scratch/sent"
        send "$flows" true >>"$scratch/sent"
        paste -s "$scratch/sent" | awk -v flows="$flows" -v frames="$frames" '{
            printf "flows: %d; instructions a frame: %.2f; polled every %d frames, %.2f (%+.2f%%);", \
                flows, $1 / frames, frames / $4, $3 / frames, 100 * ($3 / $1 - 1)
            printf " polled every million, %+.3f%%\n", 100 * ($3 / $1 - 1) * frames / $4 / 1e6 }'
    done
}

# cycles COUNT: each on a new connection. Prints the server's resident KiB after them.
cycles() {
    local setup each=(--insecure --noproxy '*' --fail --output /dev/null)
    local capture='{"port":{"capture":{"state":"start"}}}'
    setup=$(config 16 '{rate: {pps: 1000}, tx_rx: {port: {tx_name: "a", rx_names: ["a"]}}}')
    for _ in $(seq "$1"); do
        curl --silent --show-error --fail-early "${each[@]}" --data "$setup" "$url/config" \
            --next "${each[@]}" --data "$capture" "$url/control/state" \
            --next "${each[@]}" --data "$(transmit start)" "$url/control/state" \
            --next "${each[@]}" --data "$(transmit stop)" "$url/control/state" \
            --next "${each[@]}" --data '{"port_name":"a"}' "$url/monitor/capture"
    done
    awk '$1 == "VmRSS:" { print $2 }' "/proc/$server/status"
}

bench_cycles() {
    local early late
    serve net_ring0
    early=$(cycles 100)
    late=$(cycles 1000)
    stop_serving
    echo "memory after 100 cycles: $early KiB; after 1,000 more: $late KiB"
}

[ $# -gt 0 ] || set -- polling cycles
for part in "$@"; do
    "bench_$part"
done
