"""The manual's links lead somewhere, the keys and flags that it names exist, and it has every test
and every code."""
import functools
import json
import pathlib
import re
import unittest

from support.program import SOURCE, pfcbench

ROOT = pathlib.Path(SOURCE)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
# The usual ways in which the source gives a result its code.
CODE = re.compile(r'(?:VERDICT_[A-Z]+,|\bcode =|error_set_cause\([^,]+,|repeats_judge\([^"]+,)'
                  r'\s*"([a-z][a-z-]*)"')
FILE_ENDINGS = (".c", ".h", ".cfg", ".json", ".md")
# No profile has these, so `list keys` leaves them out.
ANALYZE_KEYS = {"analyze.judge", "tests.cyclic.watchdog_factor"}


@functools.cache
def listed(what):
    return {each["name"] for each in json.loads(pfcbench("list", what, "--json").stdout)}


@functools.cache
def help_of(*command):
    ran = pfcbench(*command, "--help")
    return ran.stdout if ran.returncode == 0 else ""


def names_in_help(*command):
    return re.findall(r"^  ([a-z][a-z0-9-]*) ", help_of(*command), re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(text, page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", text)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def code_in(text):
    """Each line of a fenced block, and each span between backquotes."""
    for block in FENCED.findall(text):
        yield from block.replace("\\\n", " ").splitlines()
    yield from re.findall(r"`([^`]+)`", FENCED.sub("", text))


def is_key_or_group(name):
    name = re.sub(r"^(ports|streams|deployment\.links)\.\w+\.", r"\1.NAME.", name)
    pattern = re.escape(name).replace("NAME", r"[\w-]+") + r"(\.|$)"
    return any(re.match(pattern, key) for key in listed("keys") | ANALYZE_KEYS)


def unknown_keys(text):
    groups = "|".join({key.split(".")[0] for key in listed("keys") if "." in key})
    for code in code_in(text):
        names = re.findall(rf"(?<![\w./-])(?:{groups})(?:\.[\w-]+)+", code)
        names = [name for name in names if not name.endswith(FILE_ENDINGS)]
        names += re.findall(r"--set ([a-z][\w.-]*)=", code)
        yield from (name for name in names if not is_key_or_group(name))


@functools.cache
def all_flags():
    """Those of every command, and of the scripts that the manual describes."""
    texts = [help_of(), *map(help_of, names_in_help())]
    texts += [help_of("calc", model) for model in names_in_help("calc")]
    texts += [(ROOT / "scripts" / name).read_text() for name in ("setup-host.sh", "test.sh")]
    return set(FLAG.findall(" ".join(texts)))


def unknown_flags(text):
    for code in code_in(text):
        if code.startswith("--"):
            yield from set(FLAG.findall(code)) - all_flags()
        for command, rest in re.findall(r"(?<![\w.-])pfcbench ([a-z]+)\b([^|;#>&]*)", code):
            model = re.findall(r"^ ([a-z][\w-]*)", rest) if command == "calc" else []
            usage = help_of(command, *model)
            if not usage:
                yield " ".join([command, *model])
            yield from set(FLAG.findall(rest)) - set(FLAG.findall(usage))


class Manual(unittest.TestCase):
    maxDiff = None

    def assert_none(self, find):
        self.assertEqual([f"{page.relative_to(ROOT)}: {found}"
                          for page in PAGES for found in find(page)], [])

    def test_every_link_leads_to_a_file_and_a_heading(self):
        self.assert_none(lambda page: broken_links(page.read_text(), page))

    def test_every_key_exists(self):
        self.assert_none(lambda page: unknown_keys(page.read_text()))

    def test_every_command_and_flag_exists(self):
        self.assert_none(lambda page: unknown_flags(page.read_text()))

    def test_every_test_has_one_whole_entry(self):
        text = (ROOT / "docs" / "reference" / "tests.md").read_text()
        entries = re.findall(r"^### (\S+)\n(.*?)(?=^#|\Z)", text, re.M | re.S)
        self.assertCountEqual([name for name, _ in entries], listed("tests"))
        for name, entry in entries:
            self.assertRegex(entry, r"(?s)\*\*Method.*\*\*Limits.*\*\*If it fails", name)

    def test_every_code_is_explained(self):
        manual = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
        codes = {code for layer in ("app", "pfc_engine", "traffic")
                 for source in ROOT.glob(f"{layer}/**/*.[ch]")
                 for code in CODE.findall(source.read_text())}
        self.assertLessEqual({"short-headroom", "no-path", "ignores-xon", "no-xoff"}, codes)
        self.assertEqual(sorted(code for code in codes if f"`{code}`" not in manual), [],
                         "Add these to docs/reference/codes.md")

    def test_the_checks_find_mistakes(self):
        links = "[a](gone.md) [b](#gone) [c](#limits)"
        self.assertEqual(list(broken_links(links, ROOT / "README.md")), ["gone.md", "#gone"])
        self.assertEqual(list(unknown_keys("`link.sped` `link.speed` `--set core=1`")),
                         ["link.sped", "core"])
        flags = "`--gone` `pfcbench run --chip x --json` `pfcbench walk`"
        self.assertEqual(list(unknown_flags(flags)), ["--gone", "--chip", "walk"])
