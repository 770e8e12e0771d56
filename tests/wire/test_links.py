"""A switch with two kinds of link, each played in turn by `emulate`."""
import itertools
import threading
import unittest

from support.program import CORES, result, sets
from support.stalls import DOUBTS, Stalls
from support.testbed import QUICK_TESTER, RETRY_BUDGET, OnVeth

SWITCH = ("device.lossless=3,4", "model.xoff=8KiB", "model.xon=6KiB", "model.response=1ms")
# Frames of 1,041 B waste most of a cell, so the test adds no size that is worse.
RUN = [*QUICK_TESTER, "--only", "headroom", "--out", "out", *sets(
    "device.lossless=3,4", "deployment.local_delay=1us", "device.buffer=1MB",
    "tests.headroom.repeats=1", "tests.headroom.frame_sizes=1041", "deployment.min_frame=1041",
    *(f"deployment.links.{setting}" for setting in (
        "near.interfaces=swp{1..4}", "near.headroom=16KiB", "near.peer_response=1ms",
        "far.interfaces=swp{5..6}", "far.headroom=8KiB", "far.peer_response=20ms")))]


@unittest.skipIf(len(CORES) < 2, "the tester and the DUT need a core each")
class TwoKinds(OnVeth):
    def press_enter_once(self):
        enter = open(self.write("enter", "\n"))
        self.addCleanup(enter.close)
        return enter

    def run_first_kind_and_die(self):
        near = self.emulate(*SWITCH, "model.headroom=16KiB")
        run = self.start(*RUN, stdin=self.press_enter_once())
        prompts = []

        def kill_at_second_prompt():
            prompts.extend(itertools.islice(filter(lambda line: "cable" in line, run.stderr), 2))
            run.kill()
        threading.Thread(target=kill_at_second_prompt, daemon=True).start()
        stalls = Stalls([run, near], (CORES[0], CORES[-1]))
        stalls.watch(900)
        self.devices.remove(near)
        self.finish(near)
        self.assertRegex("".join(prompts), r"to swp1 \(near, at 10M\).*\n.*to swp5 \(far, at 10M\)")
        results = [each for each in self.stored("out")["results"] if each.get("link") == "near"]
        for each in results:
            if each["verdict"] == "inconclusive":
                self.skipTest(self.excuse(*stalls.explain(each, RETRY_BUDGET, DOUBTS),
                                          each["reason"]))
        return results

    def test_a_killed_run_is_resumed_and_gives_the_matrix(self):
        before = self.run_first_kind_and_die()
        self.assertRegex(self.call("report", "out", status=4).stdout,
                         r"far: 2 ports.*\n +priority 3 +8,192 +- .*NOT MEASURED")
        self.assertEqual(result(self.stored("out"), "pool")["code"], "interrupted")

        self.emulate(*SWITCH, "model.headroom=8KiB")
        whole = self.conclusive(*RUN, "--resume", stdin=self.press_enter_once(), timeout=900)
        self.assertNotIn("to swp1", self.read("stderr"))
        self.assertEqual(whole["results"][:len(before)], before)
        self.assertEqual(result(whole, "pool")["verdict"], "pass")
        self.assertRegex(
            self.call("report", "out", status=1).stdout,
            r"near: 4 ports.*\n( +priority [34] +16,384 +1[3-6],\d+( +[\d,]+){3} +PASS\n){2}"
            r".*swp1, which stands for 3 more.*\n"
            r".*far: 2 ports.*\n"
            r"( +priority [34] +8,192 +[5-8],\d+ +[\d,]+ +-[\d,]+ +[\d,]+ +FAIL .*\n){2}")
