"""A whole switch in one run: deployment.links, on the model."""
import json
import re
import subprocess

from support.program import ProgramTest, document, result, sets, value

CELL = 208
# Frames of 1,024 B take five cells. Over 100G, 5 m need about 40 kB and 300 m about 75 kB.
LEAF = """
name = "leaf";
link = { speed = "100G"; cable = "3m"; };
device = { lossless = [ 3, 4 ]; cell = 208; };
deployment = {
    peer_response = "1.5us"; min_frame = 1024; headroom_pool = 400000;
    links = (
        { name = "servers"; interfaces = [ "Ethernet{0..20..4}" ]; mtu = 1500; cable = "5m";
          headroom = 52000; buffer_profile = "short"; },
        { name = "spines"; interfaces = [ "Ethernet24", "Ethernet28" ]; mtu = 1500;
          cable = "300m"; headroom = 62400; buffer_profile = "long"; }
    );
};
tests = ( { test = "headroom"; frame_sizes = [ 1024 ]; } );
"""


def of_link(name, *assignments):
    return [f"deployment.links.{name}.{assignment}" for assignment in assignments]


MENDED = of_link("spines", "headroom=104000")


def cells(whole):
    """The deciding headroom result of each kind of link and priority."""
    return {(each["link"], each["params"]["priority"]): each
            for each in whole["results"] if each.get("decisive")}


def verdicts(whole):
    return {place: each["verdict"] for place, each in cells(whole).items()}


def ports(whole):
    return sorted({each["device_port"] for each in whole["results"] if "device_port" in each})


class LinksTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.leaf = self.write("leaf.cfg", LEAF)

    def run_leaf(self, *settings):
        return document("run", self.leaf, *sets(*settings))

    def refuse(self, settings, *parts):
        self.assert_refused(["run", self.leaf, *sets(*settings)], *parts)


