"""The first page of a run's report, and the page of a comparison."""
import json
import os
from xml.etree import ElementTree

from support.program import SOURCE, sets
from support.reports import FAILING, QUICK, ReportTest, whole_switch

RELEASED = os.path.join(SOURCE, "tests", "cli", "released", "results", "switch.json")


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def set_margin(result, verdict, margin):
    result["verdict"] = verdict
    result["metrics"]["margin_bytes"] = {"value": margin, "low": margin, "high": margin}


class Case(ReportTest):
    def parts(self, folder, name):
        page = ElementTree.fromstring(self.read(folder, "report.html"))
        return [each for each in page.iter() if name in each.get("class", "").split()]

    def text(self, folder, name):
        return words(self.parts(folder, name)[0])

    def matrix(self, folder):
        return [[words(cell) for cell in row]
                for row in self.parts(folder, "margins")[0].iter("tr")]

    def switch(self, links, ports=1):
        if not os.path.exists(self.path("run")):
            self.call(*QUICK, "--out", "run")
        return whole_switch(self.stored("run"), links, ports, priorities=2)

    def show(self, whole, folder, status):
        self.write("whole.json", json.dumps(whole))
        self.call("report", "whole.json", "--out", folder, status=status)


class Cover(Case):
    def test_one_link_has_its_margin_and_what_was_assumed(self):
        self.call(*FAILING, *sets("device.lossless=3,4", "tests.headroom.priorities=3",
                                  "deployment.peer_response=3us"), "--out", "out", status=1)
        worst = next(each for each in self.stored("out")["results"] if each.get("decisive")
                     and each["name"] == "headroom")["metrics"]
        headings, (link, measured, unmeasured) = self.matrix("out")
        self.assertEqual(headings[1:], ["Priority 3", "Priority 4"])
        self.assertIn("100G, 50 m", link)
        self.assertIn(f"FAIL {-worst['margin_bytes']['low']:,} B short", measured)
        self.assertIn(f"recommended {worst['required_buffer_bytes']['value']:,} B", measured)
        self.assertEqual(unmeasured, "NOT MEASURED")
        self.assertRegex(self.text("out", "testbed"), "^Tester .* a 100G, 3 m .*Switch under test")
        self.assertRegex(self.text("out", "cover"), "Waived: nothing Left out: lossless Assumed: "
                         "a cable of 50 m; the peer stops within 3 us;.* Accepted by")

    def test_a_released_result_has_its_margin_in_frames(self):
        self.call("report", RELEASED, "--out", "out")
        self.assertEqual(self.matrix("out")[1][1], "PASS 238 frames of 64 B spare")

    def test_a_nic_has_no_margin_and_no_production_link(self):
        self.call("run", "nic-smoke", "--model", "--only", "global-pause", "--out", "out")
        self.assertEqual(self.parts("out", "margins"), [])
        self.assertRegex(self.text("out", "testbed"), "NIC under test modelled: [a-z ]+$")

    def test_a_sweep_shows_each_port(self):
        self.call(*QUICK, *sets("device.ports=e1,e2"), "--out", "run")
        whole = self.stored("run")
        whole["results"].append({"name": "port-by-port", "device_port": "e3",
                                 "verdict": "inconclusive", "code": "port-not-tested"})
        self.show(whole, "out", 4)
        self.assertEqual(self.text("out", "ports"), "e1 PASS e2 PASS e3 not measured")
        self.assertIn("2 of 3 ports", self.matrix("out")[1][0])

    def test_a_kind_that_was_only_calculated_is_not_green(self):
        whole = self.switch(2)
        whole["results"][2:] = [{"name": "port-by-port", "link": "kind-1", "verdict": "unsupported",
                                 "device_port": "Ethernet16", "reason": "It is too fast."}]
        whole["links"][1]["priorities"][0]["calculated"] = {"verdict": "pass"}
        self.show(whole, "out", 4)
        _, measured, calculated = self.matrix("out")
        self.assertIn("Measured on Ethernet0, which stands for 15 more", measured[0])
        self.assertRegex(measured[1], "^PASS [0-9,]+ B spare configured 100,000 B measured [0-9]")
        self.assertIn("It is too fast.", calculated[0])
        self.assertEqual(calculated[1], "NOT MEASURED calculated: pass configured 100,001 B")
        self.assertEqual([each.get("class") for each in self.parts("out", "cell")],
                         ["cell pass"] * 2 + ["cell unmeasured"] * 2)

    def test_of_too_many_kinds_the_worst_are_in_front_and_all_are_behind(self):
        whole = self.switch(20)
        set_margin(whole["results"][-1], "fail", -512)
        self.show(whole, "out", 1)
        last = self.matrix("out")[-1]
        self.assertRegex(" | ".join(last), r"^kind-19 .*\| PASS .*\| FAIL 512 B short")
        self.assertRegex(self.text("out", "cover"), "the worst [1-9] of the 20 kinds")
        self.assertEqual(len(self.parts("out", "link")), 20)

    def test_the_smallest_frame_is_in_the_scope_with_a_pool_too(self):
        self.call(*QUICK, *sets("deployment.headroom_pool=9MiB", "deployment.ports=4"),
                  "--out", "out")
        self.assertIn("4 ports with 1 priority at once, frames of 64 B or more",
                      self.text("out", "cover"))


