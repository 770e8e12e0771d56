#!/usr/bin/env bash
# usage: beside-endpoint.sh FOLDER QEMU...
# In a network namespace of its own: runs the VM, and `respond` on its tap. The VM asks for one with
# a file NAME.wanted, and ends it by removing that.
set -euo pipefail
out=$1
sysctl -qw net.ipv6.conf.default.disable_ipv6=1 2>/dev/null || true
mkdir "$out/run"
"${@:2}" &
machine=$!
while kill -0 $machine 2>/dev/null; do
    sleep 0.2
    for wanted in "$out"/*.wanted; do
        [ -f "$wanted" ] || continue
        name=${wanted%.wanted}
        ip link set tap0 mtu 4200 up
        PFCBENCH_ROOT=$out "$out/pfcbench" respond profiles/endpoint.cfg --json \
            --set ports.b.device=tap0 --set link.speed=1G >"$name.out" 2>"$name.err" &
        endpoint=$!
        while [ -f "$wanted" ] && kill -0 $machine 2>/dev/null; do
            sleep 0.2
        done
        kill $endpoint 2>/dev/null || true
        wait $endpoint && echo 0 >"$name.status" || echo $? >"$name.status"
    done
done
wait $machine
