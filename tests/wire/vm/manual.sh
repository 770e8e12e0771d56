# shellcheck shell=bash
# manual_block PAGE HEADING NUMBER: prints that shell block of the page's section, counting from 1.
manual_block() {
    awk -v heading="## $2" -v wanted="$3" '
        /^## / { in_section = $0 == heading }
        /^```/ { fenced = !fenced; blocks += in_section && fenced; next }
        in_section && fenced && blocks == wanted' "$1"
}
