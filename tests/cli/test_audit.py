"""pfcbench audit."""
import copy
import json

from support.program import ProgramTest, document, pfcbench, result, value, warnings

HEADING = "# speed cable size xon xoff threshold\n"
AMPLE = "100000 5m 1248 2288 400000 -3\n"
PASS = "within-limit"
TRIDENT = ("--chip", "trident-3")
SHORT = "400000 2000m 38912 38912 555008 0\n"
DATABASE = {
    "DEVICE_METADATA": {"localhost": {"hwsku": "Arista-7050CX3-32S-C32"}},
    "PORT": {"Ethernet0": {"speed": "100000", "mtu": "9100", "lanes": "0,1,2,3"},
             "Ethernet4": {"speed": "100000", "mtu": "9100", "lanes": "4,5,6,7"}},
    "CABLE_LENGTH": {"LAB": {"Ethernet0": "5m", "Ethernet4": "40m"}},
    "BUFFER_POOL": {"pool": {"type": "ingress", "mode": "dynamic", "size": "8000000"}},
    "BUFFER_PROFILE": {"lossless": {"pool": "pool", "size": "200000", "xoff": "200000",
                                    "dynamic_th": "0"},
                       "lossy": {"pool": "pool", "size": "0", "dynamic_th": "3"}},
    "BUFFER_PG": {"Ethernet0|0": {"profile": "lossy"}, "Ethernet0|3-4": {"profile": "lossless"},
                  "Ethernet4|3-4": {"profile": "lossless"}},
    "PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3,4"}, "Ethernet4": {"pfc_enable": "3,4"}},
    "WRED_PROFILE": {"marks": {"ecn": "ecn_all", "green_min_threshold": "1000000"}},
    "QUEUE": {"Ethernet0|3": {"wred_profile": "marks"}},
    "PFC_WD": {"Ethernet0": {"detection_time": "200"}},
}


def rows(whole):
    return [(each["subject"], each["verdict"]) for each in whole["results"]
            if each["name"] == "audit"]


def codes(whole):
    """Of the results that have the verdict of the whole."""
    return {each["code"] for each in whole["results"] if each["verdict"] == whole["verdict"]}


