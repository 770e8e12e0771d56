#!/usr/bin/env python3
"""Writes the manual's tables of keys and metrics, from what the built program lists."""
import argparse
import itertools
import json
import pathlib
import subprocess
import sys

REFERENCE = pathlib.Path(__file__).resolve().parent.parent / "docs" / "reference"
NOTICE = "<!-- scripts/write-reference.py writes this page. Change the source, and run it. -->"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |"
                     for line in lines)


def grouped(entries, heading_of):
    """Groups in the order of their first entries."""
    groups = {}
    for entry in entries:
        groups.setdefault(heading_of(entry), []).append(entry)
    return groups.items()


def key_heading(key):
    parts = key["name"].split(".")
    if len(parts) == 1:
        return "General"
    return "`" + ".".join(parts[:2 if parts[0] == "tests" else 1]) + "`"


def with_one_waiver(keys):
    """Every test has the same `waive`, so the first one stands for all."""
    waivers = [key for key in keys if key["name"].endswith(".waive")]
    for key in keys:
        if key["name"].startswith("tests.") and waivers:
            yield {**waivers[0], "name": "tests.NAME.waive"}
            waivers = []
        if not key["name"].endswith(".waive"):
            yield key


def key_sections(keys):
    yield "# Profile keys"
    yield ("Give a key in a [profile](profiles.md), or with `--set KEY=VALUE`. NAME stands for the "
           "name of a\nport, a stream, a kind of link or a test. `pfcbench list keys` shows the "
           "same.")
    for heading, group in grouped(with_one_waiver(keys), key_heading):
        yield "## " + heading
        yield table(["Key", "Meaning", "Takes", "Default"],
                    [[f"`{key['name']}`", key["description"], key["accepts"], key["default"]]
                     for key in group])


def metric_heading(metric):
    return metric["command"], metric["result"]


def metric_table(metrics):
    return table(["Metric", "Label", "In `compare`"],
                 [[f"`{each['name']}`", each["description"], each["compare"]] for each in metrics])


def metric_sections(metrics):
    yield "# Metrics"
    yield ("A metric's name ends in its [unit](results.md#resultjson), unless it is a plain count. "
           "One that was\nnot measured is absent. Each line of a calculation is a metric too, and "
           "carries its own label.\n`pfcbench list metrics` shows the same.")
    groups = grouped(metrics, metric_heading)
    common = next(group for heading, group in groups if heading == ("run", "idle"))
    common_names = {each["name"] for each in common}
    yield "## Any result of `run` or `calibrate`"
    yield metric_table(common)
    for (command, result), group in groups:
        if command in ("run", "calibrate"):
            group = [each for each in group if each["name"] not in common_names]
        if group:
            yield f"## {command}: `{result}`" if result else f"## {command}"
            yield metric_table(group)


def page(program, name):
    entries = json.loads(subprocess.check_output([program, "list", name, "--json"]))
    sections = {"keys": key_sections, "metrics": metric_sections}[name](entries)
    return "\n\n".join(itertools.chain([NOTICE], sections)) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built pfcbench")
    parser.add_argument("--print", choices=["keys", "metrics"],
                        help="print this page, and write nothing")
    arguments = parser.parse_args()
    if arguments.print:
        sys.stdout.write(page(arguments.program, arguments.print))
        return
    REFERENCE.mkdir(exist_ok=True)
    for name in ("keys", "metrics"):
        (REFERENCE / f"{name}.md").write_text(page(arguments.program, name))


if __name__ == "__main__":
    main()
