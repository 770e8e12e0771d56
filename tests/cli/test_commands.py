import json
import os
import signal
import unittest

from support.program import SWITCH, ProgramTest, document, pfcbench, profile, result, sets


class Run(ProgramTest):
    def test_the_built_in_profile_ends_in_a_headroom_verdict(self):
        done = pfcbench("run")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertRegex(done.stdout, r"^PASS \(MODELLED")
        for part in ("headroom: PASS", "the cable, both ways", "longest safe cable", "calculator"):
            self.assertIn(part, done.stdout)

    def test_exit_statuses(self):
        for status, setting in ((1, "model.headroom=16KiB"), (2, "model.hedroom=1"),
                                (3, "model.faults=live-network"), (4, "model.faults=dead-link"),
                                (4, "model.tester.pauses=none")):
            self.assertEqual(pfcbench("run", SWITCH, *sets(setting)).returncode, status, setting)

    def test_the_document_has_the_published_fields(self):
        done = pfcbench("run", SWITCH, "--json")
        self.assertIn('"kind": "model"', done.stdout.splitlines()[0])
        whole = json.loads(done.stdout)
        self.assertEqual((whole["schema"], whole["verdict"]), (1, "pass"))
        for name, metrics in (
            ("pause-response", "response_ns response_max_ns in_flight_bytes trials"),
            ("headroom", "xoff_frames xoff_bytes xon_bytes headroom_frames headroom_bytes "
                         "required_frames required_bytes max_cable_m"),
        ):
            found = result(whole, name)
            self.assertEqual(found["params"]["frame_size"], 1024)
            self.assertTrue(found["reason"] and found["method"])
            for metric in metrics.split():
                self.assertEqual(set(found["metrics"][metric]), {"value", "low", "high"})

    def test_a_seed_replays(self):
        first, again, other = (document("run", SWITCH, "--seed", seed) for seed in "778")
        self.assertEqual(first, again)
        self.assertNotEqual(first["results"], other["results"])

    def test_out_keeps_earlier_results(self):
        out = os.path.join(self.folder, "new", "deeper")
        first = document("run", SWITCH, "--out", out)
        second = document("run", SWITCH, "--out", out, "--only", "headroom")
        self.assertEqual(sorted(name for name in os.listdir(out) if name.startswith("result")),
                         ["result.1.json", "result.json"])
        for name, expected in (("result.1.json", first), ("result.json", second)):
            with open(os.path.join(out, name)) as file:
                self.assertEqual(json.load(file), expected)

    def test_an_unwritable_folder_is_found_before_the_run(self):
        done = pfcbench("run", "--out", os.path.join(SWITCH, "out"))
        self.assertEqual((done.returncode, done.stdout), (3, ""))

    def test_a_result_file_gives_the_peers_response(self):
        peer = document("run", SWITCH, "--out", self.folder, *sets("model.response=900ns"))
        bound = max(each["metrics"]["response_max_ns"]["high"] for each in peer["results"]
                    if each["name"] == "pause-response")
        path = os.path.join(self.folder, "switch.cfg")
        with open(path, "w") as file:
            file.write('deployment = { peer_response = "result.json"; };')
        terms = result(document("run", path), "headroom")["terms"]
        term = next(term for term in terms if term["name"] == "peer_response")
        self.assertAlmostEqual(term["wire_bytes"], bound * 12.5, delta=1)
        self.assertIn("MODELLED", term["source"])

        done = pfcbench("run", path, *sets("link.speed=25G"))
        self.assertEqual(done.returncode, 2)
        self.assertIn("measured at 100G, and this link is 25G", done.stderr)
        document("run", SWITCH, "--out", self.folder, *sets("model.faults=sometimes-deaf"))
        self.assertIn("no bound on the slowest", pfcbench("run", path).stderr)

    def test_a_test_waits_for_a_watchdog_that_the_one_before_set_off_on_its_priority(self):
        """Only the fill of both priorities at once lasts long enough to set this watchdog off."""
        profile = self.save("""
            link = { speed = "1G"; };
            device = { lossless = [3, 4]; };
            model = { watchdog = { detect = "17ms"; restore = "1s"; action = "forward"; }; };
            tests = ( { test = "headroom-pool"; }, { test = "pause-resume"; priorities = [4]; } );
            """)
        for restore, code in [("1s", "no-limit"), ("10s", "watchdog-not-restored")]:
            whole = document("run", profile, *sets("model.watchdog.restore=" + restore))
            self.assertEqual([each["code"] for each in whole["results"]], ["leak", code])

    def test_a_priority_without_pfc_is_not_put_down_to_a_watchdog(self):
        profile = self.save("""
            link = { speed = "1G"; };
            device = { lossless = [3, 4]; };
            model = { lossless = [3]; };
            tests = ( { test = "headroom-pool"; }, { test = "pause-resume"; priorities = [4]; } );
            """)
        for nic in ("ideal", "connectx-6"):
            whole = document("run", profile, *sets("model.tester.nic=" + nic))
            self.assertEqual(whole["results"][-1]["code"], "never-stops", nic)

    def test_a_hardware_profile_can_be_planned_and_rehearsed(self):
        plan = pfcbench("run", "switch", "--dry-run")
        self.assertEqual(plan.returncode, 0)
        self.assertIn("0000:3b:00.0", plan.stdout)
        rehearsal = document("run", profile("veth-switch"), "--model")
        self.assertEqual((rehearsal["bench"]["kind"], rehearsal["verdict"]), ("model", "pass"))

    def test_a_title_stays_text(self):
        title = b'name=a"\x1b[2J\xff'
        self.assertIn('a"\ufffd[2J\ufffd', pfcbench("run", SWITCH, "--set", title).stdout)
        self.assertEqual(document("run", SWITCH, "--set", title)["name"], 'a"\x1b[2J\ufffd')

    def test_a_terminal_shows_progress_and_a_signal_keeps_the_results(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            endless = sets("tests.pause-response.trials=100000000")
            process, whole = self.interrupt_on_terminal(["run", SWITCH, *endless],
                                                        b"timing the response", stop)
            self.assertEqual((process.returncode, whole["interrupted"]), (4, True))
            self.assertGreater(result(whole, "pause-response")["metrics"]["trials"]["value"], 0)


class Usage(unittest.TestCase):
    def test_mistakes_get_a_hint(self):
        for arguments, hint in ((["rnu"], '"run"?'), (["run", "--jsn"], '"--json"?'),
                                (["run", "--out"], "--out DIR"), (["compare", "a"], "OLD NEW"),
                                (["run", "model", "a=b"], "--set before each KEY=VALUE"),
                                (["run", "--json=yes"], "--json takes no value"),
                                (["run", "--", "switch.cfg"], "before the --"),
                                (["run", "missing.cfg"], "list profiles"),
                                (["run", "--only", "hedroom"], '"headroom"?'),
                                (["run", "--force", "c"], "no port"),
                                (["run", profile("null-speed")], "need two"),
                                (["respond", "model"], "needs real ports"),
                                (["run", "soft-roce-mac", "--model"], "only emulate"),
                                (["emulate", SWITCH], "two or more"), (["list", "key"], '"keys"?')):
            done = pfcbench(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""), arguments)
            self.assertIn(hint, done.stderr)

    def test_lists_and_help(self):
        for arguments, part in ((["list", "tests"], "lossless"), (["list", "faults"], "dead-link"),
                                (["list", "keys"], "tests.headroom.frame_sizes"),
                                (["list", "profiles"], "veth-tester"), (["--help"], "emulate"),
                                (["analyze", "--help"], "tests.cyclic.watchdog_factor"),
                                (["run", "--help"], "--dry-run")):
            self.assertIn(part, pfcbench(*arguments).stdout)


class VirtualDevices(unittest.TestCase):
    """The DPDK path with no root and no hugepages."""

    def test_ports_that_lead_nowhere_are_named(self):
        ports = sets("ports.a.device=net_null0,no-rx=1", "ports.b.device=net_null1,no-rx=1",
                     "listen=0")
        whole = document("run", SWITCH, *ports)
        self.assertEqual((whole["bench"]["kind"], whole["verdict"]), ("dpdk", "inconclusive"))
        self.assertIn("No frame sent from port a reaches port b", whole["reason"])

    def test_a_port_looped_to_itself_is_named(self):
        ports = sets("ports.a.device=net_ring0", "ports.b.device=net_ring1", "listen=0")
        self.assertIn("come back on port a", document("run", SWITCH, *ports)["reason"])

    def test_a_device_that_does_not_exist_cannot_run(self):
        for device, cure in (("net_nonesuch0", "each port's device"), ("nonesuch", "ip link")):
            done = pfcbench("run", *sets("ports.a.device=net_null0", "ports.b.device=" + device))
            self.assertEqual(done.returncode, 3)
            self.assertIn(cure, done.stderr)
