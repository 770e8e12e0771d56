"""A switch with two kinds of link, each played in turn by `emulate`."""
import subprocess

from support.program import sets
from support.testbed import QUICK_TESTER, OnVeth

SWITCH = ("device.lossless=3,4", "model.xoff=8KiB", "model.xon=6KiB", "model.response=1ms")
RUN = [*QUICK_TESTER, "--only", "headroom", "--out", "out", *sets(
    "device.lossless=3,4", "deployment.local_delay=1us",
    *(f"deployment.links.{setting}" for setting in (
        "near.interfaces=swp{1..4}", "near.headroom=16KiB", "near.peer_response=1ms",
        "far.interfaces=swp{5..6}", "far.headroom=8KiB", "far.peer_response=20ms")))]


class TwoKinds(OnVeth):
    def run_first_kind_and_die(self):
        near = self.emulate(*SWITCH, "model.headroom=16KiB")
        run = self.start(*RUN, stdin=subprocess.PIPE)
        self.assertIn("to swp1 (near, at 10M)", run.stderr.readline())
        print(file=run.stdin, flush=True)
        self.assertIn("to swp5 (far, at 10M)", run.stderr.readline())
        run.kill()
        run.wait()
        self.devices.remove(near)
        stalls = self.finish(near)["results"][0]["metrics"]["stalls"]["value"]
        results = [each for each in self.stored("out")["results"] if each["link"] == "near"]
        for each in results:
            if each["verdict"] == "inconclusive":
                self.skipTest(self.excuse(stalls > 0 and each["voided"],
                                          f"{stalls} stalls must explain", each["reason"]))
        return results

    def test_a_killed_run_is_resumed_and_gives_the_matrix(self):
        before = self.run_first_kind_and_die()
        self.assertRegex(self.call("report", "out", status=4).stdout,
                         r"far: 2 ports.*\n +priority 3 +8,192 +- .*NOT MEASURED")

        self.emulate(*SWITCH, "model.headroom=8KiB")
        with open(self.write("enter", "\n")) as enter:
            whole = self.conclusive(*RUN, "--resume", stdin=enter, timeout=900)
        self.assertNotIn("to swp1", self.read("stderr"))
        self.assertEqual(whole["results"][:len(before)], before)
        self.assertRegex(
            self.call("report", "out", status=1).stdout,
            r"near: 4 ports.*\n( +priority [34] +16,384 +1[3-6],\d+ +[\d,]+ +[\d,]+ +PASS\n){2}"
            r".*swp1, which stands for 3 more.*\n"
            r".*far: 2 ports.*\n( +priority [34] +8,192 +[5-8],\d+ +[\d,]+ +-[\d,]+ +FAIL .*\n){2}")
