#!/usr/bin/env bash
# Usage: make-page.sh PAGE.scd PFCBENCH SCDOC
# Fills in each line such as @keys@ from the program itself, and writes the page in roff.
set -euo pipefail
page=$1 pfcbench=$(realpath "$2") scdoc=$3

escape() {
    sed 's/[\\*_]/\\&/g'
}

# From "NAME  DESCRIPTION" on one line.
entries() {
    escape | sed -E 's/^ *([^ ]+) +(.*)/*\1*\n\t\2\n/'
}

# The --help of each name that the --help of "pfcbench $@" lists.
help_pages() {
    local name
    for name in $("$pfcbench" "$@" --help | awk '/^  [a-z]/ { print $1 }'); do
        printf '## %s\n\n```\n' "${*:+$* }$name"
        "$pfcbench" "$@" "$name" --help | sed 's/\\/\\\\/g'
        printf '```\n\n'
    done
}

keys() {
    "$pfcbench" list keys | awk '/^[^ ]/ && NR > 1 { print "" } { $1 = $1; printf "%s ", $0 }
        END { print "" }' | entries
}

while IFS= read -r line; do
    case $line in
    @commands@) help_pages ;;
    @formulas@) help_pages calc ;;
    @keys@) keys ;;
    @tests@ | @profiles@) "$pfcbench" list "${line//@/}" | entries ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$page" | "$scdoc"