class Verdicts(LinksTest):
    def test_each_kind_is_judged_on_its_own_buffer(self):
        whole = self.run_leaf()
        self.assertEqual(verdicts(whole), {("servers", 3): "pass", ("servers", 4): "pass",
                                           ("spines", 3): "fail", ("spines", 4): "fail"})
        for (link, _), each in cells(whole).items():
            configured = {"servers": 52000, "spines": 62400}[link]
            self.assertEqual(value(each, "configured_headroom_bytes"), configured)
            self.assertAlmostEqual(value(each, "measured_headroom_bytes"), configured,
                                   delta=10 * CELL)
        self.assertEqual(ports(whole), ["Ethernet0", "Ethernet24"])
        self.assertIn("Of 8 ports, 2 were measured, and stand for 6 more", whole["reason"])
        needed = value(cells(whole)["spines", 3], "required_buffer_bytes")
        self.assertEqual(self.run_leaf(*of_link("spines", f"headroom={needed}"))["verdict"], "pass")

    def test_a_priority_has_its_own_headroom_and_a_kind_its_own_priorities(self):
        whole = self.run_leaf(*of_link("spines", "lossless=2,6", "headroom=2:104000,6:62400"))
        self.assertEqual(verdicts(whole), {("servers", 3): "pass", ("servers", 4): "pass",
                                           ("spines", 2): "pass", ("spines", 6): "fail"})

    def test_a_kind_has_its_own_speed_and_peer(self):
        whole = self.run_leaf(*of_link("spines", "speed=25G"),
                              *of_link("servers", "peer_response=9us"))
        self.assertEqual(cells(whole)["spines", 3]["params"]["speed_bps"], 25e9)
        self.assertEqual((verdicts(whole)["servers", 3], verdicts(whole)["spines", 3]),
                         ("fail", "pass"))

    def test_no_port_uses_more_than_the_pool(self):
        whole = self.run_leaf(*MENDED, "deployment.headroom_pool=60000")
        self.assertEqual(cells(whole)["spines", 3]["code"], "short-headroom")

    def test_a_mended_switch_passes_with_the_old_profile(self):
        whole = self.run_leaf("model.headroom=104000")
        self.assertEqual(whole["verdict"], "pass")
        self.assertIn("more than the 62,400 B", cells(whole)["spines", 3]["reason"])

    def test_a_cable_in_a_port_of_another_kind_is_no_pass(self):
        whole = self.run_leaf("model.headroom=104000", *of_link("servers", "headroom=104000"))
        self.assertEqual(verdicts(whole)["servers", 3], "pass")
        self.assertEqual(cells(whole)["spines", 3]["code"], "other-kind")
        self.assertEqual(whole["verdict"], "inconclusive")

    def test_a_port_with_the_headroom_of_another_kind_says_nothing_of_its_own(self):
        # With the first, the servers would pass unseen. With the second, the spines would fail.
        for headroom, wrong, right in ((104000, "servers", "spines"), (52000, "spines", "servers")):
            whole = self.run_leaf(*MENDED, f"model.headroom={headroom}")
            self.assertEqual(cells(whole)[wrong, 3]["code"], "other-kind")
            self.assertEqual((verdicts(whole)[right, 3], whole["verdict"]),
                             ("pass", "inconclusive"))

    def test_a_priority_that_never_pauses_fails_in_its_own_row(self):
        done = self.call("run", self.leaf, *sets(*MENDED, "model.lossless=3"), status=1)
        self.assertRegex(done.stdout, r"priority 3 +52,000 .* PASS\n +priority 4 +52,000 .* FAIL")

    def test_a_pass_says_which_headroom_it_left_out(self):
        whole = self.run_leaf(*MENDED, "tests.headroom.priorities=3")
        self.assertTrue(whole["reason"].endswith(
            "No headroom was measured for servers, priority 4; spines, priority 4."))
        self.assertRegex(self.call("run", self.leaf, "--only", "pause-response", *sets(
            "tests.pause-response.trials=100")).stdout,
            r"priority 3 +62,400 .* PASS, headroom not measured\n")

    def test_a_rehearsal_does_not_pass_on_the_cells_of_a_stock_chip(self):
        rehearsal = ["run", self.leaf, "--model", *sets(
            "ports.a.device=a0", "ports.b.device=b0", "device.lossless=3", "model.xoff=200KiB",
            "model.xon=180KiB", "model.tester.nic=ideal", *of_link("spines", "headroom=150000"),
            *of_link("servers", "headroom=100000"))]
        self.assertEqual(document(*rehearsal)["verdict"], "pass")
        whole = document(*rehearsal, *sets("device.cell=default"))
        self.assertEqual({each["code"] for each in cells(whole).values()}, {"unknown-cell"})

    def test_a_kind_that_is_faster_than_the_tester_is_never_green(self):
        faster = sets(*of_link("spines", "speed=400G", "headroom=900000"),
                      "deployment.headroom_pool=8MB")
        done = self.call("run", self.leaf, "--out", "out", *faster, status=4)
        self.assertRegex(done.stdout, r"priority 3 +900,000 +- .* NOT MEASURED; calculated: pass")
        self.assertEqual(result(self.stored("out"), "port-by-port")["code"], "faster-than-tester")

    def test_an_imported_kind_is_not_given_a_stock_buffer(self):
        whole = self.run_leaf("device.config_db=leaf.json", *of_link("spines", "headroom=default"))
        self.assertEqual(whole["verdict"], "inconclusive")
        self.assertEqual(result(whole, "port-by-port")["code"], "unknown-headroom")

    def test_the_ports_to_visit(self):
        self.assertEqual(ports(self.run_leaf("device.ports=Ethernet8,Ethernet12")),
                         ["Ethernet12", "Ethernet24", "Ethernet8"])
        whole = self.run_leaf("device.ports=all", "device.lossless=3")
        self.assertEqual(len(ports(whole)), 8)
        self.assertTrue(whole["reason"].endswith("Of 8 ports, 8 were measured."))

    def test_a_faster_tester_finishes_the_run(self):
        run = ["run", self.leaf, "--out", "out",
               *sets(*MENDED, *of_link("servers", "speed=25G"), *of_link("spines", "speed=100G"))]
        self.call(*run, *sets("link.speed=25G"), status=4)
        self.call(*run, "--resume")
        self.assertEqual([each["name"] for each in self.stored("out")["results"]].count("pool"), 1)
        for changed in ("cable=40m", "headroom=52208", "speed=10G", "buffer_profile=other"):
            done = self.call(*run, "--resume", *sets(*of_link("servers", changed)), status=2)
            self.assertIn("another plan", done.stderr)

    def test_no_port_stands_for_one_that_has_failed(self):
        run = ["run", self.leaf, "--out", "out", *sets(*MENDED, "device.lossless=3")]
        self.call(*run, *sets("device.ports=Ethernet8"))
        stored = self.stored("out")
        stored["results"][0].update(verdict="fail", code="short-headroom")
        self.write("out/result.json", json.dumps(stored))
        self.call(*run, "--resume", status=1)
        self.assertEqual(ports(self.stored("out")), ["Ethernet0", "Ethernet24", "Ethernet8"])

    def test_a_kind_that_failed_and_was_cut_short_is_finished_and_still_fails(self):
        run = ["run", self.leaf, "--out", "out"]
        self.call(*run, status=1)
        whole = self.stored("out")
        for cut, codes in (("spines", {"short-headroom"}), ("servers", {"burst-loss", "halted"})):
            stored = json.loads(json.dumps(whole))
            cells(stored)[cut, 3].update(verdict="fail", code="burst-loss")
            cells(stored)[cut, 4].update(verdict="inconclusive", code="halted")
            self.write("out/result.json", json.dumps(stored))
            self.call(*run, "--resume", status=1)
            self.assertEqual({cells(self.stored("out"))[cut, each]["code"] for each in (3, 4)},
                             codes)

    def test_a_slower_tester_does_not_take_up_what_a_faster_left_open(self):
        run = ["run", self.leaf, "--out", "out",
               *sets(*MENDED, *of_link("servers", "speed=25G"), *of_link("spines", "speed=100G"))]
        self.call(*run)
        stored = self.stored("out")
        stored["results"][-2].update(verdict="inconclusive", code="link-flap")
        self.write("out/result.json", json.dumps(stored))
        self.call(*run, "--resume", *sets("link.speed=25G"), status=4)


