"""`switchover` against Linux bridges, which pfcbench did not write."""
import os
import re
import signal
import subprocess
import time

from support.program import CORES, profile, result, sets, value
from support.testbed import OnVeth, ip

CYCLE_MS = 16
SWITCHOVER = ["run", profile("veth-buffer"), "--only", "switchover", *sets(
    f"cores={CORES[-1]}", "listen=50ms", "streams.io.type=profinet", "streams.io.reflect=true",
    f"streams.io.cycle={CYCLE_MS}ms", "streams.io.watchdog_factor=100")]
BRIEFLY = SWITCHOVER + sets("tests.switchover.settle=300ms")
BLOCK, FORWARD = (f"bridge link set dev device-b state {state}" for state in (0, 3))
OUTAGE = f"{BLOCK}; sleep 0.3; {FORWARD}"


def commands(break_link, mend_link):
    return sets("device.break_link=" + break_link, "device.mend_link=" + mend_link)


class OneBridge(OnVeth):
    """Its port is blocked for a while, in place of a ring's switchover."""

    def setUp(self):
        super().setUp()
        self.bridge()

    def switchover(self, *arguments):
        return result(self.timed(*BRIEFLY, *arguments), "switchover")


class Quick(OneBridge):
    def test_frames_go_on_while_a_command_runs(self):
        found = self.switchover(*commands(OUTAGE, OUTAGE))
        self.assertEqual(found["verdict"], "pass", found["reason"])
        self.assertGreater(found["metrics"]["outage_ms"]["high"], 300)
        self.assertGreater(value(found, "lost_frames"), 0)

    def test_the_user_is_asked_without_commands(self):
        tester = self.start(*BRIEFLY, stdin=subprocess.PIPE)
        for request, work in (("break a link", OUTAGE), ("mend the", "")):
            self.assertTrue(any(request in line for line in tester.stderr))
            subprocess.run(work, shell=True, check=True)
            print(file=tester.stdin, flush=True)
        self.assertRegex(tester.communicate(timeout=60)[0], "^PASS")

        self.assertIn("Nobody answered", self.call(*BRIEFLY, stdin=subprocess.DEVNULL,
                                                   status=4).stdout)


class Commands(OneBridge):
    def test_a_command_that_breaks_nothing_earns_no_pass(self):
        idle = commands("touch broken", "rm broken") + sets("tests.switchover.seamless=true")
        for state, code in (("", "break-not-seen"), ("echo up", "break-not-seen"),
                            ("date +%N", "mend-not-seen"),
                            ("test -e broken && echo down || echo up", "within-limit")):
            found = self.switchover(*idle, *(sets("device.link_state=" + state) if state else []))
            self.assertEqual(found["code"], code, found["reason"])

    def test_a_command_that_mends_nothing_earns_no_pass(self):
        found = self.switchover(*commands(OUTAGE, "true"))
        self.assertEqual(found["code"], "mend-not-seen", found["reason"])

    def test_a_ring_that_stays_dead_fails(self):
        found = self.switchover(*commands(BLOCK, "true"), *sets(
            "tests.switchover.wait=100ms", "streams.io.watchdog_factor=10"))
        self.assertEqual((found["verdict"], found["code"]), ("fail", "no-recovery"))

    def test_the_link_is_mended_after_a_failure_or_an_interrupt(self):
        found = self.switchover(*commands("touch broken; exit 3", "rm broken"))
        self.assertEqual(found["code"], "command-failed")
        self.assertIn("device.break_link failed with exit status 3", found["reason"])
        self.assertFalse(os.path.exists(self.path("broken")))

        tester = self.start(*SWITCHOVER, *commands("touch broken", "rm broken"))
        while not os.path.exists(self.path("broken")) and tester.poll() is None:
            time.sleep(0.01)
        tester.send_signal(signal.SIGINT)
        self.assertIn("interrupted", tester.communicate(timeout=60)[0])
        self.assertFalse(os.path.exists(self.path("broken")))


class SpanningTree(OnVeth):
    """Three bridges in a ring, with the kernel's spanning tree."""

    def setUp(self):
        super().setUp()
        for number in range(3):
            self.add_link(f"bridge{number}", "type bridge stp_state 1 forward_delay 200 "
                          "hello_time 100 max_age 600 ageing_time 100 mcast_snooping 0 "
                          f"priority {4096 * number}")
            self.add_pair(f"ring{number}", f"ring{number}-peer")
        for number in range(3):
            ip(f"link set ring{number} master bridge{number}",
               f"link set ring{number}-peer master bridge{(number + 1) % 3}",
               f"link set bridge{number} up")
        ip("link set device-a master bridge0", "link set device-b master bridge2")
        # Every port but one forwards, once the tree is built.
        while subprocess.getoutput("bridge link").count("forwarding") < 7:
            time.sleep(0.2)

    def longest_gap_ms(self, capture):
        """Between two frames of the stream that came back to port a."""
        times = [float(word) for word in subprocess.check_output(
            ["tshark", "-r", capture, "-Y", "eth.dst[0] == 72 && eth.dst[4:2] == 00:01", "-T",
             "fields", "-e", "frame.time_relative"], stderr=subprocess.DEVNULL).split()]
        return 1e3 * max(later - earlier for earlier, later in zip(times, times[1:]))

    def test_the_outage_is_what_a_capture_shows(self):
        capture = self.path("ring.pcapng")
        dumpcap = self.start("-q", "-i", "device-a", "-w", capture, command=("dumpcap",))
        self.assertTrue(any("File:" in line for line in dumpcap.stderr))
        found = result(self.conclusive(
            *SWITCHOVER, *commands("ip link set ring2 down", "ip link set ring2 up"),
            doubts=re.compile("")), "switchover")
        dumpcap.terminate()
        dumpcap.wait()
        outage, captured = found["metrics"]["outage_ms"], self.longest_gap_ms(capture)
        print(f"# the outage is {outage}, and the capture's longest gap {captured:.1f} ms")
        self.assertEqual(found["code"], "watchdog-tripped", found["reason"])
        self.assertGreater(outage["value"], 3900)
        self.assertLessEqual(outage["low"], captured)
        self.assertGreaterEqual(outage["high"] + CYCLE_MS, captured)
        # A stall of the tester at either end of the outage widens the bounds.
        if abs(outage["value"] - captured) > 2 * CYCLE_MS:
            self.skipTest(self.excuse(*self.stalls.weigh(1, 2 * CYCLE_MS / 1e3), outage))
