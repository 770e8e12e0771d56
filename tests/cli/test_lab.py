"""Calibration files, the device's commands, and runs that go port by port, on the model."""
import json
import os

from support.program import SWITCH, ProgramTest, document, pfcbench, result, sets

QUICK = ["run", SWITCH, "--only", "pause-response", *sets("tests.pause-response.trials=50")]


class Calibration(ProgramTest):
    def calibrate(self, *settings):
        return document("calibrate", SWITCH, "--out", self.folder,
                        *sets("link.speed=10G", *settings))

    def run_with_it(self, *settings):
        return QUICK + sets("link.speed=10G", "calibration=" + self.path("calibration.json"),
                            *settings)

    def test_it_recovers_the_planted_tester(self):
        whole = self.calibrate("model.tester.phy_delay=400ns", "model.tester.frame_cost=200ns",
                               "model.tester.clock_ppm=-40")
        self.assertEqual(whole["verdict"], "pass")
        metrics = result(whole, "calibrate")["metrics"]
        for name, truth in ("stamp_depth_ns", 400), ("send_delay_ns", 900), ("clock_rate_ppm", -40):
            self.assertTrue(metrics[name]["low"] <= truth <= metrics[name]["high"], metrics[name])
            self.assertLess(metrics[name]["high"] - metrics[name]["low"], 30)
        self.assertTrue(10000 < metrics["worst_stall_ns"]["value"] < 15100)
        # Each frame costs the CPU 200 ns to send and as much to receive.
        self.assertTrue(2e6 < metrics["loss_free_64_pps"]["value"] < 2.5e6)

    def test_a_run_uses_it_and_refuses_it_for_other_ports(self):
        self.calibrate("model.tester.stamps=rx")
        same = ["model.tester.stamps=rx", "model.tester.calibrated=false"]
        whole = document(*self.run_with_it(*same))
        self.assertEqual(whole["calibration"], self.path("calibration.json"))
        self.assertEqual(whole["results"][0]["facts"]["timing"], "markers, calibrated")
        for change, what in (("link.speed=25G", "speed is 25G"), ("model.tester.fec=none", "FEC"),
                             ("model.tester.module=optical", "module"),
                             ("model.tester.bus_latency=1us", "NIC")):
            self.assert_refused(self.run_with_it(*same, change), what, "pfcbench calibrate")
        self.assert_refused(self.run_with_it("ports.a.device=net_null0",
                                             "ports.b.device=net_null1"), "from the model")

    def test_pauses_that_do_not_leave_are_inconclusive(self):
        whole = self.calibrate("model.faults=tester-swallows-pauses")
        self.assertEqual(whole["verdict"], "inconclusive")
        whole = document(*self.run_with_it("model.faults=tester-swallows-pauses"))
        self.assertEqual(whole["verdict"], "inconclusive")

    def test_a_failed_one_writes_nothing_and_an_earlier_one_is_kept(self):
        self.assertIn("Cable the two", self.calibrate("model.faults=wrong-port")["reason"])
        self.assert_refused(self.run_with_it(), "calibration.json")
        self.assert_refused(QUICK + sets("calibration=" + self.path("result.json")),
                            "not a finished calibration")
        self.calibrate()
        self.calibrate()
        self.assertTrue(os.path.exists(self.path("calibration.1.json")))


class DeviceCommands(ProgramTest):
    def counters(self, command, *settings):
        return document(*QUICK, *sets("device.counters=" + command, "device.counter_lag=0",
                                      *settings))["results"][0]

    def test_nested_counters_and_numbers_in_text_are_read(self):
        with open(self.path("show"), "w") as script:
            script.write("""echo >> "$0.calls"; n=$(wc -l < "$0.calls")
                echo '{"Ethernet0": {"PFC3": "'$n',000", "state": "up"}, "drops": [7, '$n']}'""")
        counters = self.counters("sh " + self.path("show"))["counters"]
        self.assertEqual(counters["device.Ethernet0.PFC3"],
                         {"before": 1000, "after": 2000, "change": 1000})
        self.assertEqual(counters["device.drops.1"]["change"], 1)
        self.assertGreaterEqual(counters["tester.tx_pause_frames"]["change"], 100)

    def test_ethtool_is_read_as_it_is_printed(self):
        with open(self.path("show"), "w") as script:
            script.write("""echo >> "$0.calls"; n=$(wc -l < "$0.calls")
                printf 'Last login: 7\\r\\nNIC statistics:\\r\\n     rx_dropped.nic: %s\\r\\n' $n
                printf '     [0]: rx_discards: 5000000000\\n     state: up\\n'""")
        show = "sh " + self.path("show")
        counters = self.counters(show)["counters"]
        self.assertEqual({name: each["after"] for name, each in counters.items()
                          if name.startswith("device.")},
                         {"device.rx_dropped.nic": 2, "device.[0]: rx_discards": 5000000000})
        self.assertIn("2 interfaces", " ".join(self.counters(f"{show}; {show}")["notes"]))

    def test_a_command_that_fails_costs_only_the_counters(self):
        for command, why in (("exit 3", "exit status 3"), ("echo hello", "no JSON"),
                             ("sleep 60", "did not end")):
            found = self.counters(command, "device.command_timeout=1s")
            self.assertEqual(found["verdict"], "pass")
            self.assertIn(why, " ".join(found["notes"]))

    def test_a_missing_counter_is_named(self):
        whole = document("run", SWITCH, "--only", "headroom",
                         *sets("model.tester.pauses=none", 'device.counters=echo {\\"a\\":1}',
                               "device.xoff_counter=pfc3", "device.counter_lag=0"))
        self.assertEqual(whole["verdict"], "inconclusive")
        self.assertIn('"pfc3"', whole["reason"])

    def test_a_late_counter_is_read_when_it_has_settled(self):
        with open(self.path("show"), "w") as script:
            script.write("""echo >> "$0.calls"; n=$(wc -l < "$0.calls")
                set -- 7 7 7 7 900 1,207 1,207 9,999; shift $((n - 1))
                printf '  Port Tx    PFC3\\n---------  ------\\nEthernet0  %6s\\n' $1""")
        counters = self.counters("sh " + self.path("show"), "device.counter_lag=1ms")["counters"]
        self.assertEqual(counters["device.Ethernet0.PFC3_TX"],
                         {"before": 7, "after": 1207, "change": 1200})

    def test_a_counters_name_follows_the_port_and_the_priority(self):
        whole = document("run", SWITCH, "--only", "headroom",
                         *sets("model.tester.pauses=none", "device.ports=Ethernet8",
                               r"device.counters=printf 'Port Tx  PFC3\nEthernet0  5\n'",
                               "device.xoff_counter={port}.PFC{priority}_TX",
                               "device.counter_lag=0"))
        self.assertRegex(whole["reason"], 'named "Ethernet8.PFC3_TX".* as "Ethernet0.PFC3_TX"')

    def test_a_rehearsal_runs_no_command(self):
        document(*QUICK, "--model", *sets("ports.a.device=x", "ports.b.device=y",
                                          "device.counters=touch " + self.path("ran")))
        self.assertFalse(os.path.exists(self.path("ran")))


