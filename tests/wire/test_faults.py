"""What goes wrong in the middle of a run on DPDK ports. No verdict may come of it, and no hang."""
import json
import random
import signal
import subprocess
import sys

from support.program import CORES, pfcbench, result, sets
from support.testbed import QUICK_TESTER, OnVeth, ip, quanta, waiting_frames

FAST_LINK = "link.speed=100M"
# By plain names, so that af_xdp attaches a program, which must be gone afterwards.
STORM = ["run", "veth-tester", "--only", "global-pause,watchdog",
         *sets(FAST_LINK, "listen=1ms", "device.watchdog=20s")]
SMALL_BUFFER = ["model.xoff=32KiB", "model.xon=24KiB", "model.headroom=24KiB"]
COUNT = [*QUICK_TESTER, "--only", "headroom", "--json", *sets("retry_budget=1s")]
STORM_REFRESHES = 12
STRANGER = bytes.fromhex("020000000099")


def settings_of_ports():
    links = json.loads(subprocess.check_output(["ip", "-json", "-details", "link", "show"]))
    return [(link["ifname"], link["flags"], link["promiscuity"], link["mtu"], link.get("xdp"))
            for link in links if link["ifname"].startswith("tester")]


def garbage():
    """Foreign frames of every kind that is parsed, cut short and garbled."""
    draw = random.Random(1)
    starts = ["0800", "080045", "86dd", "8100", "810060008100", "0806", "8892", "88a4", "8808",
              "88080101", "88cc", "88b5"]
    for _ in range(500):
        yield (b"\xff" * 6 + STRANGER + bytes.fromhex(draw.choice(starts)) +
               draw.randbytes(draw.choice([0, 1, 3, 19, 46, 300])))


class InStorm(OnVeth):
    def start_storm(self):
        """Returns once the same XOFF has been refreshed for longer than any other test holds it."""
        self.pauses = self.watch("device-b")
        tester = self.start(*STORM, "--out", "out")
        self.pauses.settimeout(60)
        refreshes = 0
        while refreshes < STORM_REFRESHES:
            told = quanta(self.pauses.recv(2048))
            if told is not None:
                refreshes = refreshes + 1 if told else 0
        return tester

    def assert_ends_cleanly(self, end):
        self.emulate(FAST_LINK)
        before = settings_of_ports()
        tester = self.start_storm()
        end(tester)
        self.assertEqual(tester.wait(timeout=10), 4)
        told = [quanta(frame) for frame in waiting_frames(self.pauses)]
        self.assertEqual([each for each in told if each is not None][-1], 0)
        self.assertEqual(settings_of_ports(), before)
        whole = self.stored("out")
        self.assertTrue(whole["interrupted"])
        self.assertIn("interrupted", result(whole, "watchdog")["reason"])
        self.assertNotEqual(result(whole, "global-pause")["verdict"], "fail")
        self.assertIn("interrupted", self.read("out", "report.html"))


class Quick(InStorm):
    def test_a_closed_pipe_ends_a_storm(self):
        self.assert_ends_cleanly(lambda tester: tester.stdout.close())

    def test_sighup_ends_a_storm(self):
        self.assert_ends_cleanly(lambda tester: tester.send_signal(signal.SIGHUP))


class Signals(InStorm):
    def test_sigint_ends_a_storm(self):
        self.assert_ends_cleanly(lambda tester: tester.send_signal(signal.SIGINT))

    def test_sigterm_ends_a_storm(self):
        self.assert_ends_cleanly(lambda tester: tester.terminate())

    def test_a_second_tester_is_refused_until_the_first_is_killed(self):
        self.emulate(FAST_LINK, *SMALL_BUFFER)
        before = settings_of_ports()
        first = self.start_storm()
        for second in (STORM, COUNT):
            refused = pfcbench(*second)
            self.assertEqual(refused.returncode, 3)
            self.assertIn("another pfcbench", refused.stderr)
        self.assertIsNone(first.poll())
        first.kill()
        first.wait()
        whole = self.conclusive("run", "veth-tester", "--only", "global-pause", "--out", "out",
                                *sets(FAST_LINK, "listen=1ms"))
        self.assertEqual(whole["verdict"], "pass", whole["reason"])
        self.assertEqual(settings_of_ports(), before)


class Mishaps(OnVeth):
    """The device has 32 frames below XOFF and 24 above, and would pass."""

    def disturb(self, mishap, *settings):
        self.device = self.emulate(*SMALL_BUFFER, "model.cell=1")
        data = self.watch("device-a")
        data.settimeout(60)
        self.tester = self.start(*COUNT, *sets(*settings))
        filled = 0
        while filled < 20:
            filled += len(data.recv(2048)) == 1020
        mishap()
        whole = json.loads(self.tester.communicate(timeout=100)[0])
        self.assertIn(self.tester.returncode, (0, 4), whole["reason"])
        for name, truth in ("xoff_frames", 32), ("headroom_frames", 24):
            found = whole["results"][0]["metrics"].get(name)
            self.assertTrue(not found or found["low"] <= truth <= found["high"], found)
        return whole

    def assert_gives_up(self, cause, mishap):
        whole = self.disturb(mishap)
        self.assertEqual(whole["verdict"], "inconclusive")
        self.assertIn(cause, whole["reason"])

    def test_a_link_goes_down(self):
        self.assert_gives_up("link of port b is down", lambda: ip("link set device-b down"))

    def test_a_link_bounces(self):
        whole = self.disturb(lambda: ip("link set device-b down", "link set device-b up"))
        self.assertIn("link-flap", whole["results"][0]["voided"])

    def test_an_interface_is_removed(self):
        def remove():
            ip("link delete tester-a", "link add tester-a type veth")
        self.assert_gives_up("link of port a is down", remove)

    def test_the_device_dies(self):
        self.assert_gives_up("No frame passes", lambda: self.device.kill())

    def test_the_device_hangs(self):
        self.assert_gives_up("No frame passes", lambda: self.device.send_signal(signal.SIGSTOP))

    def test_the_receive_ring_runs_out(self):
        def flood():
            port = self.watch("device-b")
            self.tester.send_signal(signal.SIGSTOP)
            for _ in range(10000):
                port.send(b"\xff" * 6 + STRANGER + b"\x88\xb5" + bytes(46))
            self.tester.send_signal(signal.SIGCONT)
        self.assertIn("tester-drops", self.disturb(flood)["results"][0]["voided"])

    def test_a_busy_neighbour_has_the_testers_core(self):
        self.disturb(lambda: self.start("-c", str(CORES[-1]), sys.executable, "-c",
                                        "while True: pass", command=["taskset"]))

    def test_foreign_and_malformed_frames_come(self):
        def chatter():
            for name in "device-a", "device-b":
                self.chatter(name, list(garbage()), 0.005)
        whole = self.disturb(chatter)
        self.assertGreater(whole["ports"][1]["foreign_frames"], 0)

    def test_too_little_memory_is_found_before_the_run(self):
        done = pfcbench(*COUNT, "--", "-m", "24")
        self.assertEqual(done.returncode, 3)
        self.assertIn("no memory", done.stderr)