class Comparison(Case):
    def test_old_and_new_stand_side_by_side_with_plots(self):
        self.call(*QUICK, "--out", "old")
        self.call(*FAILING, *sets("model.response=1.5us"), "--out", "new", status=1)
        shown = self.call("compare", "old", "new", "--out", "out", status=1).stdout
        self.assertEqual(shown, self.call("compare", "old", "new", status=1).stdout)
        self.assertEqual(self.matrix("out")[1][1:], [self.matrix(each)[1][1]
                                                     for each in ("old", "new")])
        self.assertRegex(" ".join(map(words, self.parts("out", "differs"))),
                         r"response, typical 1\.[12]\d* us \(.*?\) 1\.[45]\d* us \(.*?\) WORSE")
        self.assertEqual([title.split()[0] for title in self.page("out").plots()],
                         ["Response", "Required", "Margin", "At"])

    def test_a_stored_comparison_gives_the_same_page(self):
        self.call(*QUICK, "--out", "old")
        self.call(*FAILING, "--out", "new", status=1)
        self.call("compare", "old", "new", "--out", "out", status=1)
        self.call("report", "out", "--out", "again", status=1)
        self.assertEqual(self.stored("again"), self.stored("out"))
        self.assertEqual(self.matrix("again"), self.matrix("out"))
        self.assertEqual(self.page("again").plots(), self.page("out").plots())
        self.assertEqual(len(self.page("again").plots()), 4)

    def changes(self, old, new, status):
        self.write("old.json", json.dumps(old))
        self.write("new.json", json.dumps(new))
        done = self.call("compare", "old.json", "new.json", "--json", status=status)
        return [(each["code"], each["subject"]) for each in json.loads(done.stdout)["results"][1:]]

    def test_results_are_paired_by_link_and_priority_on_whichever_port(self):
        old, new = self.switch(2), self.switch(2)
        for whole in (old, new):
            for number, result in enumerate(whole["results"]):
                set_margin(result, "pass", 1000 * (number + 1))
        new["results"].reverse()
        for result in new["results"]:
            result["device_port"] += "0"
        self.assertEqual(self.changes(old, new, 0), [])
        set_margin(new["results"][1], "fail", -1)
        (code, subject), = self.changes(old, new, 1)
        self.assertEqual(code, "worse-verdict")
        self.assertRegex(subject, "priority 0 on Ethernet16")

    def test_a_priority_that_was_left_out_is_not_green_but_a_size_may_go(self):
        old, new = self.switch(1), self.switch(1)
        old["results"].insert(0, {**old["results"][0], "metrics": {},
                                  "params": {"priority": 0, "frame_size": 448}})
        self.assertEqual([code for code, _ in self.changes(old, new, 0)], ["no-regression"])
        new["results"].pop()
        self.assertEqual(self.changes(old, new, 4)[-1][0], "not-run-again")
