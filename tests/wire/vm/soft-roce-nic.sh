#!/usr/bin/env bash
# Is the host of a NIC under test, prepared by the lines of docs/nic.md. It runs in the VM, and runs
# each command that beside-tester.sh leaves for it.
# shellcheck source=tests/wire/vm/step.sh
source /source/tests/wire/vm/step.sh
# shellcheck source=tests/wire/vm/manual.sh
source /source/tests/wire/vm/manual.sh

# A real system loads these by itself.
modprobe -a virtio_net crc32_generic
step prepare bash -ec "$(manual_block /source/docs/nic.md "Practise on Soft-RoCE" 1)"
touch /out/host-ready
until [ -f /out/host-done ]; do
    sleep 0.2
    [ -s /out/command ] || continue
    read -ra words </out/command
    rm /out/command
    step "${words[0]}-${words[1]}" timeout 1200 "${words[@]:1}"
done
touch /out/finished
