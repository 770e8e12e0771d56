#!/usr/bin/env bash
# Speed and memory, beside testpmd and a bare loop. The contenders take turns, and each ratio is the
# median of the ratios within a round, since single rounds vary twofold on a shared host.
#
#   scripts/bench.sh [send|sizes|cores|run|receive|icrc|pace|acknowledge|model|instructions]...
#
# ROUNDS is 8 by default.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}" dpdk-dev jq time valgrind
build build -Dtests=disabled
ninja -C build scripts/bench/{acknowledge,bare_loop,libseparate_queues.so} >/dev/null

rounds=${ROUNDS:-8}
mapfile -t cpus < <(taskset -cp $$ | sed 's/.*: //; s/,/\n/g' | while IFS=- read -r from to; do
    seq "$from" "${to:-$from}"
done)
core=${cpus[-1]} other_core=${cpus[0]}
eal=(--no-huge --no-pci --no-shconf --no-telemetry -m 512 --log-level=error)
# Without hugepages testpmd gives each buffer a page; these pack them, as pfcbench does.
packed=(--mp-alloc anon --no-iova-contig)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# ours METRIC ARGUMENT...
ours() {
    { build/app/pfcbench generate --json --set "cores=$core" "${@:2}" || [ $? -eq 4 ]; } |
        jq -e ".results[0].metrics.$1.value"
}

send() {
    ours tx_pps null-speed --duration 1s "$@"
}

# testpmd Tx|Rx DEVICE OPTION...: the first rate that it reports, with the same burst size as ours.
testpmd() {
    local log=$scratch/testpmd rate="" process
    timeout 30 stdbuf -oL dpdk-testpmd "${eal[@]}" --lcores "0@$other_core,1@$core" --vdev "$2" -- \
        --total-num-mbufs 8191 --burst 64 --stats-period 1 --no-flush-rx "${@:3}" >"$log" 2>&1 &
    process=$!
    while [ -z "$rate" ] && kill -0 "$process"; do
        sleep 0.5
        rate=$(awk -v label="$1-pps:" '$1 == label && $2 > 0 { print $2; exit }' "$log")
    done
    kill "$process" || cat "$log" >&2
    wait "$process" || true
    echo "${rate:?testpmd gave no rate}"
}

