"""gate-schedule as the manual runs it."""
import re

from support.program import ProgramTest


class Gates(ProgramTest):
    def test_the_example_passes_and_one_plot_has_every_priority(self):
        self.call("run", "gates", "--out", "good")
        results = self.stored("good")["results"]
        self.assertEqual([each["params"]["priority"] for each in results], list(range(8)))
        self.assertAlmostEqual(results[6]["metrics"]["open_ns"]["value"], 200e3, delta=672)
        self.call("report", "good", "--out", "again")
        for folder in ("good", "again"):
            plots = re.findall(r'<svg[^>]*"When each gate is open".*?</svg>',
                               self.read(folder, "report.html"), re.DOTALL)
            self.assertEqual(len(plots), 1)
            self.assertEqual(len(re.findall("priority [0-7]", plots[0])), 8)
            self.assertGreaterEqual(plots[0].count('class="data"'), 8)
            self.assertGreaterEqual(plots[0].count('class="held"'), 8)

    def test_each_fault_fails(self):
        for fault in ("wrong-window", "no-guard-band"):
            self.call("run", "gates", "--set", "model.faults=" + fault, "--out", fault, status=1)
            self.assertIn(fault, [each["code"] for each in self.stored(fault)["results"]])

    def test_a_bad_entry_is_refused_with_its_place(self):
        self.write("port.cfg", 'name = "x";\ndevice = { gates = [ "S 1ff 200us" ]; };\n')
        done = self.call("run", "port.cfg", status=2)
        self.assertRegex(done.stderr, r"port.cfg:2.*device.gates.*S 40 200us")
