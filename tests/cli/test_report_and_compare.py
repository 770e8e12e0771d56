"""report and compare."""
import json
import os

from support.program import SOURCE, sets
from support.reports import FAILING, QUICK, UNDECIDED, ReportTest

FIRST_RELEASE = os.path.join(SOURCE, "tests", "cli", "data", "first-release.json")


def within(old, new):
    """Whether `new` has everything that `old` has."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


class Report(ReportTest):
    def test_a_stored_result_is_shown_as_it_was(self):
        first = self.call(*FAILING, "--out", "out", status=1)
        again = self.call("report", "out/result.json", "--out", "again", status=1)
        self.assertEqual(again.stdout, first.stdout.split("\nThis writes the change")[0])
        for name in ("result.json", "junit.xml"):
            self.assertEqual(self.read("again", name), self.read("out", name))
        self.assertEqual(self.page("again").elements, self.page("out").elements)

    def test_the_verdicts_come_first_and_the_testers_diagnostics_last(self):
        printed = self.call(*FAILING, "--out", "out", status=1).stdout
        self.assertRegex(printed, r"\n  pause-response +PASS\n  headroom +FAIL\n\npause-response:")
        for text in (printed, self.page("out").text):
            findings, diagnostics = " ".join(text.split()).split("Tester diagnostics")
            self.assertIn("to spare", findings)
            for words in ("XOFF survives a tester stall of", "Timing method"):
                self.assertIn(words, diagnostics)
                self.assertNotIn(words, findings)

    def test_a_result_of_the_first_release_opens_whole(self):
        self.call("report", FIRST_RELEASE, "--out", "out")
        with open(FIRST_RELEASE) as file:
            self.assertTrue(within(json.load(file), self.stored("out")))
        self.assertEqual(len(self.page("out").plots()), 2)
        self.call("compare", FIRST_RELEASE, "out")

    def test_an_overview_shows_every_run_and_those_with_no_result(self):
        self.call(*QUICK, "--out", "rack/leaf-2")
        self.write("rack/leaf-10/failure.txt", "unreachable\n")
        self.write("rack/leaf-11/result.json", "{")
        self.assertIn("1 passed, 2 gave no result", self.call("report", "rack", status=4).stdout)
        self.call(*FAILING, "--out", "rack/leaf-3", status=1)
        done = self.call("report", "rack", "--out", "rack", status=1)
        self.assertEqual([(each["source"], each["verdict"])
                          for each in self.stored("rack")["sources"]],
                         [("leaf-2", "pass"), ("leaf-3", "fail"), ("leaf-10", "inconclusive"),
                          ("leaf-11", "inconclusive")])
        self.assertIn("unreachable", self.page("rack").text)
        self.assertEqual(self.call("report", "rack", status=1).stdout, done.stdout)

    def test_bad_input_is_named(self):
        self.call(*QUICK, "--out", "good")
        self.write("other.json", '{"schema": 1}')
        os.mkdir(self.path("empty"))
        for command in ("report", "compare"):
            for bad in ("missing.json", "other.json", "empty"):
                done = self.call(command, "good", bad, "--out", "out", status=2)
                self.assertIn(bad, done.stderr)
        self.assertFalse(os.path.exists(self.path("out")))


class Large(ReportTest):
    def test_a_file_as_large_as_the_largest_run_opens(self):
        first = self.call(*QUICK, "--out", "out")
        with open(self.path("out/result.json"), "a") as file:
            file.write(" " * 200_000_000)
        os.remove(self.path("out/manifest.sha256"))
        self.assertEqual(self.call("report", "out").stdout, first.stdout)

    def test_an_overview_that_cannot_be_read_back_says_so(self):
        results = [{"name": "lossless", "verdict": "pass"}] * 25001
        self.write("half.json", json.dumps({"schema": 1, "bench": {"kind": "model"},
                                            "results": results}))
        self.assertEqual(self.call("report", "half.json", "--out", "one").stderr, "")
        self.assertIn("too large for `report`",
                      self.call("report", "half.json", "one", "--out", "both").stderr)
        self.assertEqual(len(self.stored("both")["results"]), 50002)


class Merging(ReportTest):
    def test_an_overview_is_never_stale_and_keeps_its_runs_names(self):
        self.call(*QUICK, "--out", "rack/h1")
        self.call("report", "rack", "--out", "rack")
        self.call(*FAILING, "--out", "rack/h2", status=1)
        self.call("report", "rack", "--out", "kept", status=1)
        both = json.loads(self.call("report", "kept", "rack/h1", "--json", status=1).stdout)
        self.assertEqual([(each["source"], each["verdict"]) for each in both["sources"]],
                         [("kept/h1", "pass"), ("kept/h2", "fail"), ("rack/h1", "pass")])

    def test_a_run_that_is_named_after_two_dashes_counts(self):
        self.call(*QUICK, "--out", "good")
        self.call(*FAILING, "--out", "-bad", status=1)
        self.assertIn("1 passed, 1 failed",
                      self.call("report", "good", "--", "-bad", status=1).stdout)

    def test_a_note_of_failure_outweighs_the_result_beside_it(self):
        self.call(*QUICK, "--out", "host")
        self.write("host/failure.txt", "Its checksums are wrong.")
        self.assertIn("NO RESULT", self.call("report", "host", status=4).stdout)
        self.assertIn("failure.txt", self.call("compare", "host", "host", status=2).stderr)


class Compare(ReportTest):
    def compare(self, *arguments, status):
        if not os.path.exists(self.path("old")):
            self.call(*QUICK, "--out", "old")
        self.call(*arguments, "--out", "new", status=(0, 1, 4))
        return self.call("compare", "old", "new", status=status).stdout

    def changes(self, old="old", new="new"):
        """The summary, and then each change."""
        done = self.call("compare", old, new, "--json", status=(0, 1, 4))
        return json.loads(done.stdout)["results"]

    def test_another_seed_is_no_regression(self):
        for seed in "234":
            self.compare(*QUICK, "--seed", seed, status=0)
            self.assertFalse(any("pause_frames" in each.get("facts", {})
                                 for each in self.changes()))

    def test_a_figure_beyond_its_bounds_is_one_though_both_pass(self):
        self.assertRegex(self.compare(*QUICK, *sets("model.response=1.5us"), status=1),
                         r"response, typical +1\.\d+ us .* -> 1\.\d+ us .*WORSE")
        self.assertEqual(self.stored("new")["verdict"], "pass")
        self.assertEqual([each["code"] for each in self.changes()[:2]],
                         ["regression", "worse-figure"])
        self.assertIn("better", self.call("compare", "new", "old").stdout)
        self.compare(*QUICK, *sets("model.headroom=127KiB"), status=1)
        self.assertIn("WORSE", self.changes()[1]["facts"]["headroom_frames"])

    def test_a_lost_pass_is_one(self):
        self.assertIn("pass -> fail", self.compare(*FAILING, status=1))
        self.assertIn("own verdict is fail", self.call("compare", "new", "new").stdout)
        self.assertIn("pass -> inconclusive", self.compare(*UNDECIDED, status=1))

    def test_a_size_that_failed_and_was_left_out_is_not_green(self):
        self.call(*FAILING, "--out", "old", status=1)
        self.compare(*FAILING, *sets("tests.headroom.frame_sizes=1024", "deployment.min_frame=1024",
                                     "deployment.lossless_frame=1024"), status=4)
        summary = self.changes()[0]
        self.assertEqual(summary["code"], "not-run-again")
        self.assertIn("headroom at 64 B", summary["reason"])

    def test_a_storm_that_begins_to_leak_is_one(self):
        storm = ("generate", "model", "--duration", "2ms", *sets(
            "streams.s.rate=1%", "streams.p.type=pfc", "streams.p.storm=1ms"))
        self.call(*storm, "--out", "old")
        self.compare(*storm, *sets("model.faults=ignores-pauses"), status=1)
        self.assertTrue(any("WORSE" in each.get("facts", {}).get("leaked_frames", "")
                            for each in self.changes()))

    def test_runs_of_different_things_are_not_compared(self):
        for setting, words in [("link.speed=25G", "speed of a port"),
                               ("deployment.cable=2km", "cable_m")]:
            shown = self.compare(*QUICK, *sets(setting), status=4)
            self.assertIn(words, " ".join(shown.split()[:40]))

    def test_a_looser_limit_or_an_undecided_run_is_not_green(self):
        self.call(*QUICK, *sets("tests.pause-response.max_response=0.5us"), "--out", "old",
                  status=1)
        self.assertIn("different limits", " ".join(self.compare(*QUICK, status=4).split()))
        self.compare(*UNDECIDED, status=4)
        self.call("compare", "new", "new", status=4)

    def test_a_failure_that_goes_with_its_limit_is_not_green(self):
        def store(name, verdict, **params):
            return self.write(name, {"schema": 1, "bench": {"kind": "model"},
                                     "results": [{"name": "ecn", "verdict": verdict,
                                                  "params": params}]})

        for limit in ("max_overrun_ns", "min_throughput_percent", "tolerance_percent"):
            old = store("old.json", "fail", **{limit: 5})
            self.call("compare", old, store("new.json", "pass", **{limit: 5}))
            for params in ({}, {limit: 50}):
                done = self.call("compare", old, store("new.json", "pass", **params), status=4)
                self.assertIn("different limits", " ".join(done.stdout.split()))

    def test_a_run_records_the_limit_that_it_failed(self):
        run = ["run", "model", "--only", "pause-resume", *sets("tests.pause-resume.trials=20")]
        self.call(*run, *sets("tests.pause-resume.max_resume=2ns"), "--out", "old", status=1)
        self.assertEqual(self.stored("old")["results"][0]["params"]["max_resume_ns"], 2)
        self.compare(*run, status=4)
        self.compare(*run, *sets("tests.pause-resume.max_resume=1ms"), status=4)

    def test_more_patience_with_a_watchdog_is_no_better_device(self):
        run = ["run", self.save("""
            link = { speed = "1G"; };
            model = { watchdog = { detect = "100ms"; restore = "200ms"; }; };
            tests = ( { test = "watchdog"; } );
            """)]
        for key in ("max_storm", "max_restore"):
            self.call(*run, *sets(f"tests.watchdog.{key}=50ms"), "--out", "old", status=1)
            self.compare(*run, status=4)

    def test_a_result_that_only_the_new_run_has_must_be_decided(self):
        def store(name, *added):
            return self.write(name, {"schema": 1, "bench": {"kind": "model"},
                                     "results": [{"name": "lossless", "verdict": "pass"}, *added]})

        for status, added in ((0, {"verdict": "pass"}), (1, {"verdict": "fail"}),
                              (4, {"verdict": "inconclusive"}), (4, {"verdict": "unsupported"})):
            self.call("compare", store("old.json"), store("new.json", {"name": "ecn", **added}),
                      status=status)

    def test_the_worst_regression_leads(self):
        def store(name, *rows):
            self.write(name, json.dumps({"schema": 1, "bench": {"kind": "dpdk"}, "results": [
                {"name": test, "verdict": verdict,
                 "metrics": {"response_ns": {"value": time, "low": time, "high": time}}}
                for test, verdict, time in rows]}))
        store("old.json", ("a", "pass", 100), ("b", "pass", 100), ("c", "pass", 100))
        for last, worst in [("pass", "b"), ("fail", "c")]:
            store("new.json", ("a", "pass", 101), ("b", "pass", 900), ("c", last, 102))
            done = self.call("compare", "old.json", "new.json", "--json", status=1)
            whole = json.loads(done.stdout)
            self.assertIn(f"The worst is in {worst}:", whole["reason"])
            self.assertEqual(whole["results"][1]["subject"], worst)

    def test_a_test_that_was_left_out_is_not_green(self):
        self.compare(*QUICK[:-1], "pause-response", status=4)
        self.assertEqual(self.changes()[0]["code"], "not-run-again")
