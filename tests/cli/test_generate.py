import os
import signal

from support.program import CORES, ProgramTest, document, pfcbench, profile, sets, values

TWO_CORES = CORES[:2]
NULL = ["generate", profile("null-speed"), *sets(f"cores={TWO_CORES[-1]}", "listen=0")]
# DPDK's ring driver loops each queue back to itself.
LOOP = NULL + sets("ports.a.device=net_ring0", "generate.check_icrc=true")


class Generate(ProgramTest):
    def test_the_null_driver_takes_an_exact_count(self):
        whole = document(*NULL, "--count", "100001")
        total = values(whole["results"][0])
        self.assertEqual((whole["verdict"], whole["bench"]["kind"]), ("pass", "dpdk"))
        self.assertEqual((total["tx_frames"], total["rx_frames"]), (100001, 0))
        self.assertGreater(total["tx_pps"], 0)

    def test_every_frame_of_the_fast_path_is_numbered_and_valid(self):
        for size in (64, 126, 4096):
            total = values(document(*LOOP, "--count", "50000",
                                    *sets(f"traffic.frame_size={size}"))["results"][0])
            self.assertEqual([total[name] for name in ("rx_frames", "lost_frames", "icrc_bad",
                                                       "reordered_frames", "duplicate_frames")],
                             [50000, 0, 0, 0, 0])

    def test_the_fast_path_is_right_across_the_wrap_of_the_psn(self):
        count = 2 ** 24 + 1000
        total = values(document(*LOOP, "--count", str(count),
                                *sets("traffic.frame_size=64"))["results"][0])
        self.assertEqual([total[name] for name in ("rx_frames", "lost_frames", "icrc_bad",
                                                   "reordered_frames", "duplicate_frames")],
                         [count, 0, 0, 0, 0])

    def test_streams_share_the_cores(self):
        cores = sets("cores=" + ",".join(map(str, TWO_CORES)))
        for copies in (1, 300):
            whole = document(*LOOP, *cores, "--count", "1001", *sets(
                f"streams.s.copies={copies}", "streams.s.frame_size=imix"))
            self.assertEqual(whole["results"][0]["params"]["cores"], len(TWO_CORES))
            self.assertEqual({(values(each)["rx_frames"], values(each)["icrc_bad"])
                              for each in whole["results"][1:]}, {(1001, 0)})

    def test_a_rate_that_no_core_reaches_is_inconclusive(self):
        done = pfcbench(*NULL, "--duration", "50ms", *sets("traffic.rate=100%"))
        self.assertEqual(done.returncode, 4)
        self.assertIn("rate was not reached", done.stdout)

    def test_the_example_runs_on_the_model(self):
        done = pfcbench("generate", "streams")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"^PASS \(MODELLED")
        self.assertIn("background", done.stdout)

    def test_a_terminal_shows_rates_and_a_signal_keeps_the_counts(self):
        _, whole = self.interrupt_on_terminal([*LOOP, "--duration", "100s"], b"tx Mpps",
                                              signal.SIGINT)
        total = values(whole["results"][0])
        self.assertTrue(whole["interrupted"] and total["rx_frames"] == total["tx_frames"] > 0)
        self.assertEqual(whole["verdict"], "inconclusive")

    def test_streams_that_cannot_be_sent_are_refused_with_the_cure(self):
        for settings, cure in ((["s.rate=60%", "t.rate=50%"], "110% of its 100G link"),
                               (["s.ip=6", "s.frame_size=64"], "Use 82 or more"),
                               (["s.type=udp", "s.message=1MiB"], "change `type`"),
                               (["s.rate=1%", "s.cycle=1ms"], "Remove one"),
                               (["s.from=c"], "one of: a, b"),
                               (["s.message=4KiB", "s.path_mtu=1000"], "1024"),
                               (["s.type=pfc", "s.storm=1s", "s.quanta=0"], "give a rate"),
                               (["s.type=pfc", "s.rate=200Mpps"], "of its 100G link"),
                               (["s.type=pfc", "s.storm=1ms", "t.type=pfc"], "would disturb"),
                               (["s.copies=16384", "t.copies=2"], "too many")):
            done = pfcbench("generate", "model", *sets(*("streams." + each for each in settings)))
            self.assertEqual(done.returncode, 2, settings)
            self.assertIn(cure, done.stderr)

    def test_no_stream_holds_a_pause_for_half_the_watchdog(self):
        for timing, status in (("storm=1ms", 2), ("cycle=100us", 2), ("cycle=1ms", 0)):
            done = pfcbench("generate", "model", *sets("device.watchdog=2ms", "streams.p.type=pfc",
                                                       "streams.p." + timing))
            self.assertEqual(done.returncode, status, timing)

    def test_a_capture_needs_an_end_and_a_disk(self):
        self.assertIn("--count", pfcbench("generate", "model", "--pcap", os.devnull).stderr)
        done = pfcbench("generate", "model", "--pcap", "/dev/full", "--count", "100")
        self.assertEqual((done.returncode, done.stdout), (3, ""))


