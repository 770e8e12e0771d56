"""SONiC's files as people save and edit them."""
import json

from cli.test_audit import AMPLE, DATABASE, HEADING, SHORT
from support.program import ProgramTest, document
from support.saved_forms import as_saved

TABLE = "# Caf\u00e9's switch\n" + (HEADING + AMPLE + SHORT).replace(" ", "  ")
TABLES = json.dumps(DATABASE, indent=2) + "\n"


class Files(ProgramTest):
    def results(self, content):
        return document("audit", self.write("d\u00e9j\u00e0 vu/a file", content))["results"]

    def test_however_they_are_saved(self):
        for text in (TABLE, TABLES):
            expected = self.results(text)
            for form, content in as_saved(text).items():
                self.assertEqual(self.results(content), expected, form)

    def test_however_values_are_typed(self):
        for text, old, new in [(TABLE, "100000  5m", "100GbE  0.005KM"),
                               (TABLE, "400000  -3", "400kB  -3"), (TABLE, "xoff", "XOFF"),
                               (TABLES, '"100000"', '"100 Gbps"'), (TABLES, '"40m"', '"0.04 km"'),
                               (TABLES, '"200000"', "2e5")]:
            self.assertIn(old, text)
            self.assertEqual(self.results(text.replace(old, new)), self.results(text), new)

    def test_a_number_in_a_row_is_not_guessed(self):
        for xoff, cure in [("400,000", "comma"), ("400.000", "separator"),
                           ("400 000", "without spaces"), ("-1", "out of range"),
                           ("18446744073709951616", "digits")]:
            text = TABLE.replace("400000  -3", xoff + "  -3")
            path = self.save(as_saved(text)["Notepad's Unicode"])
            self.assert_refused(["audit", path], f"{path}:3: xoff: ", cure)

    def test_a_bad_value_has_its_key_in_each_spelling(self):
        dumped = {f"{table}|{key}": {"type": "hash", "value": fields}
                  for table, entries in DATABASE.items() for key, fields in entries.items()}
        for text in (TABLES, "# a comment\n" + json.dumps(dumped, indent=1)):
            for old, new, key in [('"200000"', '"200,000"', "BUFFER_PROFILE|lossless: xoff"),
                                  ('"40m"', "40", "CABLE_LENGTH|LAB: Ethernet4")]:
                path = self.save(as_saved(text.replace(old, new))["CR"])
                self.assert_refused(["audit", path], f"{path}: {key}", "Give")

    def test_what_is_given_twice_is_refused_where_it_matters(self):
        for old, more, *parts in [
                ('"xoff": "200000",', '\n"xoff": "1",', "BUFFER_PROFILE", '"xoff"'),
                ('"BUFFER_PG": {', '},\n"BUFFER_PG": {', "BUFFER_PG: duplicate table"),
                ('"Ethernet4|3-4": {', '"profile": "lossy"},\n"Ethernet4|4": {', "Ethernet4|4")]:
            path = self.save(TABLES.replace(old, old + more))
            line = TABLES[:TABLES.index(old)].count("\n") + 2
            place = f"{path}: " if parts == ["Ethernet4|4"] else f"{path}:{line}: "
            self.assert_refused(["audit", path], place, "Keep one", *parts)
        maps = DATABASE["PORT_QOS_MAP"] | {"Ethernet0,Ethernet4": {"pfc_enable": "3"}}
        self.assert_refused(["audit", self.save(DATABASE | {"PORT_QOS_MAP": maps})],
                            "PORT_QOS_MAP|Ethernet0,Ethernet4", "Keep one")
        elsewhere = '{"NTP": {"a": 1, "a": 99999999999999999999}, "NTP": {},' + TABLES[1:]
        self.assertEqual(self.results(elsewhere), self.results(TABLES))

    def test_a_table_of_another_form_is_not_taken_for_an_empty_one(self):
        for table, content, words in [
                ("CABLE_LENGTH", {"Ethernet0": "2000m"}, "CABLE_LENGTH|Ethernet0: it is not of"),
                ("PORT", [DATABASE["PORT"]], "PORT: it is not of"),
                ("PORT_QOS_MAP", {"Ethernet0": {"pfc_enable": [3, 4]}}, "no string or number"),
                ("PORT_QOS_MAP", {"Ethernet0": {"pfc_enable": "34"}}, "from 0 to 7")]:
            self.assert_refused(["audit", self.save(DATABASE | {table: content})], words)

    def test_a_copy_from_a_terminal_is_told_what_to_remove(self):
        path = self.save(f"admin@sonic:~$ show runningconfiguration all\n{TABLES}admin@sonic:~$ ")
        for command in ("audit", "import"):
            self.assert_refused([command, path], "before the first {")

    def test_what_is_no_sonic_file(self):
        for path, words in [(self.folder, "directory"), ("/dev/zero", "too large"),
                            (self.save(TABLES[:-9]), "config save")]:
            self.assert_refused(["audit", path], path + ":", words)