# median FILE EXPRESSION: over the file's lines, of an awk expression in their columns.
median() {
    awk "{ print $2 }" "$scratch/$1" | sort -g |
        awk '{ all[NR] = $1 } END { printf "%.3g", (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

mpps() {
    median "$1" "\$$2 / 1e6"
}

ratio() {
    median "$1" "\$$2 / \$$3"
}

# in_rounds NAME: keeps a line of figures from each call of round_NAME.
in_rounds() {
    for _ in $(seq "$rounds"); do
        "round_$1" | paste -s >>"$scratch/$1"
    done
}

round_send() {
    send
    testpmd Tx net_null0,no-rx=1 --forward-mode txonly --txpkts 122
    build/scripts/bench/bare_loop "${eal[@]}" --lcores "0@$core" --vdev net_null0,no-rx=1 2>/dev/null
    send --set streams.many.copies=1024
    send --set streams.many.copies=1024 --set traffic.rate=100%
    testpmd Tx net_null0,no-rx=1 --forward-mode txonly --txpkts 122 "${packed[@]}"
}

bench_send() {
    in_rounds send
    echo "send, 126 B: $(mpps send 1) Mpps; $(ratio send 1 2) x testpmd txonly ($(mpps send 2));" \
        "$(ratio send 1 3) x the bare loop ($(mpps send 3))"
    echo "send, 126 B: $(ratio send 1 6) x testpmd with packed buffers ($(mpps send 6))"
    echo "send, 1,024 streams, unpaced: $(mpps send 4) Mpps; $(ratio send 4 1) x one stream"
    echo "send, 1,024 streams, paced: $(mpps send 5) Mpps; $(ratio send 5 1) x one stream"
}

sizes=(64 256 1024 4096)
round_sizes() {
    for size in "${sizes[@]}"; do
        send --set "traffic.frame_size=$size"
    done
}

bench_sizes() {
    in_rounds sizes
    for i in "${!sizes[@]}"; do
        echo "send, ${sizes[i]} B: $(mpps sizes $((i + 1))) Mpps;" \
            "$(ratio sizes 1 $((i + 1))) x the cost of 64 B"
    done
}

round_cores() {
    send
    send --set "cores=$other_core,$core"
}

bench_cores() {
    in_rounds cores
    echo "two cores: $(mpps cores 2) Mpps; $(ratio cores 2 1) x one"
}

# run_pps CORES: what `throughput` sends and counts, on a port whose queues each loop back.
run_pps() {
    build/app/pfcbench run null-speed --only throughput --json --set "cores=$1" \
        --set ports.a.device=net_ring0 --set tests.throughput.loopback=true \
        --set tests.throughput.frame_sizes=64 --set tests.throughput.duration=500ms |
        jq -e '.results[0].metrics.throughput_pps.value'
}

separate_queues=$PWD/build/scripts/bench/libseparate_queues.so
round_run() {
    run_pps "$core"
    run_pps "$other_core,$core"
    LD_PRELOAD=$separate_queues run_pps "$core"
    LD_PRELOAD=$separate_queues run_pps "$other_core,$core"
}

bench_run() {
    in_rounds run
    echo "run, sending and counting 64 B: $(mpps run 1) Mpps on one core;" \
        "$(mpps run 2) on two, $(ratio run 2 1) x one"
    echo "the same, with each of the driver's queues on a cache line of its own: $(mpps run 3) Mpps;" \
        "$(mpps run 4) on two, $(ratio run 4 3) x one"
}

many=(--set streams.many.copies=1024)

# The pcap driver replays a file from memory, for ever. The file has one frame of each stream, so
# after its first lap every frame is a duplicate.
replay="net_pcap0,rx_pcap=$scratch/streams.pcap,infinite_rx=1"
replayed=("${many[@]}" --set "ports.a.device=$replay" --set streams.many.from=none --set streams.many.to=a)
checked=(--set traffic.frame_size=1024 --set generate.check_icrc=true)

# write_replay ARGUMENT...
write_replay() {
    rm -f "$scratch/streams.pcap"
    build/app/pfcbench generate null-speed "${many[@]}" --count 1 --pcap "$scratch/streams.pcap" "$@" >/dev/null
}

receive() {
    ours rx_pps null-speed --duration 1s "$@"
}

round_receive() {
    receive "${replayed[@]}"
    testpmd Rx "$replay" --forward-mode rxonly "${packed[@]}"
    receive "${many[@]}" --set ports.a.device=net_ring0
}

bench_receive() {
    write_replay
    in_rounds receive
    echo "receive, 1,024 streams: $(mpps receive 1) Mpps;" \
        "$(ratio receive 1 2) x testpmd rxonly with packed buffers ($(mpps receive 2))"
    echo "send and receive them in order, on one core: $(mpps receive 3) Mpps"
}

round_icrc() {
    receive "${replayed[@]}" "${checked[@]}"
    testpmd Rx "$replay" --forward-mode rxonly "${packed[@]}"
    receive "${many[@]}" "${checked[@]}" --set ports.a.device=net_ring0
}

# gbps FILE COLUMN: of 1,024 B frames, with their preamble and gap, as a link's speed is given.
gbps() {
    median "$1" "\$$2 * (1024 + 20) * 8 / 1e9"
}

bench_icrc() {
    write_replay "${checked[@]}"
    in_rounds icrc
    echo "receive, 1,024 streams of 1,024 B, ICRC checked: $(mpps icrc 1) Mpps, $(gbps icrc 1) Gb/s;" \
        "$(ratio icrc 1 2) x testpmd rxonly with packed buffers ($(mpps icrc 2))"
    echo "send and receive them in order, on one core: $(mpps icrc 3) Mpps, $(gbps icrc 3) Gb/s"
}

bench_pace() {
    for rate in 1000 1234567 20000000; do
        ours tx_pps null-speed --duration 10s --set "traffic.rate=${rate}pps" |
            awk -v rate="$rate" '{ printf "paced at %d pps for 10 s: off by %.5f%%\n", rate, 100 * ($1 / rate - 1) }'
    done
}

# acknowledge MILLISECONDS FRAMES-PER-MESSAGE: frames a second, and the peak memory in KiB.
acknowledge() {
    /usr/bin/time -o "$scratch/time" -f %M taskset -c "$core" build/scripts/bench/acknowledge "$@"
    cat "$scratch/time"
}

round_acknowledge() {
    acknowledge 200 1
    acknowledge 2000 1
    acknowledge 1000 16
}

bench_acknowledge() {
    in_rounds acknowledge
    echo "acknowledge, 64 queue pairs, an ACK for each frame: $(mpps acknowledge 3) million WRITE" \
        "frames a second in 4 KB messages, $(mpps acknowledge 5) in 64 KB ones;" \
        "10 times the run takes $(ratio acknowledge 4 2) x the memory"
}

# model SIZE DURATION: frames a second of real time, and the peak memory in KiB, on a full 100G link.
model() {
    local frames
    frames=$(/usr/bin/time -o "$scratch/time" -f '%e %M' build/app/pfcbench generate model --json \
        --set "traffic.frame_size=$1" --duration "$2" | jq -e '.results[0].metrics.rx_frames.value')
    awk -v frames="$frames" '{ print frames / $1; print $2 }' "$scratch/time"
}

round_model() {
    model 1024 40ms
    model 1024 400ms
    model 64 30ms
}

bench_model() {
    in_rounds model
    echo "model: $(mpps model 3) million frames a second at 1,024 B, $(mpps model 5) at 64 B;" \
        "10 times the run takes $(ratio model 4 2) x the memory ($(median model "\$4 / 1024") MiB)"
}

# count_instructions FRAMES ARGUMENT...: of a whole run, in which each stream sends so many frames.
count_instructions() {
    valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null \
        build/app/pfcbench generate null-speed --json --set "cores=$core" --count "$@" 2>&1 >/dev/null |
        awk '/I +refs/ { gsub(",", "", $NF); print $NF }' || true
}

# instructions WHAT STREAMS ARGUMENT...: for each frame, from the difference between two runs.
instructions() {
    local frames=$((5120000 / $2)) arguments=(--set "streams.many.copies=$2" "${@:3}") short long
    short=$(count_instructions $((frames / 10)) "${arguments[@]}")
    long=$(count_instructions $((frames / 10 + frames)) "${arguments[@]}")
    echo "instructions a frame, $1: $(((${long:?} - ${short:?}) / (frames * $2)))"
}

# These hardly vary with the host or its load. They include the driver's.
bench_instructions() {
    local ring=(--set ports.a.device=net_ring0)
    instructions "to send one stream" 1
    instructions "to send 1,024 streams" 1024
    instructions "to send them paced" 1024 --set traffic.rate=100%
    instructions "to send and receive them" 1024 "${ring[@]}"
    instructions "the same at 1,024 B, ICRC checked" 1024 "${ring[@]}" "${checked[@]}"
}

[ $# -gt 0 ] || set -- send sizes cores run receive icrc pace acknowledge model instructions
for part in "$@"; do
    "bench_$part"
done

# The rows of the manual's table of cores for a link, from the rates for 1,024 streams.
if [ -s "$scratch/send" ] && [ -s "$scratch/receive" ]; then
    awk -v send="$(mpps send 5)" -v receive="$(mpps receive 1)" -v sizes="${sizes[*]}" '
        function cores(load) { return int(load) + (load > int(load)) }
        BEGIN {
            for (i = 1; i <= split(sizes, size); i++) {
                printf "| %d B |", size[i]
                for (gbps = 100; gbps <= 400; gbps += 300) {
                    mpps = gbps * 1000 / 8 / (size[i] + 20)
                    printf " %.3g | %d | %d |", mpps, cores(mpps / send), cores(mpps / receive)
                }
                print ""
            }
        }'
fi
