#!/usr/bin/env bash
# Installs what is missing, lints, and runs the tests: optimised, then under ASan and UBSan.
# Without root, the tests on veth pairs are skipped.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${TEST_PACKAGES[@]}"
build build-test -Dwerror=true -Dtests=enabled
echo "Linting" >&2
scripts/lint.sh build-test
build build-sanitize -Dwerror=true -Dtests=enabled -Db_sanitize=address,undefined \
    -Db_lto=false -Doptimization=1 -Dc_args=-fno-sanitize-recover=all

status=0
meson test -C build-test --no-rebuild --print-errorlogs --no-suite long || status=1
# The accuracy sweep is long and reaches no code that the other scenarios don't.
meson test -C build-sanitize --no-rebuild --print-errorlogs --no-suite accuracy \
    --no-suite long || status=1

logs=(build-test/meson-logs/testlog.txt build-sanitize/meson-logs/testlog.txt)
count() {
    cat "${logs[@]}" | grep -cE "$1" || true
}
grep -hE '^ok .*# SKIP' "${logs[@]}" || true
skipped=$(count '^ok .*# SKIP')
echo "$(($(count '^ok ') - skipped)) passed, $(count '^not ok ') failed, $skipped skipped"
exit "$status"