class Pool(LinksTest):
    def test_the_ports_that_can_pause_at_once_are_counted_neediest_first(self):
        whole = self.run_leaf(*MENDED)
        short, long = (2 * max(value(each, "pool_share_bytes") for each in whole["results"]
                               if each.get("link") == link) for link in ("servers", "spines"))
        pool = result(whole, "pool")
        fitting = value(pool, "max_pausing_ports")
        self.assertEqual(fitting, 2 + (400000 - 2 * long) // short)
        self.assertEqual((whole["verdict"], pool["judged"]), ("pass", False))
        self.assertEqual(self.run_leaf(*MENDED, f"deployment.ports={fitting}")["verdict"], "pass")
        crowded = self.run_leaf(*MENDED, f"deployment.ports={fitting + 1}")
        self.assertEqual(result(crowded, "pool")["code"], "short-pool")

    def test_headrooms_that_are_enough_must_also_fit(self):
        reserved = 2 * (6 * 52000 + 2 * 104000)
        for buffer, verdict in ((reserved, "pass"), (reserved - 1, "fail")):
            whole = self.run_leaf(*MENDED, "deployment.headroom_pool=default",
                                  f"device.buffer={buffer}")
            self.assertEqual(whole["verdict"], verdict)
        self.assertEqual(result(self.run_leaf(*MENDED, "device.buffer=399999"), "pool")["code"],
                         "buffer-too-small")

    def test_a_buffer_that_may_not_hold_the_worst_case_is_no_pass(self):
        unstated = ["deployment.headroom_pool=default", "model.headroom=104000",
                    *of_link("servers", "headroom=default"), *of_link("spines", "headroom=default")]
        need = result(self.run_leaf(*unstated, "device.buffer=1GB"),
                      "pool")["metrics"]["pool_required_bytes"]
        for buffer, verdict in ((need["high"], "pass"), (need["high"] - 1, "inconclusive"),
                                (need["low"] - 1, "fail")):
            self.assertEqual(self.run_leaf(*unstated, f"device.buffer={buffer:.0f}")["verdict"],
                             verdict)

    def test_a_buffer_that_cannot_hold_the_worst_case_gives_the_share_that_it_can(self):
        small = sets("deployment.min_frame=64", "deployment.headroom_pool=default",
                     "device.buffer=1200000", "tests.headroom.repeats=1")
        done = self.call("run", self.leaf, "--out", "out", *small, status=1)
        pool = result(self.stored("out"), "pool")
        self.assertEqual(pool["code"], "buffer-too-small")
        self.assertNotIn("pfcbench config VENDOR", done.stdout)
        share = value(pool, "max_small_packets_percent")
        self.assertIn(f"up to {share}% small frames", pool["reason"])
        again = document("run", self.leaf, *small, *sets(f"deployment.small_packets={share}%"))
        self.assertLessEqual(value(result(again, "pool"), "pool_required_bytes"), 1200000)


class Shown(LinksTest):
    def test_the_matrix_is_in_the_terminal_and_in_a_stored_result(self):
        done = self.call("run", self.leaf, "--out", "out", status=1)
        for text in (done.stdout, self.call("report", "out", status=1).stdout):
            self.assertRegex(text, r"spines: 2 ports at 100G, with 300 m of cable\n"
                             r" +priority 3 +62,400 .*FAIL in headroom\n"
                             r" +priority 4 .*FAIL in headroom\n"
                             r" +Measured on Ethernet24, which stands for 1 more: Ethernet28\.")
            self.assertIn("of the 8 ports can pause at once", text)
        row = re.search(r"priority 3 +62,400 (.*) FAIL", done.stdout)[1]
        measured, needed, margin, recommended = map(int, row.replace(",", "").split())
        figures = cells(self.stored("out"))["spines", 3]["metrics"]
        self.assertEqual((measured, needed, margin, recommended),
                         (figures["measured_headroom_bytes"]["low"],
                          figures["pool_share_bytes"]["high"], measured - needed,
                          figures["required_buffer_bytes"]["value"]))

    def test_the_kind_that_is_shortest_leads(self):
        done = self.call("run", self.leaf, *sets(*of_link("servers", "headroom=30000"),
                                                 *of_link("spines", "headroom=31000")), status=1)
        self.assertRegex(" ".join(done.stdout.split()),
                         r"leaf spines, on Ethernet24: .* Also failed: servers\..* On Ethernet24:")

    def test_a_fail_ends_with_the_command_that_mends_it(self):
        name, source = "it's $(touch x).cfg", "/my configs/`touch y`;.json"
        self.write(name, LEAF)
        done = self.call("run", name, "--out=-out put", *sets("device.config_db=" + source,
                         "device.counters=echo [1] # hunter2", "device.counter_lag=0"), status=1)
        words = subprocess.check_output(
            ["bash", "-c", 'pfcbench() { printf "%s\\n" "$@"; };' + done.stdout.splitlines()[-1]],
            cwd=self.folder, text=True).splitlines()
        self.assertEqual(words, ["config", "sonic", name, *sets(
            "device.config_db=" + source, "device.counter_lag=0"),
            "--from", "./-out put/result.json", "--against", source])
        self.assertNotIn("pfcbench config", self.call("run", name, *sets(*MENDED)).stdout)

    def test_the_resolved_profile_repeats_the_run(self):
        self.call("run", self.leaf, "--out", "out", *sets(*of_link("2.5G", "interfaces=swp1")),
                  "--only", "global-pause")
        again = document("run", self.path("out", "resolved-profile.cfg"))
        self.assertEqual(again["links"], self.stored("out")["links"])
        self.assertEqual(again["links"][2]["name"], "2.5G")

    def test_the_plan_has_values_and_a_time(self):
        plan = json.loads(self.call("run", self.leaf, "--dry-run", "--json", "--only",
                                    "pause-response", *sets(*of_link("spines", "speed=100M")),
                                    ).stdout)["plan"]
        tests = [line for line in plan if line.startswith("pause-response:")]
        self.assertRegex(tests[0], r"frame_sizes = [^;]+; trials = 1000; max_response = \d.*= 3;")
        self.assertNotIn("auto", tests[0])
        self.assertIn("trials = 200;", tests[1])
        self.assertIn("link spines: 2 ports at 100M; priority 3 has 62400 B of headroom; priority "
                      "4 has 62400 B of headroom; tested on Ethernet24", plan)
        self.assertRegex(plan[-1], r"^time: about \d+ (s|min) on real ports, .* to 2 ports$")


class Refused(LinksTest):
    def test_kinds_that_contradict_each_other(self):
        self.refuse(of_link("spines", "interfaces=Ethernet4"), "Ethernet4 is in both")
        self.refuse(of_link("spine", "cable=3m"), '"spine" has none')
        self.refuse(["device.ports=Ethernet1"], "in none of deployment.links")
        self.refuse(["device.kind=nic"], "only a switch")

    def test_values_that_are_wrong(self):
        self.refuse(of_link("spines", "headroom=3:1000"), "priority 4 has none", '"spines"')
        self.refuse(of_link("spines", "headroom=1000,3:1000"), "two values")
        self.refuse(of_link("spines", "headroom=8:1000"), "out of range")
        self.refuse(of_link("spines", "interfaces=a;reboot"), "no interface name")
        self.refuse(of_link("spines", "cabel=3m"), "cable")
        self.refuse(of_link("spines", "peer_response=none.json"), "no file", '"spines"')

    def test_a_file_is_blamed_by_its_line(self):
        path = self.save(LEAF.replace('cable = "300m";', "min_frame = 2000;"))
        self.assert_refused(["run", path], f"{path}:11: deployment.min_frame")
