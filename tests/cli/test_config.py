"""pfcbench config."""
import json
import os
import random
import re
import shutil
import subprocess

from support.program import SWITCH, ProgramTest, document, pfcbench, sets, value, warnings

VENDORS = ["arista", "cisco", "nvue", "mlnx", "sonic", "dcb"]
DCB = shutil.which("dcb", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
PROFILE = """
link = { speed = "100G"; mtu = 4200; };
ports = ( { name = "a"; device = "net_null0"; }, { name = "b"; device = "net_null1"; } );
traffic = { dscp = 26; };
deployment = { cable = "40m"; peer_response = "1.5us"; max_frame = 4222; };
device = {
    cell = "trident-3"; lossless = [3, 4]; dscp = ["32:4", "48:6"]; interfaces = ["nonesuch0"];
    xoff = "300KiB"; xon = "280KiB"; headroom = "200KiB";
    watchdog = "300ms"; watchdog_restore = "400ms";
    ecn = { kmin = "100KiB"; kmax = "250KiB"; pmax = "20%"; };
    ets = ["3:50%", "4:30%", "0:20%", "6:strict"];
};
tests = ( { test = "headroom"; } );
"""
# The limits in SONiC's YANG models.
RANGES = {"detection_time": (100, 5000), "restoration_time": (100, 60000),
          "POLL_INTERVAL": (100, 1000), "dynamic_th": (-8, 7), "weight": (1, 100),
          "green_drop_probability": (0, 100), "mtu": (68, 9216), "speed": (1, 1600000),
          "xoff": (0, 2 ** 64), "xon": (0, 2 ** 64), "size": (0, 2 ** 64)}
PATTERNS = {"pfc_enable": r"[0-7](,[0-7])*", "action": "drop|forward|alert"}


def commands(text):
    return [line.strip() for line in text.splitlines() if not line.startswith(("#", "!"))]


class Config(ProgramTest):
    def config(self, vendor, *settings):
        done = pfcbench("config", vendor, self.write("lab.cfg", PROFILE), *sets(*settings))
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_the_headroom_is_sized_for_the_share_of_small_frames(self):
        path = self.write("lab.cfg", PROFILE)
        half = ("device.headroom=default", "deployment.small_packets=50%")
        needed = document("calc", "headroom", "--speed=100G", "--cable=40m", "--response=1.5us",
                          "--mtu=4200", "--chip=trident-3", "--small-packets=50%")["results"][0]
        found = document("config", "cisco", path, *sets(*half))["results"][0]
        # 44,818 B arrive; 64 B and 1,025 B take 1,536 B of cells and 1,129 B of wire.
        self.assertEqual([value(each, "headroom_bytes") for each in (needed, found)], [61184] * 2)
        self.assertIn("50% small frames", found["reason"])
        done = self.config("sonic", *half)
        self.assertIn("--small-packets 50%", " ".join(done.stderr.replace("#", "").split()))
        self.assertEqual([pfcbench("audit", self.save(done.stdout), "--cell=256", *flags).returncode
                          for flags in ([], ["--small-packets=50%"])], [1, 0])

    def test_each_vendor_gets_the_values_in_its_own_units(self):
        for vendor, lines in {
                "arista": ["qos map dscp 26 to traffic-class 3",
                           "priority-flow-control priority 4 no-drop", "bandwidth percent 30",
                           "priority-flow-control pause watchdog default timeout 0.30",
                           "random-detect ecn minimum-threshold 100 kbytes maximum-threshold 250 "
                           "kbytes max-mark-probability 20"],
                "cisco": ["match dscp 32", "bandwidth remaining percent 50",
                          "pause buffer-size 512000 pause-threshold 307200 resume-threshold 286720 "
                          "pfc-cos 3", "priority-flow-control watch-dog shutdown-multiplier 3"],
                "nvue": ["nv set qos pfc default-global switch-priority 3,4",
                         "nv set qos pfc default-global cable-length 40",
                         "nv set qos pfc-watchdog robustness 3",
                         "nv set qos congestion-control default-global traffic-class 4 "
                         "min-threshold 102400"],
                "mlnx": ["mlnx_qos -i nonesuch0 --pfc 0,0,0,1,1,0,0,0",
                         "mlnx_qos -i nonesuch0 --dscp2prio set,26,3",
                         "mlnx_qos -i nonesuch0 --dscp2prio set,48,6"]}.items():
            written = commands(self.config(vendor).stdout)
            for line in lines:
                self.assertIn(line, written)
            stored = document("config", vendor, self.save(PROFILE))["configuration"]
            self.assertEqual(commands(stored), written)

    def test_each_says_that_it_was_not_run_and_keeps_a_name_in_its_comment(self):
        name = "x\nreload\r\x1b[2J? $(reload) " + "reload " * 40 + "\\"
        for vendor in VENDORS:
            done = self.config(vendor, f"name={name}")
            self.assertIn("has not been run on that device", (done.stderr + done.stdout)[:120])
            self.assertEqual(commands(done.stdout), commands(self.config(vendor).stdout))
            self.assertNotRegex(done.stderr + done.stdout, r"[\x1b?\\]")

    def test_what_is_out_of_a_vendors_range_is_warned_of(self):
        for vendor, setting, words, line in [
                ("cisco", "device.watchdog=5s", "range is 1 to 10", "shutdown-multiplier 10\n"),
                ("cisco", "device.ets=0:strict,3:9%", "not made strict", "remaining percent 100"),
                ("nvue", "device.ets=3:50%,4:50%", "share: 0,1,2,5,6,7", "4 bw-percent 47"),
                ("dcb", "deployment.cable=66m", "holds only 65535", "3:on 4:on\n"),
                ("sonic", "device.watchdog=20ms", "range is 100 to 5000", 'tion_time": "100"'),
                ("arista", "device.ecn.pmax=0%", "range is 1 to 100", "probability 1\n")]:
            done = self.config(vendor, setting)
            self.assertIn(words, (done.stdout + done.stderr).replace("\n#", "").replace("\n!", ""))
            self.assertIn(line, done.stdout)

    def test_a_nexus_port_gets_the_jumbo_mtu_of_its_policy(self):
        self.assertIn("  mtu 9216\n  priority-flow-control mode on",
                      self.config("cisco", "link.mtu=4200").stdout)

    def test_nvue_sets_all_eight_classes_within_the_whole(self):
        for ets in "0:50%,3:50%", "0:1%,1:1%,3:98%,7:strict":
            written = commands(self.config("nvue", "device.ets=" + ets).stdout)
            shares = [int(line.split()[-1]) for line in written if "bw-percent" in line]
            self.assertEqual(len(shares), 8 - ets.count("strict"))
            self.assertTrue(min(shares) >= 1 and sum(shares) <= 100, shares)

    def test_what_would_be_too_small_is_not_written(self):
        for vendor, settings, words in [
                ("cisco", ["device.xoff=300MB"], "no pause buffer over"),
                ("nvue", ["deployment.cable=200km"], "at most 100000"),
                ("mlnx", ["deployment.cable=200km"], "for the cable length"),
                ("mlnx", ["deployment.cable=1000m"], "at most 999 for the cable length"),
                ("sonic", ["deployment.max_frame=12000"], "at most 9216 for the MTU"),
                ("arista", ["deployment.ports=32", "device.buffer=12MB"], "device.buffer is")]:
            done = pfcbench("config", vendor, self.save(PROFILE), *sets(*settings))
            self.assertEqual((done.returncode, done.stdout), (1, ""), vendor)
            self.assertIn(words, " ".join(done.stderr.split()))

    def test_mlx5_is_told_of_a_cable_that_makes_it_keep_enough(self):
        metres = commands(self.config("mlnx").stdout)[-1].split("--cable_len ")[1]
        kept = document("calc", "mlx5", "--speed=100G", f"--cable={metres}m", "--mtu=4200")
        self.assertTrue(0 <= value(kept["results"][0], "headroom_bytes") - 200 * 1024 < 300)

    def test_nothing_is_written_that_nobody_gave(self):
        bare = ("deployment.cable=default", "deployment.max_frame=default", "device.dscp=3:3,4:4",
                "traffic.dscp=default")
        for vendor in VENDORS:
            written = " ".join(commands(self.config(vendor, *bare).stdout))
            self.assertNotRegex(written, r"(?i)mtu|delay|dscp\D{1,12}(0|26|32|48|56)\b")
            self.assertEqual("cable" in written.lower(), vendor == "mlnx")
        tables = json.loads(self.config("sonic", *bare).stdout)
        self.assertEqual(tables["DSCP_TO_TC_MAP"], {"PFCBENCH_UNTESTED": {"3": "3", "4": "4"}})
        self.assertIn("priority 4 no DSCP", self.config("arista", "device.dscp=26:3").stdout)

    def bare(self, vendor, *settings, status=0):
        path = self.save('link = { speed = "100G"; }; device = { lossless = [3, 4]; };')
        done = pfcbench("config", vendor, path, *sets(*settings))
        self.assertEqual(done.returncode, status, (vendor, settings, done.stderr))
        return done

    def test_with_no_dscp_given_the_devices_map_is_left_alone(self):
        for vendor in VENDORS:
            done = self.bare(vendor)
            self.assertNotRegex(" ".join(commands(done.stdout)),
                                r"(?i)dscp\D{1,12}26|dscp[ -]\d|dscp2|dscp-|dscp_to|CLASSIFY")
            self.assertIn("priority 3,4 no DSCP", done.stdout + done.stderr)

    def test_a_map_that_is_replaced_whole_needs_a_dscp_for_each_lossless_priority(self):
        for vendor in ("cisco", "sonic"):
            self.assertIn("device.dscp: lossless priority 3",
                          self.bare(vendor, "device.dscp=26:4", status=2).stderr)
            self.bare(vendor, "device.dscp=26:4", "traffic.vlan=5")
        self.assertEqual([line for line in commands(self.bare("dcb", "device.dscp=26:4").stdout)
                          if "dscp" in line], ["dcb app add dev eth0 dscp-prio 26:4"])

    def test_only_declared_priorities_become_lossless(self):
        for settings, lossless in [(["device.lossless=4"], "4"), (["device.lossless=default"], "3"),
                                   (["device.lossless=4", "traffic.priority=3"], "3,4"),
                                   (["device.lossless=4", "tests.headroom.priorities=5"], "4,5")]:
            tables = json.loads(self.bare("sonic", *settings).stdout)
            self.assertEqual(tables["PORT_QOS_MAP"]["Ethernet0"]["pfc_enable"], lossless)
        self.assertIn("Give traffic.priority",
                      self.bare("dcb", "device.lossless=4", "traffic.dscp=26", status=2).stderr)

    def test_mlx5_is_not_left_with_too_little_when_no_cable_is_given(self):
        path = self.write("nic.cfg", 'link = { speed = "100G"; };')
        found = document("config", "mlnx", path)
        metres = commands(found["configuration"])[-1].split("--cable_len ")[1]
        kept = document("calc", "mlx5", "--speed=100G", f"--cable={metres}m", "--mtu=9216")
        self.assertGreaterEqual(value(kept["results"][0], "headroom_bytes"),
                                value(found["results"][0], "headroom_bytes"))
        self.assertNotIn("--cable_len", self.bare("mlnx", "link.speed=1G", "device.cell=1").stdout)
        self.bare("mlnx", "device.headroom=1MB", status=1)

    def test_nvue_is_not_left_with_a_shorter_cable_than_the_labs(self):
        self.assertIn("cable-length 300\n", self.bare("nvue", "link.cable=300m").stdout)

    def test_a_cell_of_cyclic_devices_gets_no_roce_settings(self):
        for name in ("profinet-rt", "ethercat"):
            self.assert_refused(["config", "cisco", name], "only the settings of RoCE")

    def test_unsound_designs_are_warned_of(self):
        def found(*settings):
            return document("config", "arista", self.save(PROFILE), *sets(*settings))["results"][0]
        self.assertEqual(warnings(found()), "")
        for settings, words in [(["device.xoff=90KiB", "device.xon=80KiB"], "ECN would start"),
                                (["device.watchdog=1ms", "device.xoff=2MB"], "honest drain"),
                                (["deployment.cable=20km"], "pause is too short"),
                                (["deployment.headroom_pool=1KB"], "409,600 B are used instead"),
                                (["device.headroom=10KB"], "too little")]:
            self.assertIn(words, warnings(found(*settings)))
        least = found("device.headroom=10KB")
        self.assertEqual(value(least, "headroom_bytes"), value(least, "required_bytes"))

    def test_a_result_raises_the_headroom_but_lowers_it_only_for_its_own_kind_of_peer(self):
        def headroom(*more):
            found = document("config", "cisco", self.save(PROFILE), *more)["results"][0]
            return value(found, "required_bytes")
        own = sets("deployment.peer_response=measured")
        self.assert_refused(["config", "cisco", self.save(PROFILE), *own], "--from")
        fast = self.modelled_result("model.response=0.3us")
        self.assertEqual(headroom("--from", fast), headroom())
        self.assertLess(headroom("--from", fast, *own), headroom())
        slow = self.modelled_result("model.response=5us")
        self.assertGreater(headroom("--from", slow), headroom())
        self.assertIn("MODELLED", pfcbench("config", "dcb", SWITCH, "--from", slow).stdout[:40])
        tables = pfcbench("config", "sonic", SWITCH, "--from", slow).stdout
        self.assertIn("MODELLED", tables)

    def written_headroom(self, vendor, text):
        """In the vendor's own commands, or else in the comment that stands for them."""
        if vendor == "sonic":
            return int(next(iter(json.loads(text)["BUFFER_PROFILE"].values()))["xoff"])
        if vendor == "cisco":
            size, xoff = re.search(r"buffer-size (\d+) pause-threshold (\d+)", text).groups()
            return int(size) - int(xoff)
        words = re.sub(r"\n[#!]", "", text)
        if vendor == "dcb":
            return int(re.search(r"buffer-size 1:(\d+)", text)[1]) - \
                int(re.search(r"XOFF at (\d+)", words)[1])
        if vendor == "mlnx":
            cable = re.search(r"--cable_len (\d+)", text)[1]
            mtu = re.search(r"MTU of up to (\d+)", words)[1]
            kept = document("calc", "mlx5", "--speed=100G", f"--cable={cable}m", f"--mtu={mtu}")
            return int(value(kept["results"][0], "headroom_bytes"))
        return int(re.search(r"(\d+) B of headroom above", words)[1])

    def test_the_advice_of_a_failure_gives_a_headroom_that_passes(self):
        for profile, test, *settings in [("switch-100g-smoke", "headroom"), (SWITCH, "headroom"),
                                         (SWITCH, "lossless", "deployment.cable=150m")]:
            run = ("run", profile, "--model", "--only", test, *sets(*settings))
            failed = document(*run, *sets("model.headroom=32KiB"))
            self.assertIn("`pfcbench config`", failed["reason"])
            asked = max(int(figure.replace(",", "")) for figure in
                        re.findall(r"to at least ([\d,]+) B", json.dumps(failed)))
            path, written = self.write("result.json", failed), set()
            for vendor in VENDORS:
                found = document("config", vendor, profile, "--from", path)
                headroom = self.written_headroom(vendor, found["configuration"])
                self.assertGreaterEqual(headroom, asked, vendor)
                self.assertRegex(json.dumps(found["results"]), "most that the run asked for|"
                                 f"more than the {asked:,} B that the run asked for, because")
                self.assertNotIn("too little", json.dumps(found["results"]))
                written.add(headroom)
            for headroom in written:
                again = document(*run, *sets(f"model.headroom={headroom}"))
                self.assertEqual(again["verdict"], "pass", (profile, headroom, again["reason"]))

    def test_a_headroom_above_the_runs_has_its_reason(self):
        path = self.modelled_result(only="headroom")
        for setting, reason in [("deployment.cable=1km", "allows more for the cable"),
                                ("device.cell=420", "larger cells"),
                                ("device.headroom=1MB", "device.headroom is larger")]:
            found = document("config", "cisco", SWITCH, "--from", path,
                             *sets("deployment.min_frame=64", setting))
            self.assertIn(reason, json.dumps(found["results"]))

    def assert_within_yang(self, tables):
        for entries in tables.values():
            for field, text in (item for fields in entries.values() for item in fields.items()):
                self.assertRegex(text, f"^({PATTERNS.get(field, '.+')})$")
                if field in RANGES:
                    self.assertTrue(RANGES[field][0] <= int(text) <= RANGES[field][1], field)
        watchdog, marks = tables["PFC_WD"], tables["WRED_PROFILE"]["PFCBENCH_UNTESTED"]
        for time in ("detection_time", "restoration_time"):
            self.assertLessEqual(int(watchdog["GLOBAL"]["POLL_INTERVAL"]),
                                 int(watchdog["nonesuch0"][time]))
        self.assertLessEqual(int(marks["green_min_threshold"]), int(marks["green_max_threshold"]))
        self.assertRegex(tables["CABLE_LENGTH"]["AZURE"]["nonesuch0"], r"^\d+m$")

    def test_sonics_tables_are_within_its_ranges_and_pass_our_audit(self):
        choose = random.Random(1).choice
        for _ in range(25):
            settings = [f"{key}={choose(values.split())}" for key, values in {
                "link.speed": "10M 2.5G 25G 400G 1.6T", "link.mtu": "1500 9000",
                "deployment.max_frame": "default 9238",
                "deployment.cable": "0m 2.5m 300m 80km", "deployment.min_frame": "64 1024",
                "deployment.peer_response": "standard 0.2us 9us", "device.headroom": "default",
                "deployment.local_delay": "default 100ns", "device.cell": "default 1 96 420",
                "deployment.lossless_frame": "default 1100", "device.lossless": "3 0,3,4,7",
                "deployment.headroom_pool": "default 1KB 9MB", "traffic.vlan": "default 5",
                "device.watchdog": "1ms 150ms 60s", "device.watchdog_poll": "default 1ms 9s",
                "device.ets": "default 3:0.1%,0:7%", "device.dscp": "1:0,32:4,56:7"}.items()]
            tables = json.loads(self.config("sonic", *settings).stdout)
            self.assert_within_yang(tables)
            self.assertEqual(document("audit", self.save(tables), "--chip=trident-3")
                             ["results"][0]["verdict"], "pass", settings)

    def test_sonics_xoff_is_the_least_that_audit_passes_unless_the_profile_insists(self):
        def tables(*settings):
            done = pfcbench("config", "sonic", SWITCH, *sets(*settings))
            whole = json.loads(done.stdout)
            return whole, whole["BUFFER_PROFILE"]["pg_lossless_100000_50m_profile"], done.stderr
        whole, profile, comments = tables()
        found = document("audit", self.save(whole), "--cell=256", "--mtu=9216")["results"][0]
        self.assertEqual(int(profile["xoff"]), value(found, "required_bytes"))
        self.assertGreater(int(tables("deployment.peer_response=3us")[1]["xoff"]),
                           int(profile["xoff"]))
        self.assertIn("device.headroom=48672B", comments)

        whole, profile, comments = tables("device.headroom=48672B")
        self.assertEqual(profile["xoff"], "48672")
        self.assertIn("Warning: device.headroom is enough only", comments)
        self.assertEqual(document("audit", self.save(whole))["verdict"], "fail")
        self.assertEqual(document("audit", self.save(whole), "--cell=208", "--min-frame=1024",
                                  "--response=1.5us")["verdict"], "pass")

    def run_dcb(self, line):
        return subprocess.run([DCB, *line.split()[1:]], capture_output=True, text=True,
                              env={"LD_PRELOAD": os.environ["FAKE_DCB_DEVICE"]})

    def test_iproute2_parses_the_dcb_lines_into_what_was_meant(self):
        if not DCB:
            self.skipTest("iproute2's dcb is not installed")
        self.assertIn("0..7", self.run_dcb("dcb pfc set dev nonesuch0 prio-pfc 9:on").stderr)
        asked = []
        for line in commands(self.config("dcb").stdout):
            done = self.run_dcb(line)
            self.assertEqual((done.returncode, done.stderr), (0, ""), line)
            asked += done.stdout.splitlines()
        self.assertEqual(asked, [
            "dscp 26 priority 3", "dscp 32 priority 4", "dscp 48 priority 6",
            "shares 20 0 0 50 30 0 0 0", "algorithms 2 2 2 2 2 2 0 2", "pfc 0x18 delay 40000",
            "buffers 0 0 0 1 2 0 0 0", "size 512000"])
        for setting in ["device.lossless=0,1,2,3,4,5,6,7", "device.ets=3:1%,4:1%,5:1%",
                        "device.ets=0:strict,3:strict,4:strict", "deployment.cable=1000km"]:
            for line in commands(self.config("dcb", setting).stdout):
                self.assertEqual(self.run_dcb(line).returncode, 0, line)

    def test_bad_input_is_refused(self):
        self.assert_refused(["config", "juniper", SWITCH], "arista", "as in")
        self.assert_refused(["config", "sonic"], "VENDOR PROFILE", "Example")
        for setting, words in [("device.interfaces=eth0;reboot", "no interface name"),
                               ("device.interfaces=-x", "no interface name"),
                               ("device.xon=1MB", "above device.xoff"),
                               ("device.ecn.kmin=1MB", "above device.ecn.kmax"),
                               ("device.ets=3:60%,4:60%", "add up to 120%"),
                               ("device.cell=nonesuch", "no known chip")]:
            self.assert_refused(["config", "dcb", self.save(PROFILE), *sets(setting)], words)