class Verdicts(ProgramTest):
    STORM = ("streams.d.rate=90%", "streams.p.type=pfc", "streams.p.start=200us",
             "streams.p.storm=1ms", "model.tester.stall=0us")

    def outcome(self, *settings):
        whole = document("generate", "model", "--model", "--duration", "2ms",
                         *sets("model.tester.nic=ideal", *settings))
        return whole["verdict"], whole["results"][0].get("code")

    def test_loss_fails_unless_it_is_allowed(self):
        lossy = ("streams.d.rate=90%", "streams.d.priority=0", "ports.a.speed=100G",
                 "ports.b.speed=50G", "ports.a.device=a0", "ports.b.device=b0")
        for more, outcome in [((), ("fail", "loss")), (("generate.max_loss=1%",), ("fail", "loss")),
                              (("generate.max_loss=60%",), ("pass", "within-limit")),
                              (("generate.max_loss=100%",), ("pass", "no-limit"))]:
            self.assertEqual(self.outcome(*lossy, *more), outcome)

    def test_each_result_that_max_loss_judges_records_it(self):
        for more, percent in [((), 0), (("generate.max_loss=2.5%",), 2.5)]:
            whole = document("generate", "model", "--model", "--duration", "2ms",
                             *sets(*self.STORM, *more))
            self.assertEqual([each["params"]["max_loss_percent"] for each in whole["results"]],
                             [percent] * 3)

    def test_what_our_nic_may_have_dropped_uncounted_is_no_verdict_on_the_device(self):
        small = ("streams.d.priority=0", "streams.d.frame_size=80", "model.tester.stall=0us")
        slow_nic = ("streams.d.rate=20Mpps", "model.tester.receive_rate=16Mpps")
        shared_nic = ("streams.d.rate=12Mpps", "streams.e.rate=12Mpps", "streams.e.from=b",
                      "streams.e.priority=0", "streams.e.frame_size=80",
                      "model.tester.card_ports=2", "model.tester.receive_rate=20Mpps")
        lossy = ("streams.d.rate=40Mpps", "ports.a.device=a0", "ports.b.device=b0")
        uncalibrated = "model.tester.calibrated=false"
        doubt = ("inconclusive", "tester-may-drop")
        for more, outcome in [(slow_nic, doubt), (shared_nic, doubt),
                              ((*lossy, "ports.b.speed=25G"), ("fail", "loss")),
                              ((*lossy, "ports.b.speed=25G", uncalibrated), doubt),
                              ((*lossy, "ports.b.speed=10G", uncalibrated), ("fail", "loss"))]:
            self.assertEqual(self.outcome(*small, *more), outcome, more)

    def test_a_nic_that_fell_short_in_its_calibration_is_trusted_no_further(self):
        slow = ("model.tester.receive_rate=6Mpps", "streams.d.frame_size=80",
                "streams.d.rate=14Mpps", "ports.a.device=a0", "ports.b.device=b0")
        full = ("link.speed=10G", "streams.d.frame_size=64", "streams.d.rate=100%")
        for more in [slow, (*slow, "streams.d.rate=20Mpps"),
                     (*slow, "ports.c.device=c0", "streams.d.to=c"),
                     (*slow, "ports.b.speed=25G", "streams.d.from=b", "streams.d.to=a"),
                     (*full, "model.tester.receive_rate=13Mpps", "traffic.ip=6", "streams.d.ip=4")]:
            self.assertEqual(self.outcome("model.tester.nic=ideal", "model.tester.stall=0us",
                                          "streams.d.priority=0", *more),
                             ("inconclusive", "tester-may-drop"), more)

    def test_a_loss_of_more_than_our_nic_could_drop_fails(self):
        halved = ("streams.d.priority=0", "streams.d.frame_size=80", "streams.d.rate=100%",
                  "streams.e.priority=0", "streams.e.frame_size=80", "streams.e.rate=4Mpps",
                  "streams.e.from=b", "ports.a.device=a0", "ports.b.device=b0", "ports.a.speed=25G",
                  "ports.b.speed=10G", "model.tester.stall=0us", "model.tester.calibrated=false")
        self.assertEqual(self.outcome(*halved), ("fail", "loss"))

    def test_a_calibration_that_cant_be_used_is_refused_and_a_missing_one_is_not(self):
        for command in (NULL, ["generate", "model"], ["serve", "otg", "--model"]):
            done = pfcbench(*command, *sets("calibration=" + os.path.abspath(__file__)))
            self.assertEqual(done.returncode, 2, command)
            self.assertIn("pfcbench calibrate", done.stderr)
        done = pfcbench(*NULL, "--count", "10", *sets("calibration=/nonexistent/tester.json"))
        self.assertEqual(done.returncode, 0)
        self.assertIn("/nonexistent/tester.json, does not exist", done.stderr)

    def test_a_loss_to_the_burst_after_a_stall_is_no_verdict_on_the_device(self):
        slower_port = ("streams.d.rate=20%", "streams.d.priority=0", "ports.a.speed=100G",
                       "ports.b.speed=25G", "ports.a.device=a0", "ports.b.device=b0")
        self.assertEqual(self.outcome(*slower_port), ("pass", "within-limit"))
        self.assertEqual(self.outcome(*slower_port, "model.tester.stall=900us",
                                      "model.tester.shortest_stall=800us"),
                         ("inconclusive", "tester-bursts"))

    def test_a_storm_that_met_no_frame_earns_no_pass(self):
        storm = ("streams.d.rate=1%", "generate.obey_pfc=true", *self.STORM[1:])
        for more, code in [((), "within-limit"), (("streams.d.count=5",), "no-limit"),
                           (("streams.d.start=1500us",), "no-limit")]:
            whole = document("generate", "model", "--model", "--duration", "2ms",
                             *sets(*storm, *more))
            self.assertEqual(whole["results"][-1]["code"], code, more)

    def test_loss_against_a_pause_is_no_verdict_on_the_device(self):
        self.assertEqual(self.outcome(*self.STORM), ("inconclusive", "pauses-ignored"))
        self.assertEqual(self.outcome(*self.STORM, "model.tester.nic=connectx-6"),
                         ("inconclusive", "pauses-unseen"))

    def test_loss_against_a_counted_link_pause_is_no_verdict_on_the_device(self):
        overload = ("streams.d.rate=90%", "ports.a.speed=100G", "ports.b.speed=50G",
                    "ports.a.device=a0", "ports.b.device=b0", "link.flow_control=pause")
        for counts in ("always", "obeying"):
            self.assertEqual(self.outcome(*overload, "model.tester.pauses=counters",
                                          f"model.tester.counts={counts}"),
                             ("inconclusive", "pauses-unseen"))

    def test_a_leak_fails_unless_it_is_allowed(self):
        leaky = (*self.STORM, "model.faults=ignores-pauses")
        self.assertEqual(self.outcome(*leaky), ("fail", "leak"))
        self.assertEqual(self.outcome(*leaky, "generate.max_loss=60%"), ("pass", "within-limit"))

    def test_a_capture_is_named_with_the_one_that_it_moved_aside(self):
        path = self.path("frames.pcap")
        arguments = ("generate", "model", "--pcap", path, "--count", "3")
        first, second = document(*arguments), document(*arguments)
        self.assertEqual((first["reason"], first["judged"]),
                         (f"Wrote 3 data frames to {path}, and sent none.", False))
        self.assertIn("is now " + self.path("frames.1.pcap"), second["reason"])

    def test_roce_streams_take_the_traffics_ecn(self):
        for number, (settings, bits) in enumerate([
                ((), 2), (("traffic.ecn=ect1",), 1), (("streams.s.ecn=none",), 0),
                (("streams.s.type=udp",), 0)]):
            path = self.path(f"{number}.pcap")
            document("generate", "model", "--pcap", path, "--count", "1", *sets(*settings))
            with open(path, "rb") as file:
                self.assertEqual(file.read().split(b"\x08\x00\x45", 1)[1][0] & 3, bits, settings)
