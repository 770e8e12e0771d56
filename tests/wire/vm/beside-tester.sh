#!/usr/bin/env bash
# usage: beside-tester.sh FOLDER QEMU...
# In a network namespace of its own: runs the VM, and tests its Soft-RoCE as a NIC, first by the
# lines of docs/nic.md.
set -euo pipefail
# shellcheck source=tests/wire/vm/manual.sh
source tests/wire/vm/manual.sh
out=$1
page=$PWD/docs/nic.md
export PFCBENCH_ROOT=$out PATH=$out:$PATH
mkdir -p "$out/run"
"${@:2}" &
machine=$!
cd "$out"

# as_user NAME LINES: runs them, and hands the VM each command that they ask for on the NIC's host.
as_user() {
    local line
    bash -c "$2" 2>&1 >"$1.out" | while read -r line; do
        echo "$line" >>"$1.err"
        [[ $line != *"on the NIC's host, run: "* ]] || echo "$1 ${line#*run: }" >"$out/command"
    done || true
}

while [ ! -f host-ready ] && kill -0 $machine 2>/dev/null; do
    sleep 0.2
done
as_user bare "$(manual_block "$page" "Practise on Soft-RoCE" 2)"
as_user nic "$(manual_block "$page" "Practise on Soft-RoCE" 3)"

as_user recovery "pfcbench run soft-roce-tester --set ports.b.device=tap0 --only loss-recovery \
    --set tests.loss-recovery.trials=5 --out recovery"
# Nothing is timed here. A faster link fills sooner, and a cell that holds any frame needs few fills.
as_user headroom "pfcbench emulate soft-roce-mac --set link.speed=20M --set model.response=2ms \
        --set model.cell=5000 --set model.xoff=50000 --set model.headroom=50000 &
    pfcbench run soft-roce-tester --set link.speed=20M --only headroom --out headroom \
        --set tests.headroom.frame_sizes=64,4218
    kill \$!; wait"
touch host-done
wait $machine