class PortByPort(ProgramTest):
    def arguments(self, *more):
        # The command stands for Ctrl-C at the second port, the first time only.
        command = (f'echo $PFCBENCH_DEVICE_PORT >> {self.path("visits")}; echo [1]; '
                   f'[ $PFCBENCH_DEVICE_PORT != Eth4 ] || ! mkdir {self.path("once")} 2>&- || '
                   'kill -INT $PPID')
        return ["run", SWITCH, "--out", self.folder, *more,
                *sets("device.ports=Eth{0..8..4}", "tests.pause-response.trials=50",
                      "deployment.lossless_frame=1024",
                      "device.counters=" + command, "device.counter_lag=0")]

    def verdicts(self):
        with open(self.path("result.json")) as file:
            return [(each["device_port"], each["name"], each["verdict"])
                    for each in json.load(file)["results"]]

    def test_it_is_resumed_where_it_stopped(self):
        self.assertEqual(pfcbench(*self.arguments()).returncode, 4)
        self.assertEqual([verdict for _, _, verdict in self.verdicts()],
                         ["pass", "pass", "inconclusive", "inconclusive"])
        os.remove(self.path("visits"))
        self.assert_refused(self.arguments("--resume", *sets("deployment.cable=9m")),
                            "another plan")
        done = pfcbench(*self.arguments("--resume"))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"Eth8 +PASS")
        self.assertEqual(self.verdicts(), [(port, test, "pass") for port in ("Eth0", "Eth4", "Eth8")
                                           for test in ("headroom", "pause-response")])
        with open(self.path("visits")) as visits:
            self.assertEqual(set(visits.read().split()), {"Eth4", "Eth8"})

    def test_no_old_verdict_is_signed_under_new_conditions(self):
        tour = ["run", SWITCH, "--only", "pause-response,lossless", "--out", self.folder,
                *sets("device.ports=e1", "model.faults=ignores-pauses")]
        self.assertEqual(pfcbench(*tour).returncode, 1)
        before = self.verdicts()
        self.assertEqual({verdict for _, _, verdict in before}, {"fail", "inconclusive"})
        for changed in ("device.firmware=9.9", "deployment.margin=200%", "model.response=1us"):
            self.assert_refused([*tour, "--resume", *sets(changed)], "another plan")
        cured = sets("retry_budget=20s", "model.tester.calibrated=false")
        self.assertEqual(pfcbench(*tour, "--resume", *cured).returncode, 1)
        self.assertEqual(self.verdicts(), before)

    def test_the_cyclic_streams_are_among_those_conditions(self):
        sweep = ["run", SWITCH, "--only", "global-pause", "--out", self.folder,
                 *sets("device.ports=e1", "streams.io.type=profinet")]
        self.call(*sweep)
        self.call(*sweep, "--resume")
        for changed in ("streams.io.watchdog_factor=1", "streams.io.priority=0"):
            self.assert_refused([*sweep, "--resume", *sets(changed)], "another plan")

    def test_bad_lists_are_refused(self):
        self.assert_refused(QUICK + sets("device.ports=Eth{1..2}/{1..4}"), "two ranges")
        self.assert_refused(QUICK + sets("device.ports=Eth{4..1}"), "no range")
        self.assert_refused(QUICK + sets("device.ports=x,x"), "twice")
        self.assert_refused(QUICK + ["--resume"], "device.ports")
