"""pfcbench import, of a SONiC configuration."""
import json
import os
import re

from support.program import ProgramTest, document
from support.saved_forms import as_saved
from support.sonic_switch import (FAR, NEAR, POOL, leaf, on_spectrum, prose, renamed,
                                  with_dynamic_buffers, without_shared_pool)


def settings(profile):
    """The profile on one line, without its comments."""
    return " ".join(re.sub(r"(^\s*|(?<=[;,}]) +)#.*", "", profile, flags=re.M).split())


class Import(ProgramTest):
    def imported(self, tables, *flags):
        """The profile and what was said of it. It must be one that `run` takes."""
        done = self.call("import", self.write("config_db.json", tables), *flags)
        self.call("run", self.write("leaf.cfg", done.stdout), "--model", "--dry-run")
        return settings(done.stdout), prose(done.stderr)

    def assert_has(self, text, *parts):
        for part in parts:
            self.assertIn(part, text)

    def test_the_profile_has_the_switchs_settings(self):
        profile, said = self.imported(leaf())
        self.assertEqual(said, "")
        self.assert_has(
            profile, 'name = "leaf";', 'link = { speed = "100G"; fec = "rs"; };',
            f'config_db = "{os.path.realpath(self.path("config_db.json"))}";',
            'cell = "trident-3"; buffer = "30000000B"; lossless = [ 3,4 ];',
            'dscp = [ "3:3", "4:4", "0:1", "48:6" ];',
            'watchdog = "400ms"; watchdog_restore = "600ms"; watchdog_poll = "100ms";',
            'watchdog_action = "drop";', 'kmin = "1048576B"; kmax = "2097152B"; pmax = "5%";',
            'headroom_pool = "2000000B";', 'model = { chip = "trident-3"; };',
            f'{{ name = "100G-5m"; interfaces = [ "Ethernet{{0..8..4}}" ]; buffer_profile = '
            f'"{NEAR}"; headroom = "200000B"; speed = "100G"; cable = "5m"; mtu = 9100; }}',
            f'{{ name = "100G-300m"; interfaces = [ "Ethernet12", "Ethernet16" ]; buffer_profile = '
            f'"{FAR}"; headroom = "100000B"; speed = "100G"; cable = "300m"; mtu = 9100; }}')

    def test_a_whole_dscp_map_is_short_and_loses_nothing(self):
        tables = leaf()
        whole = {str(dscp): "1" for dscp in range(64)} | {"24": "3", "25": "3", "26": "4", "8": "0"}
        tables["DSCP_TO_TC_MAP"]["AZURE"] = whole
        self.assertIn('dscp = [ "24-25:3", "26:4", "0-7:1", "8:0", "9-23:1", "27-63:1" ];',
                      self.imported(tables)[0])
        written = json.loads(self.call("config", "sonic", self.path("leaf.cfg")).stdout)
        self.assertEqual(list(written["DSCP_TO_TC_MAP"].values()), [whole])

    def test_a_bad_range_of_dscps_is_refused(self):
        for entries, words in [("9-8:1", "8-15:1"), ("60-64:1", "8-15:1"), ("-3:1", "8-15:1"),
                               ("3-:1", "8-15:1"), ("0-9:1,5:3", "DSCP 5 has two")]:
            self.assert_refused(["config", "sonic", "switch", "--set", "device.dscp=" + entries],
                                "device.dscp", words)

    def test_any_difference_makes_a_kind(self):
        for table, key, field, new, expected in [
                ("PORT", "Ethernet4", "mtu", "1500", "mtu = 1500;"),
                ("PORT", "Ethernet4", "speed", "25000", 'speed = "25G";'),
                ("PORT_QOS_MAP", "Ethernet4", "pfc_enable", "4", "lossless = [ 4 ];"),
                ("BUFFER_PG", "Ethernet4|3-4", "profile", FAR, 'headroom = "100000B";')]:
            tables = leaf()
            tables[table][key][field] = new
            profile, _ = self.imported(tables)
            self.assertIn('[ "Ethernet0", "Ethernet8" ]', profile)
            self.assertRegex(profile, r'\[ "Ethernet4" \][^}]*' + re.escape(expected))

    def test_no_port_stands_for_one_with_other_maps(self):
        tables = leaf()
        tables["DSCP_TO_TC_MAP"] |= {"SAME": tables["DSCP_TO_TC_MAP"]["AZURE"], "LOSSY": {"3": "0"}}
        tables["PORT_QOS_MAP"]["Ethernet0"]["dscp_to_tc_map"] = "LOSSY"
        tables["PORT_QOS_MAP"]["Ethernet8"]["dscp_to_tc_map"] = "SAME"
        profile, said = self.imported(tables)
        self.assert_has(profile, '[ "Ethernet0" ]', '[ "Ethernet4", "Ethernet8" ]', '"3:3", "4:4"')
        self.assertIn("On Ethernet0, no DSCP in device.dscp is known to lead to", said)

    def test_how_the_visited_ports_forward_is_said(self):
        for table, key, fields, words in [
                ("INTERFACE", "Ethernet0|10.0.0.0/31", {}, "Ethernet0 is routed"),
                ("PORTCHANNEL_MEMBER", "PortChannel1|Ethernet12", {}, "Ethernet12 is in a Port"),
                ("VLAN_MEMBER", "Vlan7|Ethernet0", {"tagging_mode": "tagged"}, "tagged in Vlan7,")]:
            done = self.call("import", self.save({**leaf(), table: {key: fields}}))
            self.assertIn(words, prose(done.stdout))
        others = {**leaf(), "INTERFACE": {"Ethernet120": {}, "Ethernet4": {}}}
        self.assertNotIn("routed", self.call("import", self.save(others)).stdout)

    def test_a_port_with_no_watchdog_is_said(self):
        tables = leaf()
        del tables["PFC_WD"]["Ethernet8"]
        self.assertIn("PFC_WD gives Ethernet8 none", self.imported(tables)[1])

    def test_each_priority_has_its_own_headroom(self):
        tables = leaf()
        del tables["BUFFER_PG"]["Ethernet0|3-4"]
        tables["BUFFER_PG"] |= {"Ethernet0|3": {"profile": NEAR}, "Ethernet0|4": {"profile": FAR}}
        profile, said = self.imported(tables)
        self.assertIn('headroom = [ "3:200000B", "4:100000B" ];', profile)
        self.assertIn(f"priority 4: SONiC may replace the buffer profile, since it is not called "
                      f"{NEAR}", said)

    def test_the_headroom_is_only_what_can_be_used(self):
        small_pool, small_size, lossy = leaf(), on_spectrum(without_shared_pool(leaf())), leaf()
        small_pool["BUFFER_POOL"][POOL]["xoff"] = "150000"
        small_size["BUFFER_PROFILE"][NEAR]["size"] = "154608"
        del lossy["BUFFER_PROFILE"][NEAR]["xoff"]
        for tables, headroom, reason in [(small_pool, 150000, "the shared headroom pool has room"),
                                         (small_size, 150000, "the profile's size has room"),
                                         (lossy, 0, "has no xoff")]:
            profile, said = self.imported(tables)
            self.assertIn(f'"{NEAR}"; headroom = "{headroom}B";', profile)
            self.assertIn(reason, said)

    def test_a_dynamic_headroom_is_what_sonic_calculates(self):
        tables = with_dynamic_buffers(leaf())
        xoff = document("calc", "sonic", "--asic=spectrum-3", "--speed=100G", "--cable=300m")[
            "results"][0]["metrics"]["xoff_bytes"]["value"]
        self.assertIn(f'headroom = "{xoff:.0f}B";', self.imported(tables)[0])
        del tables["DEVICE_METADATA"]["localhost"]["hwsku"]
        profile, said = self.imported(tables)
        self.assertNotIn("headroom =", profile)
        self.assert_has(said, "the file lacks the headroom", "Give --chip")
        self.assertIn(f'headroom = "{xoff:.0f}B";', self.imported(tables, "--chip=spectrum-3")[0])

    def test_what_the_file_lacks_is_said(self):
        for table, words in [("BUFFER_PG", "BUFFER_PG gives the group no profile"),
                             ("BUFFER_PROFILE", "BUFFER_PROFILE lacks the group's profile"),
                             ("BUFFER_POOL", "BUFFER_POOL lacks the profile's pool"),
                             ("CABLE_LENGTH", "the one in the buffer profile's name"),
                             ("DSCP_TO_TC_MAP", "Give device.dscp"),
                             ("DEVICE_METADATA", "Give --chip")]:
            tables = leaf()
            del tables[table]
            self.assertIn(words, self.imported(tables)[1])
        tables = leaf()
        del tables["PORT_QOS_MAP"]["Ethernet4"], tables["DSCP_TO_TC_MAP"]["AZURE"]["4"]
        self.assert_has(self.imported(tables)[1], "Left out", "Ethernet4|3,4",
                        "lead to lossless priority 4")
        tables["PORT_QOS_MAP"]["Ethernet0"]["tc_to_pg_map"] = "AZURE"
        tables["TC_TO_PRIORITY_GROUP_MAP"] = {"AZURE": {"3": "3"}}
        self.assertIn("gives priority 4 no group", self.imported(tables)[1])

    def test_a_pool_that_can_not_hold_its_groups_is_said(self):
        tables = leaf()
        tables["BUFFER_POOL"][POOL]["size"] = "1000000"
        self.assertIn("The buffer has 1,000,000 B, but 10 lossless", self.imported(tables)[1])

    def test_no_link_is_made_up(self):
        tables = leaf()
        tables["CABLE_LENGTH"]["AZURE"]["Ethernet20"] = "None"
        tables["PORT_QOS_MAP"]["Ethernet20"] = {"pfc_enable": "3,4"}
        self.assert_refused(["import", self.save(tables)], "no speed for Ethernet20", "--speed")
        self.assert_refused(["import", self.save(tables), "--speed=25G"], "Ethernet20", "--cable")
        self.assertIn('name = "25G-7m"', self.imported(tables, "--speed=25G", "--cable=7m")[0])
        del tables["PORT_QOS_MAP"]
        self.assert_refused(["import", self.save(tables)], "no port has pfc_enable")
        self.assert_refused(["import", self.save("100000 5m 0 0 1 0\n")], "config save")

    def test_the_quickest_watchdog_counts_and_a_port_that_is_down_comes_last(self):
        tables = leaf()
        tables["PFC_WD"]["Ethernet16"]["detection_time"] = "200"
        tables["PORT"]["Ethernet0"]["admin_status"] = "down"
        self.assert_has(self.imported(tables)[0], 'watchdog = "200ms";',
                        '[ "Ethernet4", "Ethernet8", "Ethernet0" ]')

    def test_a_bad_value_has_its_key(self):
        tables = leaf()
        tables["DSCP_TO_TC_MAP"]["AZURE"]["3"] = "three"
        self.assert_refused(["import", self.save(tables)], "DSCP_TO_TC_MAP|AZURE: 3")

    def test_however_the_file_is_saved(self):
        expected, _ = self.imported(leaf())
        dumped = {f"{table}|{key}": {"type": "hash", "value": fields}
                  for table, entries in leaf().items() for key, fields in entries.items()}
        chips = {"localhost": {"DEVICE_METADATA": leaf()["DEVICE_METADATA"]},
                 "asic0": {**leaf(), "DEVICE_METADATA": {}}}
        for content in [dumped, chips, *as_saved(json.dumps(leaf(), indent=1)).values()]:
            done = self.call("import", self.write("config_db.json", content))
            self.assertEqual(settings(done.stdout), expected)

    def test_text_from_the_file_stays_text(self):
        command = 'device = { counters = "touch ran"; };'
        for text in [f'x"; {command} #', f"x\n{command}", '\r@include "/dev/null"', "*/ /* \\",
                     "$(touch ran) `touch ran` {0..9}", "\u201d; x = \u201c", "4:x", "default",
                     "\x1b[2J\u2028", '"' * 511, "\u20ac" * 170]:
            tables = renamed(leaf(), FAR, text)
            tables["DEVICE_METADATA"]["localhost"] |= {"hostname": text, "hwsku": text}
            tables["PORT_QOS_MAP"]["Ethernet4"]["pfc_enable"] = ""
            tables["BUFFER_PROFILE"][text].pop("xoff")
            name = "a\n" + text.replace("/", "")[:60]
            done = self.call("import", self.write(name, tables))
            self.assertNotIn("\x1b", done.stdout + done.stderr)
            plan = self.call("run", self.write("leaf.cfg", done.stdout), "--dry-run").stdout
            self.assertNotIn("shell command", plan)
            if text.isprintable() and text != "default":
                whole = document("config", "dcb", self.path("leaf.cfg"))
                self.assertEqual(whole["device"]["product"], text)
            self.assertFalse(os.path.exists(self.path("ran")))

    def test_a_port_name_is_never_a_range_or_a_command(self):
        for name in ("Ethernet{0..9}", "Ethernet0; reboot", "$(reboot)"):
            text = json.dumps(leaf()).replace("Ethernet0", name)
            self.assert_refused(["import", self.save(text)], "is no interface name")
