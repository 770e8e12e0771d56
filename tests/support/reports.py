"""Short runs that pass, fail and are undecided, and readers of the files that they write."""
import copy
import csv
import html.parser
import re
import subprocess

from support.program import ProgramTest, sets

EXACT = sets("model.chip=default", "model.tester.nic=ideal", "model.headroom=128KiB",
             "tests.pause-response.frame_sizes=1024")
QUICK = ("run", *EXACT,
         *sets("tests.pause-response.trials=40", "tests.headroom.frame_sizes=64,1024"),
         "--only", "pause-response,headroom")
FAILING = (*QUICK, *sets("model.headroom=48KiB"))
UNDECIDED = (*QUICK, *sets("tests.pause-response.max_response=1.25us"))


def whole_switch(run, links, ports, priorities):
    """A stored run of headroom, made into one that measured `ports` of each kind's 16."""
    headroom = next({**each, "series": {}}
                    for each in run["results"] if each["name"] == "headroom")
    kinds = [{"name": f"kind-{link}", "speed_bps": 100 * 10 ** 9, "cable_m": 5 + link,
              "interfaces": [f"Ethernet{16 * link + port}" for port in range(16)],
              "priorities": [{"priority": priority, "headroom_bytes": 100000 + link}
                             for priority in range(priorities)]} for link in range(links)]
    return {**run, "links": kinds, "results": [
        copy.deepcopy({**headroom, "link": kind["name"], "device_port": port,
                       "subject": f"priority {priority}",
                       "params": {**headroom["params"], "priority": priority}})
        for kind in kinds for port in kind["interfaces"][:ports] for priority in range(priorities)]}


class Page(html.parser.HTMLParser):
    """The elements and the text of report.html."""

    def __init__(self, markup):
        super().__init__()
        self.elements = []
        self.text = ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data

    def plots(self):
        return [attributes["aria-label"] for tag, attributes in self.elements if tag == "svg"]


class ReportTest(ProgramTest):
    def page(self, folder):
        return Page(self.read(folder, "report.html"))

    def rows(self, folder):
        return list(csv.DictReader(self.read(folder, "samples.csv").splitlines(), strict=True))

    def checked(self, folder, manifest="manifest.sha256"):
        """The files that the manifest vouches for, checked as the manual says."""
        number = manifest[len("manifest"):-len(".sha256")]
        lines = re.sub(r"\.(json|xml|csv|cfg|html)$", number + r"\g<0>",
                       self.read(folder, manifest), flags=re.MULTILINE)
        done = subprocess.run(["sha256sum", "--check", "--strict"], input=lines,
                              cwd=self.path(folder), capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return {line.rsplit(":", 1)[0] for line in done.stdout.splitlines()}
