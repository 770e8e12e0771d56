"""What gate-schedule made of Linux's taprio in the VM."""
from wire.vm.steps import Steps


class Taprio(Steps):
    def assert_windows(self, whole, real_time_ms, others_ms, windows):
        results = {each["params"]["priority"]: each for each in whole["results"]
                   if each["name"] == "gate-schedule"}
        self.assertEqual(sorted(results), list(range(8)), whole["reason"])
        for priority, each in results.items():
            values = {name: figure["value"] for name, figure in each["metrics"].items()}
            open_ms = real_time_ms if priority == 6 else others_ms
            self.assertAlmostEqual(values["cycle_ns"] / 100e6, 1, delta=0.001)
            self.assertAlmostEqual(values["open_ns"] / (open_ms * 1e6), 1, delta=0.1)
            self.assertEqual(values["windows"], windows)

    def test_the_recipe_passes(self):
        self.step("recipe", 0)
        whole = self.document("declared", 0)
        self.assert_windows(whole, 30, 70, 1)
        self.assertIn("tester-lacks-wire", [each["code"] for each in whole["results"]])

    def test_another_schedule_fails(self):
        whole = self.document("other", 1)
        self.assertEqual({each["code"] for each in whole["results"]}, {"wrong-window"})
        self.assert_windows(whole, 40, 45, 2)

    def test_a_schedule_is_found_without_being_declared(self):
        self.assert_windows(self.document("undeclared"), 40, 45, 2)
