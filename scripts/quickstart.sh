#!/usr/bin/env bash
# Installs what is missing, builds, and runs the built-in profile. Arguments go to `pfcbench run`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}"
build build -Dtests=disabled
exec build/app/pfcbench run "$@"
