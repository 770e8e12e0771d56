"""report.html in Chromium, on screen and in print."""
import base64
import json
import shutil
import subprocess
import unittest

from support.program import sets
from support.reports import FAILING, QUICK, UNDECIDED, ReportTest, whole_switch

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.print_page_options import PrintOptions
except ImportError:
    webdriver = None

RUNS = {
    "pass": (*QUICK, *sets("name=<script>alert(1)</script><img src=x>")),
    "fail": FAILING,
    "inconclusive": UNDECIDED,
    "ecn": ("run", "congestion", "--only", "ecn,pause-duration"),
    "forwarding": ("run", "rfc2544"),
    "cyclic": ("run", "profinet-rt", "--only", "cyclic"),
    "gates": ("run", "gates"),
    "overview": ("report", "pass", "fail", "inconclusive"),
    "compare": ("compare", "pass", "fail"),
}
PLOTS = {"pass": "One pause", "ecn": "ECN curve", "cyclic": "Cyclic jitter",
         "gates": "When each gate is open"}


@unittest.skipUnless(webdriver and shutil.which("chromedriver") and shutil.which("pdftotext"),
                     "it needs chromium-driver, python3-selenium and poppler-utils")
class Browser(ReportTest):
    def open_browser(self):
        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1000,800",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.addCleanup(browser.quit)
        return browser

    def load(self, browser, url):
        """Returns what the page asked for."""
        browser.get_log("performance")
        browser.get(url)
        events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"] == url]

    def pages(self, browser, paper=None):
        return subprocess.run(
            ["pdftotext", "-", "-"], input=base64.b64decode(browser.print_page(paper)),
            capture_output=True, check=True).stdout.decode().split("\f")[:-1]

    def test_it_loads_quietly_and_prints(self):
        browser = self.open_browser()
        self.write("loud.html", '<img src="absent.png">')
        self.assertEqual(len(self.load(browser, "file://" + self.path("loud.html"))), 2)
        self.assertTrue(browser.get_log("browser"))
        for name, arguments in RUNS.items():
            self.call(*arguments, "--out", name, status=(0, 1, 4))
            url = "file://" + self.path(name, "report.html")
            self.assertEqual(self.load(browser, url), [url])
            self.assertEqual(browser.get_log("browser"), [])
            text = browser.execute_script("return document.body.innerText")
            whole = self.stored(name)
            outcome = whole["verdict"] if whole.get("judged", True) else "measured"
            self.assertRegex(text, rf"^{outcome.upper()}\s.*MODELLED")
            self.assertIn(PLOTS.get(name, ""), text)
            self.assertTrue(browser.execute_script(
                "return document.documentElement.scrollWidth <= window.innerWidth"))
            pages = self.pages(browser)
            self.assertTrue(all("MODELLED" in page for page in pages))
            digest = self.read(name, "manifest.sha256")[:16]
            self.assertTrue(all(digest in page for page in pages))
            self.assertIn("Accepted by", pages[-1 if name in ("overview", "compare") else 0])

    def test_the_fullest_first_page_fits_one_sheet(self):
        browser = self.open_browser()
        self.call(*QUICK, "--out", "run")
        for links, ports, priorities in [(2, 16, 2), (3, 1, 4), (12, 1, 2), (5, 8, 8)]:
            whole = whole_switch(self.stored("run"), links, ports, priorities)
            whole.update(name="A long title. " * 30, reason="A long reason. " * 60)
            whole["results"] += [
                {"name": f"test-{number}", "verdict": "unsupported", "code": "tester-lacks-ports",
                 "waived": number < 2, "waiver": "A long excuse. " * 30} for number in range(20)]
            self.write("full.json", json.dumps(whole))
            self.call("report", "full.json", "--out", "full", status=4)
            browser.get("file://" + self.path("full", "report.html"))
            for width, height in [(21.0, 29.7), (21.59, 27.94)]:
                paper = PrintOptions()
                paper.page_width, paper.page_height, paper.page_ranges = width, height, ["1"]
                self.assertIn("certifies nothing", " ".join(self.pages(browser, paper)[0].split()))
