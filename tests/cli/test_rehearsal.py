"""A calibration's table of tests, and a rehearsal with the tester that it describes."""
import json
import os

from support.program import ProgramTest, document, pfcbench, result, sets

SMOKE = "switch-100g-smoke"


class Rehearsal(ProgramTest):
    def calibrate(self, *settings):
        """The file is made to read as one from real ports."""
        document("calibrate", SMOKE, "--model", "--out", self.folder, *sets(*settings))
        with open(self.path("calibration.json")) as file:
            whole = json.load(file)
        whole["bench"] = {"kind": "dpdk", "modelled": False}
        with open(self.path("tester.json"), "w") as file:
            json.dump(whole, file)
        return whole

    def rehearse(self, tests, *settings):
        return document("run", SMOKE, "--model", "--only", tests,
                        *sets("calibration=" + self.path("tester.json"), "model.xoff=200KiB",
                              "model.xon=180KiB", "tests.pause-response.trials=100", *settings))

    def test_a_rehearsed_calibration_says_that_it_wrote_no_file(self):
        self.assertIn("No calibration file was written",
                      self.call("calibrate", SMOKE, "--model", *sets("link.speed=10G")).stdout)
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_table_foretells_a_rehearsal_on_another_card_than_the_profiles(self):
        table = self.calibrate("model.tester.nic=e810")["results"][-1]["facts"]
        self.assertIn("by timestamps", table["pause-response"])
        limit = r"^only with the device's counters \[\d\]: "
        self.assertRegex(table["headroom"], limit + "64 to 4218 B, .* must be declared")
        self.assertRegex(table["lossless"], limit + r"at line rate from \d+ to 4218 B")
        self.assertRegex(table["pfc-format"], "^no")
        self.assertIn("both sending", table["wire-paced_holds"])
        whole = self.rehearse("pause-response,headroom")
        self.assertEqual(whole["bench"]["tester"], self.path("tester.json"))
        self.assertIn("hardware", result(whole, "pause-response")["facts"]["timing"])
        self.assertEqual(result(whole, "pause-response")["verdict"], "pass")
        self.assertEqual(result(whole, "headroom")["verdict"], "unsupported")
        whole = self.rehearse("pause-response", "model.tester.stamps=rx")
        self.assertIn("markers", result(whole, "pause-response")["facts"]["timing"])

    def test_a_file_that_does_not_say_how_pauses_showed_leaves_that_to_the_preset(self):
        whole = self.calibrate("model.tester.nic=ideal")
        self.assertEqual(result(self.rehearse("pfc-format"), "pfc-format")["verdict"], "pass")
        for each in whole["results"]:
            each["facts"].pop("pause_frames_arrive", None)
        with open(self.path("tester.json"), "w") as file:
            json.dump(whole, file)
        for nic, verdict in (("connectx-6", "unsupported"), ("ideal", "pass")):
            whole = self.rehearse("pfc-format", "model.tester.nic=" + nic)
            self.assertEqual(result(whole, "pfc-format")["verdict"], verdict, nic)

    def test_a_file_of_another_speed_is_refused_as_on_real_ports(self):
        self.calibrate()
        done = pfcbench("run", "switch-400g-smoke", "--model",
                        *sets("calibration=" + self.path("tester.json")))
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("port b: the speed is 400G, and was 100G when it was calibrated. Run",
                      " ".join(done.stderr.split()))

    def test_a_file_that_is_not_there_yet_leaves_the_preset_and_a_bad_one_is_refused(self):
        self.assertEqual(self.rehearse("pause-response")["bench"]["tester"], "connectx-6")
        with open(self.path("tester.json"), "w") as file:
            file.write("{}")
        done = pfcbench("run", SMOKE, "--model", *sets("calibration=" + self.path("tester.json")))
        self.assertEqual(done.returncode, 2, done.stderr)
