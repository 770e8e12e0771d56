#!/usr/bin/env bash
# Finds the windows of Linux's taprio, in a VM, by the manual's recipe. Takes a built meson folder.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
source scripts/vm.sh

prepare_vm "${1:?give a built meson folder}" procps
boot taprio command
check_steps wire.vm.test_taprio
