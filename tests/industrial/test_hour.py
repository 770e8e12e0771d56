"""A modelled hour of the 48-device cell under its download."""
import json
import resource
import subprocess
import unittest

from support.program import PFCBENCH, sets


def run_for(duration):
    done = subprocess.run([PFCBENCH, "run", "profinet-rt", "--only", "cyclic", "--json",
                           *sets("tests.cyclic.duration=" + duration)],
                          capture_output=True, check=True)
    return json.loads(done.stdout), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


class Hour(unittest.TestCase):
    def test_it_keeps_every_cycle_in_constant_memory(self):
        _, short_memory = run_for("10s")
        whole, memory = run_for("1h")
        self.assertLess(memory, 1.05 * short_memory)
        devices = [each["metrics"] for each in whole["results"] if each["name"] == "cyclic"]
        self.assertEqual(len(devices), 48)
        for metrics in devices:
            self.assertEqual(metrics["cycles"]["value"], 3600000)
            self.assertEqual(metrics["missed_cycles"]["high"] + metrics["voided_cycles"]["high"], 0)
            # A cycle gained or lost in the hour would be 0.28 ns on each.
            self.assertLess(abs(metrics["cycle_ns"]["value"] - 1e6), 0.1)
