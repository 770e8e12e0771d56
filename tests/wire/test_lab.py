"""Calibration, a NIC under test, a router and a moved cable, on veth."""
import json
import subprocess

from support.program import CORES, document, result, sets
from support.testbed import QUICK_TESTER, OnVeth, ip

FAST = sets("link.speed=100M", "listen=50ms", f"cores={CORES[-1]}")
# The emulator's drops as `ethtool -S` would print them, which spares the waits for a poll.
ETHTOOL = r"""sed 's/.*"dropped_frames": \([0-9]*\).*/     dropped_frames: \1/'"""


class Lab(OnVeth):
    def test_a_nics_result_is_a_switchs_peer(self):
        nic = self.emulate(profile="veth-nic")
        settings = sets("listen=50ms", "tests.pause-response.trials=15",
                        "tests.pause-response.max_response=500ms", "tests.headroom.repeats=1",
                        f"device.counters={ETHTOOL} nic-control/counters.json")
        whole = self.conclusive("run", "veth-nic-tester", "--out", "nic", *settings, timeout=400)
        self.finish(nic)
        response = result(whole, "pause-response")["metrics"]["response_bound_ns"]
        self.assertGreater(response["high"], 8e6)
        # 16 frames fit its host's ring, and 32 KiB is 31.5 frames of five 208-byte cells.
        headroom = result(whole, "headroom")["metrics"]
        self.assertEqual(headroom["xoff_frames"]["value"], 16 + 32)
        self.assertEqual(headroom["headroom_frames"]["value"], 31)

        self.emulate()
        whole = document(*QUICK_TESTER, "--only", "headroom",
                         *sets("deployment.peer_response=nic/result.json",
                               "tests.headroom.repeats=1"), cwd=self.folder)
        term, = (each for each in whole["results"][0]["terms"] if each["name"] == "peer_response")
        self.assertAlmostEqual(term["wire_bytes"], response["high"] / 800, delta=1)

    def test_our_generator_can_be_the_nic(self):
        self.start_device("generate", "veth-nic", "--duration", "60s",
                          *sets("generate.obey_pfc=true", "streams.data.to=none", "listen=0"),
                          says=None)
        settings = sets("listen=500ms", "device.counters=echo [1]")
        whole = self.conclusive("run", "veth-nic-tester", "--only", "global-pause", *settings)
        self.assertEqual(whole["verdict"], "pass", whole["reason"])

    def test_calibration_wants_a_direct_cable(self):
        whole = document("calibrate", "veth-tester", *FAST, *sets("ports.b.device=device-a"),
                         cwd=self.folder)
        self.assertEqual(whole["verdict"], "pass", whole["reason"])
        self.assertGreater(result(whole, "calibrate")["metrics"]["host_loop_ns"]["high"], 0)
        done = self.call("run", "veth-tester", *sets("calibration=calibration.json"), status=2)
        self.assertIn("speed is 10M", done.stderr)

        self.bridge()
        whole = document("calibrate", "veth-tester", *FAST, cwd=self.folder)
        self.assertIn("there is a switch", whole["reason"])

    def route(self):
        ip("address add 10.0.1.1/24 dev device-a", "address add 10.0.2.1/24 dev device-b")
        with open("/proc/sys/net/ipv4/ip_forward", "w") as forwarding:
            forwarding.write("1")

    def across_router(self, first, second):
        return document("run", "veth-tester", "--only", "pause-response", *FAST,
                        *sets(f"ports.a.address=10.0.{first}.2", f"ports.a.gateway=10.0.{first}.1",
                              f"ports.b.address=10.0.{second}.2",
                              f"ports.b.gateway=10.0.{second}.1", "device.watchdog=100ms"))

    def test_the_kernel_routes_our_frames(self):
        self.route()
        self.assertIn("never stopped", self.across_router(1, 2)["reason"])

    def test_swapped_cables_to_a_router_are_named(self):
        self.route()
        self.assertRegex(self.across_router(2, 1)["reason"], "Swap those two|gateway of port a")

    def test_a_run_waits_for_the_cable_to_be_moved(self):
        self.emulate()
        run = self.start(*QUICK_TESTER, "--only", "pause-not-forwarded", "--out", "out", "--json",
                         *sets("device.ports=one,two"), stdin=subprocess.PIPE)
        self.assertIn("to one", run.stderr.readline())
        print(file=run.stdin, flush=True)
        self.assertIn("to two", run.stderr.readline())
        so_far = self.stored("out")["results"]
        self.assertEqual([each["verdict"] for each in so_far], ["pass", "inconclusive"])
        ip("link set device-b down", "link set device-b up")
        self.assertEqual(json.loads(run.communicate(timeout=60)[0])["verdict"], "pass")