class LookupTable(ProgramTest):
    def test_a_row_below_its_own_cable_fails(self):
        path = self.save(HEADING + AMPLE + SHORT)
        whole = document("audit", path, *TRIDENT)
        self.assertEqual(rows(whole), [("100G 5 m", "pass"), ("400G 2000 m", "fail")])
        self.assertEqual(value(whole["results"][1], "configured_bytes"), 555008)
        self.assertEqual(codes(whole), {"below-cable"})
        self.assertIn("cable alone holds 1,000,000 B", whole["reason"])
        self.assertEqual(pfcbench("audit", path).returncode, 1)

    def test_comments_columns_and_spacing_do_not_matter(self):
        expected = [each["metrics"]["required_bytes"] for each in
                    document("audit", self.save(AMPLE + SHORT))["results"]]
        for text, encoding in [
                ((HEADING + AMPLE + SHORT).replace("\n", "\r\n"), "utf-8-sig"),
                (HEADING + AMPLE + SHORT.rstrip(), "utf-16"),
                ("##\n## xoff for each speed and cable\n\n \t100000\t5m  1248 2288 400000 -3 2288 "
                 "# note\n#100000 5m 1 1 1 0\n400000\u00a02000m 38912 38912 555008\n\n", "utf-8"),
                ("#Cable, Speed, XOFF, xon, size\n5m 100000 400000 1 1\n2km 400G 555008 1 1\n",
                 "utf-8")]:
            found = document("audit", self.save(text, encoding=encoding))["results"][:2]
            self.assertEqual([each["metrics"]["required_bytes"] for each in found], expected)
            self.assertEqual([value(each, "configured_bytes") for each in found], [400000, 555008])

    def test_an_unknown_cell_size_earns_no_pass(self):
        path = self.save("100000 5m 0 0 100000 0\n")
        for flags, verdict in [([], "inconclusive"), (["--chip", "spectrum-1"], "pass"),
                               (["--cell", "208"], "fail")]:
            self.assertEqual(document("audit", path, *flags)["verdict"], verdict)
        path = self.save("100000 5m 0 0 54080 0\n")
        self.assertIn("on every listed chip", document("audit", path)["reason"])
        for flags, verdict in [([], "fail"), (["--min-frame", "512"], "inconclusive")]:
            self.assertEqual(document("audit", path, *flags)["verdict"], verdict)
        empty = document("audit", self.save(HEADING))
        self.assertEqual((empty["verdict"], codes(empty)), ("inconclusive", {"nothing-judged"}))
        self.assertEqual([document("audit", self.save(f"100000 5m 0 0 {xoff} 0\n"))["verdict"]
                          for xoff in (200000, 4000000)], ["inconclusive", "pass"])

    def test_an_unknown_delay_is_a_range(self):
        path = self.save("100000 5m 0 0 160000 0\n")
        for flags, verdict in [([], "inconclusive"), (["--local-delay", "1us"], "fail"),
                               (["--local-delay", "100ns"], "pass")]:
            self.assertEqual(document("audit", path, *TRIDENT, *flags)["verdict"], verdict)
        self.assertEqual(codes(document("audit", path, *TRIDENT)), {"unknown-delay"})
        self.assertIn("Give --local-delay", document("audit", path, *TRIDENT)["reason"])

    def test_the_folder_names_the_chip(self):
        path = self.write("x86_64-dellemc_z9332f_d1508-r0/SKU/pg_profile_lookup.ini", AMPLE)
        self.assertEqual(document("audit", path)["results"][0]["params"]["cell_bytes"], 254)

    def test_a_row_that_can_not_hold_its_cable_ranks_first(self):
        whole = document("audit", self.save("100000 5m 0 0 9000 0\n100000 5m 0 0 90000 0\n"
                                            "100000 2000m 0 0 240000 0\n"), *TRIDENT)
        self.assertEqual([each["code"] for each in whole["results"]],
                         ["too-little-headroom", "small-frames-only", "below-cable"])
        self.assertIn("The worst is 100G 2000 m", whole["reason"])

    def test_a_row_that_does_not_pass_says_what_it_is_enough_for(self):
        for xoff, cell in [(400000, 420), (200000, 256)]:
            path = self.save(f"100000 5m 0 0 {xoff} 0\n")
            found = document("audit", path)["results"][0]
            frame = int(value(found, "safe_frame_bytes"))
            self.assertEqual(found["metrics"].get("max_cell_bytes", {}).get("value"), cell)
            self.assertEqual([document("audit", path, f"--min-frame={size}")["verdict"]
                              for size in (frame - 1, frame)], ["inconclusive", "pass"])
        self.assertNotIn("enough if", document("audit", self.save(SHORT))["reason"])

    def test_the_longest_delay_and_the_largest_share_are_just_what_passes(self):
        for xoff, chip in [(150000, ["--chip", "trident-3"]), (85000, ["--chip", "spectrum-2"]),
                           (2400000, []), (90000, [*TRIDENT, "--min-frame", "200"]),
                           (74000, [*TRIDENT, "--small-packets", "50%"])]:
            path = self.save(f"100000 5m 0 0 {xoff} 0\n")
            found = document("audit", path, *chip)["results"][0]
            delay = value(found, "max_local_delay_ns")
            share = value(found, "max_small_packets_percent")
            self.assertNotEqual(found["verdict"], "pass")
            self.assertIn(f"if at most {share}% of the frames are small", found["reason"])
            self.assertIn(f"if the pause is sent within {delay} ns", found["reason"])
            for flag, enough, too_much in [
                    ("--local-delay", f"{delay}ns", f"{delay + 1}ns"),
                    ("--small-packets", f"{share}%", f"{share + 0.1:.1f}%")]:
                others = chip[:2] if flag in chip else chip
                self.assertEqual([document("audit", path, *others, flag, each)["verdict"] == "pass"
                                  for each in (enough, too_much)], [True, False], (chip, flag))

    def test_a_row_that_is_safe_for_nothing_claims_no_limit(self):
        found = document("audit", self.save(SHORT), "--cell", "144")["results"][0]
        self.assertFalse({"max_local_delay_ns", "max_small_packets_percent"} & {*found["metrics"]})
        self.assertRegex(found["reason"], r"it is enough with up to \d+ m of cable\.")

    def test_a_row_sized_for_half_small_frames_passes_only_if_that_is_asked(self):
        path = self.save("100000 40m 0 0 80000 0\n")
        worst, half = [document("audit", path, "--chip", "spectrum-2", *flags)
                       for flags in ([], ["--small-packets", "50%"])]
        self.assertEqual((worst["verdict"], half["verdict"]), ("fail", "pass"))
        self.assertIn("50% small frames", half["reason"])
        self.assertEqual(half["results"][0]["params"]["small_packets_percent"], 50)
        for share in ["101%", "-1%", "50"]:
            self.assert_refused(["audit", path, "--small-packets", share], "--small-packets")

    def test_a_measured_response_counts_only_at_its_own_speed(self):
        measured = self.modelled_result("model.response=20us")
        whole = document("audit", self.save(AMPLE + "25000 5m 0 0 100000 0\n"), "--from", measured,
                         "--cell", "208")
        self.assertEqual([verdict for _, verdict in rows(whole)], ["fail", "pass"])
        self.assertIn("MODELLED", whole["name"])
        self.assert_refused(["audit", self.save(SHORT), "--from", measured], "at that speed")

    def test_what_can_not_be_read_is_refused_with_its_line(self):
        for text, words in [("", "has no rows"),
                            (AMPLE + "100000 5m 1 1\n", ":2: there is no xoff"),
                            ("100000 5 1 1 1 0\n", ":1: cable"), ("100000 5m 1 1 1,500 0", "comma"),
                            ('{"PORT": \n{,', ":2:"), ("[]", "no PORT"), ("\0", "not a text")]:
            self.assert_refused(["audit", self.save(text)], words)
        self.assert_refused(["audit"], "FILE is missing", "Example")


