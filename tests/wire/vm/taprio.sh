#!/usr/bin/env bash
# Sets taprio up with the manual's own commands, and tests it. It runs in the VM.
# shellcheck source=tests/wire/vm/step.sh
source /source/tests/wire/vm/step.sh

modprobe -a veth bridge sch_ingress sch_taprio cls_flower act_skbedit
# The kernel forwards on the VM's one CPU, and must not wait for the tester's turn on it to end.
chrt --fifo --pid 1 "$(pgrep ksoftirqd)"
step recipe bash -e <(sed -n '/^ip link add tester-a/,/clockid/p' /source/docs/gates.md)
# The VM's timers are late by milliseconds when its host is busy, and taprio's gates with them.
quick=(pfcbench run veth-gates --json --set tests.gate-schedule.cycles=16
    --set tests.gate-schedule.tolerance=6ms)
step declared "${quick[@]}"

# Another schedule, with two windows for priority 6 and a time when every gate is closed.
tc qdisc del dev device-b root
tc qdisc add dev device-b root taprio num_tc 2 map 0 0 0 0 0 0 1 0 queues 1@0 1@1 base-time 0 \
    sched-entry S 02 15000000 sched-entry S 01 25000000 sched-entry S 02 25000000 \
    sched-entry S 01 20000000 sched-entry S 00 15000000 clockid CLOCK_TAI
step other "${quick[@]}"
step undeclared "${quick[@]}" --set device.gates=default
touch /out/finished
