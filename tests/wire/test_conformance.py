"""The conformance tests against `emulate` at 10M, with their default parameters."""
import signal
import threading
import time
from pathlib import Path

from support.testbed import QUICK_TESTER, OnVeth

WATCHDOG = ["model.watchdog.detect=300ms", "model.watchdog.restore=400ms"]
FAULTS = {
    "pause-duration": "short-pause",
    "pause-resume": "ignores-xon",
    "pause-override": "keeps-longer-pause",
    "enable-vector": "any-opcode",
    "priority-isolation": "pauses-all-priorities",
    "lossy-priority": "lossy-sends-pauses",
    "priority-map": "wrong-dscp-map",
    "global-pause": "obeys-global-pause",
    "pause-not-forwarded": "forwards-pauses",
    "pfc-format": "late-refresh",
    "watchdog": "watchdog-xon-storm",
}


def await_lull(done):
    """Returns True when frames have passed and then stopped, as they do just before the pauses."""
    counters = Path("/proc/net/dev")
    first = last = counters.read_text()
    while not done.wait(0.02):
        before, last = last, counters.read_text()
        if first != last == before:
            return True
    return False


class Conformance(OnVeth):
    def verdict(self, test, *device):
        emulator = self.emulate(*device, *(WATCHDOG if test == "watchdog" else []))
        began = time.monotonic()
        found, = self.conclusive(*QUICK_TESTER, "--only", test)["results"]
        print(f"# {test} {' '.join(device)}: {found['verdict']} in "
              f"{time.monotonic() - began:.1f} s")
        self.finish(emulator)
        return found

    def check(self, test):
        good = self.verdict(test)
        self.assertEqual(good["verdict"], "pass", good["reason"])
        bad = self.verdict(test, "model.faults=" + FAULTS[test])
        self.assertEqual(bad["verdict"], "fail", bad["reason"])
        return good


class Quick(Conformance):
    def test_pause_not_forwarded(self):
        self.check("pause-not-forwarded")

    def test_global_pause(self):
        self.check("global-pause")


class AtLength(Conformance):
    def test_watchdog(self):
        metrics = self.check("watchdog")["metrics"]
        self.assertAlmostEqual(metrics["detect_ms"]["value"], 300, delta=15)
        self.assertAlmostEqual(metrics["restore_ms"]["value"], 400, delta=20)

    def test_pause_duration(self):
        self.check("pause-duration")

    def test_pause_resume(self):
        self.check("pause-resume")

    def test_pause_override(self):
        self.check("pause-override")

    def test_enable_vector(self):
        self.check("enable-vector")

    def test_priority_isolation(self):
        self.check("priority-isolation")

    def test_lossy_priority(self):
        self.check("lossy-priority")

    def test_priority_map(self):
        self.check("priority-map")

    def test_pfc_format(self):
        self.check("pfc-format")

    def assert_forwarding_is_caught(self, await_stall, stall_seconds):
        emulator, done = self.emulate("model.faults=forwards-pauses"), threading.Event()

        def stall():
            while await_stall(done):
                emulator.send_signal(signal.SIGSTOP)
                time.sleep(stall_seconds)
                emulator.send_signal(signal.SIGCONT)
        thread = threading.Thread(target=stall)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(done.set)
        for _ in range(12):
            found, = self.conclusive(*QUICK_TESTER, "--only", "pause-not-forwarded")["results"]
            self.assertEqual(found["code"], "forwards-pauses", found["reason"])

    def test_a_pause_that_is_forwarded_late_is_not_taken_for_the_devices_own(self):
        self.assert_forwarding_is_caught(lambda done: not done.wait(0.003), 0.025)

    def test_a_dut_that_sleeps_through_the_pauses_does_not_pass(self):
        self.assert_forwarding_is_caught(await_lull, 0.4)

    def way_back(self, *kinds, sleep=0):
        self.other_switch("--back", *kinds, "--sleep", str(sleep))
        return self.conclusive(*QUICK_TESTER, "--only", "pause-not-forwarded")["results"][0]

    def test_a_dut_that_sleeps_on_one_port_only_does_not_pass(self):
        found = self.way_back("early-data", "pauses", "late-data", sleep=1)
        self.assertEqual(found["code"], "forwards-pauses", found["reason"])

    def test_a_forwarded_pause_needs_no_end_marker(self):
        found = self.way_back("early-data", "pauses")
        self.assertEqual(found["code"], "forwards-pauses", found["reason"])

    def test_a_good_dut_passes_once_it_has_woken(self):
        found = self.way_back("early-data", "late-data", sleep=1)
        self.assertEqual(found["code"], "conforms", found["reason"])
        self.assertIn("nothing-arrived", found["voided"])

    def test_a_dut_that_slept_through_the_preflight_is_asked_again(self):
        found = self.way_back("late-data")
        self.assertEqual(found["code"], "conforms", found["reason"])

    def test_a_one_way_dut_passes_for_the_time_that_was_watched(self):
        found = self.way_back()
        self.assertEqual((found["verdict"], found["code"]), ("pass", "conforms-one-way"))

    def test_a_dut_that_never_wakes_is_told_to_get_a_core(self):
        self.other_switch("--back", "early-data")
        found, = self.timed(*QUICK_TESTER, "--set", "retry_budget=1s",
                            "--only", "pause-not-forwarded")["results"]
        self.assertEqual(found["verdict"], "inconclusive")
        self.assertIn("idle core", found["reason"])