class ConfigDb(ProgramTest):
    def audit(self, changes=(), *flags):
        """A change is the path to a field, and its value or None."""
        database = copy.deepcopy(DATABASE)
        for *path, last, new in changes:
            place = database
            for name in path:
                place = place.setdefault(name, {})
            place[last] = new
            if new is None:
                del place[last]
        return document("audit", self.save(database), *flags)

    def test_each_port_is_judged_by_its_own_link(self):
        whole = self.audit()
        self.assertEqual(rows(whole), [("Ethernet0|3,4", "pass"), ("Ethernet4|3,4", "pass")])
        self.assertEqual(value(result(whole, "switch"), "switch_bytes"), 4 * 200000)
        self.assertEqual(warnings(result(whole, "switch")), "")
        whole = self.audit([("CABLE_LENGTH", "LAB", "Ethernet4", "2000m")])
        self.assertEqual([verdict for _, verdict in rows(whole)], ["pass", "fail"])

    def test_old_and_dumped_spellings_give_the_same(self):
        old = {"Ethernet0,Ethernet4|3-4": {"profile": "[BUFFER_PROFILE|lossless]"}}
        dumped = {f"{table}|{key}": {"type": "hash", "value": fields}
                  for table, entries in DATABASE.items() for key, fields in entries.items()}
        expected = self.audit()["results"]
        self.assertEqual(self.audit([("BUFFER_PG", old), ("PORT", "Ethernet0", "speed", 100000)])
                         ["results"], expected)
        for content in (dumped, "# A comment\n" + json.dumps(DATABASE)):
            self.assertEqual(document("audit", self.save(content))["results"], expected)

    def test_what_is_missing_is_never_a_pass(self):
        group = ("BUFFER_PG", "Ethernet4|3-4")
        cable = ("CABLE_LENGTH", "LAB", "Ethernet4")
        self.assert_verdicts(
            ([(*group, None)], [], "inconclusive", "no-profile"),
            ([(*group, "profile", "gone")], [], "inconclusive", "missing-profile"),
            ([(*group, "profile", "NULL")], [], "inconclusive", "dynamic-headroom"),
            ([(*cable, None)], [], "inconclusive", "unknown-link", "--cable"),
            ([(*cable, "0m")], [], "inconclusive", "unknown-link", "--cable"),
            ([("PORT_QOS_MAP", "Ethernet0", "pfc_enable", "0,3")], [], "fail", "nothing-reserved",
             "has no xoff"),
            ([("BUFFER_POOL", "pool", "xoff", "9000")], [], "fail", "too-little-headroom",
             "9,000 B"))
        self.assertEqual(self.audit([("BUFFER_PG", None), ("PORT_QOS_MAP", None)])["verdict"],
                         "inconclusive")

    def test_a_priority_that_its_map_leaves_out_does_not_pass(self):
        def mapped(name, groups):
            return [("PORT_QOS_MAP", "Ethernet4", "tc_to_pg_map", name),
                    ("TC_TO_PRIORITY_GROUP_MAP", "LAB", groups)]

        self.assert_verdicts(
            (mapped("LAB", {"3": "4", "4": "3"}), [], "pass", PASS),
            (mapped("LAB", {"3": "3"}), [], "inconclusive", "missing-map", "priority 4 no"),
            (mapped("LAB", {"3": "3", "4": "9"}), [], "inconclusive", "missing-map"),
            (mapped("LBA", {"3": "3", "4": "4"}), [], "inconclusive", "missing-map", "3,4 no"))

    def test_a_profiles_name_gives_the_cable_only_if_the_file_has_none(self):
        name = "pg_lossless_100000_5m_profile"
        named = [("BUFFER_PROFILE", name, DATABASE["BUFFER_PROFILE"]["lossless"]),
                 ("BUFFER_PG", {"Ethernet0,Ethernet4|3-4": {"profile": name}})]
        self.assert_verdicts(
            ([*named, ("CABLE_LENGTH", None)], [], "pass", PASS, "from the profile's name"),
            ([*named, ("CABLE_LENGTH", None)], ["--cable", "2km"], "fail", "below-cable"),
            ([*named, ("CABLE_LENGTH", "LAB", "Ethernet4", None)], [], "inconclusive",
             "unknown-link"))

    def test_a_port_that_advertises_all_among_its_speeds_may_have_any(self):
        self.assert_verdicts(([("PORT", "Ethernet0", "autoneg", "on"),
                               ("PORT", "Ethernet0", "adv_speeds", "all,25000")], [],
                              "inconclusive", "unknown-speed"))

    def test_a_dynamic_profile_on_a_spectrum_is_what_sonic_works_out(self):
        whole = self.audit([("BUFFER_PG", "Ethernet0|3-4", "profile", "NULL"),
                            ("DEVICE_METADATA", "localhost", "hwsku", "ACS-MSN2700"),
                            ("LOSSLESS_TRAFFIC_PATTERN", "LAB", "small_packet_percentage", "100")])
        self.assertEqual(value(whole["results"][0], "configured_bytes"), 72704)
        self.assertEqual(whole["results"][0]["params"]["cell_bytes"], 96)
        self.assertIn("calculated as SONiC would", whole["results"][0]["reason"])

    def assert_verdicts(self, *rows_of_table):
        """A row ends with the code, and any words that the reason must have."""
        for changes, flags, verdict, code, *words in rows_of_table:
            whole = self.audit(changes, *flags)
            self.assertEqual(whole["verdict"], verdict, (changes, flags, whole["reason"]))
            self.assertIn(code, codes(whole), whole["reason"])
            for each in words:
                self.assertIn(each, whole["reason"])

    def test_a_lossless_group_without_pfc_fails(self):
        off = ("PORT_QOS_MAP", "Ethernet4", None)
        self.assert_verdicts(
            ([off], [], "fail", "pfc-off", "group 3,4"),
            ([("PORT_QOS_MAP", None)], [], "fail", "pfc-off"),
            ([("PORT_QOS_MAP", "Ethernet4", "pfc_enable", "")], [], "fail", "pfc-off"),
            ([("PORT_QOS_MAP", "Ethernet4", "pfc_enable", "3")], [], "fail", "pfc-off",
             "group 4,"),
            ([off, ("PORT", "Ethernet4", "admin_status", "down")], [], "pass", PASS),
            ([off, ("PORT", "Ethernet0", "admin_status", "up")], [], "pass", PASS),
            ([("PORT_QOS_MAP", None), ("PORT", None)], ["--speed", "100G"], "inconclusive",
             "unknown-pfc"))

    def test_a_spectrum_takes_the_headroom_from_the_size_or_a_shared_pool(self):
        spectrum = ["--chip", "spectrum-2"]
        empty = ("BUFFER_PROFILE", "lossless", "size", "0")
        self.assert_verdicts(
            ([empty], spectrum, "fail", "nothing-reserved", "reserves 0 B"),
            ([empty], ["--cell", "144"], "inconclusive", "size-below-xoff", "give --chip"),
            ([("BUFFER_PROFILE", "lossless", "size", "150000")], spectrum, "pass", PASS),
            ([("BUFFER_PROFILE", "lossless", "size", "150000"),
              ("BUFFER_PROFILE", "lossless", "xon", "100000")], spectrum, "fail",
             "nothing-reserved", "50,000 B"),
            ([empty, ("BUFFER_POOL", "pool", "xoff", "800000")], spectrum, "pass", PASS))

    def test_no_chip_passes_with_headroom_in_neither_the_size_nor_a_shared_pool(self):
        for size, xon in [("0", "18432"), ("18432", "18432"), ("1248", "2288"),
                          ("200000", "200000")]:
            profile = [("BUFFER_PROFILE", "lossless", "size", size),
                       ("BUFFER_PROFILE", "lossless", "xon", xon)]
            self.assert_verdicts(
                (profile, [], "inconclusive", "size-below-xoff", "no shared headroom pool"),
                (profile + [("BUFFER_POOL", "pool", "xoff", "800000")], [], "pass", PASS))
        self.assert_verdicts(([("BUFFER_PROFILE", "lossless", "xon", "100000")], [], "pass", PASS))

    def test_a_group_draws_only_on_the_pool_that_its_profile_names(self):
        empty = [("BUFFER_POOL", "pool", "size", "0")]
        missing = [("BUFFER_PROFILE", "lossless", "pool", "gone")]
        second = [("BUFFER_POOL", "second", "size", "300000"),
                  ("BUFFER_PROFILE", "other", {"pool": "second", "size": "200000",
                                               "xoff": "200000"}),
                  ("BUFFER_PG", "Ethernet4|3-4", "profile", "other")]
        self.assert_verdicts(
            (empty, [], "fail", "buffer-too-small", "size is 0"),
            (empty, ["--buffer", "32MB"], "fail", "buffer-too-small", "size is 0"),
            (missing, [], "inconclusive", "missing-pool"),
            (missing, ["--buffer", "32MB"], "inconclusive", "missing-pool"),
            ([("BUFFER_PROFILE", "lossless", "pool", None)], [], "inconclusive", "missing-pool"),
            ([("BUFFER_POOL", "pool", "type", "egress")], [], "inconclusive", "egress-pool"),
            (second, [], "fail", "buffer-too-small", "reserve 400,000 B"))

    def test_pools_are_judged(self):
        shared = [("BUFFER_POOL", "pool", "xoff", "400000")]
        small = [("BUFFER_POOL", "pool", "size", "700000")]
        spectrum = [("BUFFER_PROFILE", "lossless", "size", "200000"),
                    ("DEVICE_METADATA", "localhost", "hwsku", "ACS-MSN3700")]
        self.assert_verdicts(
            (shared, [], "inconclusive", "oversubscribed-pool", "Give --ports"),
            (shared, ["--ports", "1"], "pass", PASS),
            (shared, ["--ports", "2"], "fail", "oversubscribed-pool", "2 ports pausing at once"),
            ([("DEFAULT_LOSSLESS_BUFFER_PARAMETER", "LAB", "over_subscribe_ratio", "2")], [],
             "inconclusive", "oversubscribed-pool", "has 400,000 B"),
            (small, [], "fail", "buffer-too-small", "reserve 800,000 B"),
            (small, ["--buffer", "1MB"], "pass", PASS),
            (small + spectrum, [], "inconclusive", "buffer-too-small", "give --buffer"),
            (spectrum, ["--buffer", "700KB"], "fail", "buffer-too-small", "reserve 800,000 B"))

    def test_a_port_that_negotiates_is_judged_at_its_highest_speed(self):
        on = ("PORT", "Ethernet0", "autoneg", "on")
        fast = ("PORT", "Ethernet0", "adv_speeds", "400000,100000")
        self.assert_verdicts(
            ([on, fast], [], "fail", "small-frames-only", "at 400G"),
            ([fast], [], "pass", PASS),
            ([on], [], "inconclusive", "unknown-speed", "Give --speed"),
            ([on], ["--speed", "100G"], "pass", PASS),
            ([on, ("PORT", "Ethernet0", "adv_speeds", "all")], ["--speed", "400G"], "fail",
             "small-frames-only"))

    def test_what_sonic_does_with_a_profile_counts(self):
        dynamic = ("DEVICE_METADATA", "localhost", "buffer_model", "dynamic")
        zero = [("CABLE_LENGTH", "LAB", "Ethernet4", "0m"),
                ("BUFFER_PG", "Ethernet4|3-4", "profile", "NULL")]
        self.assert_verdicts(
            ([dynamic, *zero], ["--cable", "5m"], "fail", "nothing-reserved",
             "makes no lossless group"),
            ([dynamic, *zero, ("PORT_QOS_MAP", "Ethernet4", None)], [], "pass", PASS),
            ([dynamic, ("BUFFER_PG", "Ethernet4|3-4", None)], [], "fail", "nothing-reserved",
             "adds none"),
            ([("DEVICE_METADATA", "localhost", "buffer_model", "traditional")], [],
             "inconclusive", "profile-replaced", "Call it pg_lossless_100000_40m_profile"))

    def test_the_platform_names_the_chip(self):
        for platform, cell in [("x86_64-8102_64h_o-r0", 384), ("x86_64-arista_7260cx3_64", 208),
                               ("x86_64-arista_7060x6_64pe", 254), ("x86_64-nvidia_sn5600-r0", 192),
                               ("x86_64-nokia_ixr7220_h6_64-r0", 420),
                               ("x86_64-nexthop_4220-r0", 420), ("x86_64-tencent_tcs8400-r0", 318),
                               ("x86_64-ufispace_s9301_32d-r0", 254),
                               ("x86_64-ufispace_s9301_32db-r0", 318),
                               ("x86_64-cel_seastone_2-r0", 256), ("x86_64-cel_seastone-r0", 208)]:
            whole = self.audit([("DEVICE_METADATA", "localhost", {"platform": platform})])
            self.assertEqual(whole["results"][0]["params"]["cell_bytes"], cell, platform)

    def test_a_dump_of_appl_db_is_read_in_each_of_its_forms(self):
        tables = {"PORT_TABLE": {"Ethernet8": {"speed": "100000"}},
                  "BUFFER_PROFILE_TABLE": {"pg_lossless_100000_5m_mtu9100_profile":
                                           {"size": "200000", "xoff": "200000"}},
                  "BUFFER_PG_TABLE": {"Ethernet8:3-4": {
                      "profile": "[BUFFER_PROFILE_TABLE:pg_lossless_100000_5m_mtu9100_profile]"}}}
        flat = {f"{table}:{key}": {"type": "hash", "value": fields}
                for table, entries in tables.items() for key, fields in entries.items()}
        for dump in (tables, flat):
            self.assertEqual(rows(document("audit", self.save(dump), *TRIDENT)),
                             [("Ethernet8|3,4", "pass")])
        self.assertEqual(document("audit", self.save(flat), *TRIDENT, "--cable", "300m")["verdict"],
                         "fail")

    def test_each_chip_of_a_file_is_judged(self):
        good = {name: table for name, table in DATABASE.items() if name != "DEVICE_METADATA"}
        bad = copy.deepcopy(good)
        bad["BUFFER_POOL"]["pool"]["size"] = "1000"
        chips = {"asic0": good, "asic1": bad,
                 "localhost": {"DEVICE_METADATA": DATABASE["DEVICE_METADATA"]}}
        whole = document("audit", self.save(chips))
        self.assertEqual(rows(whole)[1:3], [("asic0 Ethernet4|3,4", "pass"),
                                            ("asic1 Ethernet0|3,4", "pass")])
        self.assertEqual([(each["subject"], each["verdict"]) for each in whole["results"][4:]],
                         [("asic0", "pass"), ("asic1", "fail")])
        bad["PORT"]["Ethernet4"]["mtu"] = "large"
        text = json.dumps(chips, indent=1)
        self.assert_refused(["audit", self.save(text)], ": asic1: PORT|Ethernet4: mtu")

    def test_unsound_settings_are_warned_of(self):
        for change, words in [
                (("WRED_PROFILE", "marks", "green_min_threshold", "4200000"), "ECN would start"),
                (("PFC_WD", "Ethernet0", "detection_time", "3"), "honest drain"),
                (("BUFFER_PROFILE", "lossless", "xoff", "2200000"), "pause is too short")]:
            whole = self.audit([change])
            self.assertIn(words, warnings(result(whole, "switch")))
            self.assertIn("warning", whole["results"][0]["reason"] + whole["results"][1]["reason"])

    def test_a_ports_name_can_not_steer_the_terminal(self):
        path = self.save(json.dumps(DATABASE).replace("Ethernet4", "\\u001b[2J"))
        self.assertIn("\ufffd[2J|3,4", pfcbench("audit", path).stdout)

    def test_a_bad_value_is_refused_by_its_key(self):
        database = copy.deepcopy(DATABASE)
        database["BUFFER_PROFILE"]["lossless"]["xoff"] = "lots"
        self.assert_refused(["audit", self.save(database)], "BUFFER_PROFILE|lossless: xoff")
