#!/usr/bin/env bash
# Checks format, static analysis and the layers. Takes a built meson folder. With --deep, the
# analyser follows ten times as many paths through each function, and takes three times as long.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:?give a built meson folder}

mapfile -t c_files < <(find app pfc_engine traffic scripts tests -name '*.[ch]' | sort)
clang-format --dry-run --Werror "${c_files[@]}"
find man scripts share tests \( -name '*.sh' -o -name '*.bash' \) -exec shellcheck -x .ci/run {} +
flake8 --max-line-length 100 scripts share tests
# Debian has no snappi, which the adapter imports.
mypy --strict --ignore-missing-imports --cache-dir "$folder/mypy" --no-error-summary share/sonic-mgmt/*/

# forbid RULE PATTERN GREP-ARGUMENT...
forbid() {
    if grep -rnE --include='*.[ch]' "$2" "${@:3}"; then
        echo "Layers: $1" >&2
        exit 1
    fi
}
forbid "traffic depends on nothing above it" '#include "(app|pfc_engine)/' traffic
forbid "the engine does not depend on the app" '#include "app/' pfc_engine
forbid "a test does not know its testbed" '#include "traffic/port/(dpdk|kernel)/' pfc_engine traffic/engine
forbid "DPDK stays in traffic/port/dpdk" '#include <rte_' --exclude-dir=dpdk app pfc_engine traffic
forbid "the tester can't see the model" '#include "pfc_engine/model/' --exclude-dir=model pfc_engine
forbid "the model shares only codecs with the tester" \
    '#include "(pfc_engine/([^m]|me)|traffic/engine)' pfc_engine/model
for part in dut tester; do
    forbid "the modelled tester and DUT meet only through cables" \
        "#include \"pfc_engine/model/$part/" --exclude-dir="$part" \
        pfc_engine/model/{dut,sim,tester}
done
forbid "frames know no ports" '#include "traffic/(port|engine|pcap)' traffic/frame
forbid "estimators and formulas see no port or test" \
    '#include "(traffic/port|pfc_engine/(analyze|fixture|generate|procedure|run))' \
    pfc_engine/measure pfc_engine/formula
# The emulator's loop is a DUT's, and not the tester's.
forbid "the tester has one poll loop" '\b(port_receive|clock_wait_until)\(' \
    --exclude-dir=model --exclude-dir=port --exclude=worker.c --exclude=receive.c \
    app pfc_engine traffic
forbid "frames are sent by the engine" '\bport_send(_run)?\(' --exclude-dir=model app pfc_engine
forbid "the engine's state is its own, so no test can write to it" \
    '#include "traffic/engine/(engine_private|receive|transmit)\.h' app pfc_engine tests
forbid "the run's state is its own" '#include "pfc_engine/run/run_private' --exclude-dir=run \
    app pfc_engine tests
forbid "a test does not amend the preflight" 'run_amend_preflight' pfc_engine/procedure
# Each folder, and one whose header it includes. tsort fails if they form a cycle, and names it.
grep -roE --include='*.[ch]' '#include "[^"]+/' app pfc_engine traffic |
    sed -E 's|/[^/]+:#include "(.*)/$| \1|' | sort -u | tsort >/dev/null
for group in pfc_engine/procedure/*/; do
    forbid "a group of tests is its own" "#include \"$group" --exclude-dir="$(basename "$group")" \
        pfc_engine/procedure
done
later=(text render store profile cli testbed otg serve soak calc vendor audit patch import host command)
while [ ${#later[@]} -gt 1 ]; do
    earlier=${later[0]}
    later=("${later[@]:1}")
    forbid "a folder of the app uses only those before it" \
        "#include \"app/($(IFS='|' && echo "${later[*]}"))/" "app/$earlier"
done
forbid "only the app prints or exits" '\b(f?printf|f?puts|perror|exit)\(' pfc_engine traffic

nodes=$([ "${2:-}" = --deep ] && echo 200000 || echo 20000)
printf '%s\n' "${c_files[@]}" | grep '\.c$' |
    xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p "$folder" \
        --extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Xclang \
        --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg="max-nodes=$nodes" 2>&1 |
    { grep -v 'warnings\? generated' || true; }
