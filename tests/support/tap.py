"""Runs one unittest module and reports in TAP, so that meson counts and shows each skip.

With --own-network the module runs in a network namespace of its own, or is skipped.
"""
import os
import signal
import subprocess
import sys
import unittest

JOURNALS = "/run/pfcbench"
# A test that kills the tester leaves a journal, which `pfcbench ports` would report ever after.
OWN_NETWORK = ["unshare", "--net", "--mount", "sh", "-ec",
               f'mkdir -p {JOURNALS}; mount -t tmpfs -o mode=755 tmpfs {JOURNALS}; exec "$@"', "sh"]


class TapResult(unittest.TestResult):
    def report(self, outcome, test, remark=""):
        print(f"{outcome} - {test.id().split('.', 2)[-1]}{remark}", flush=True)

    def addSuccess(self, test):
        self.report("ok", test)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.report("ok", test, f" # SKIP {reason}")

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self.report("not ok", test)
        print(self.failures[-1][1], file=sys.stderr)

    def addSubTest(self, test, subtest, err):
        if err:
            self.addFailure(subtest, err)

    addError = addFailure


def main():
    module = sys.argv[-1]
    # Under nohup the program would inherit, and honour, a request to ignore it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    if "--own-network" in sys.argv:
        if subprocess.run([*OWN_NETWORK, "true"], stderr=subprocess.DEVNULL).returncode != 0:
            print("1..1\nok - all # SKIP making a network namespace needs root")
            return 0
        os.environ["OWN_NETWORK"] = "1"
        os.execvp("unshare", [*OWN_NETWORK, sys.executable, __file__, module])
    suite = unittest.defaultTestLoader.loadTestsFromName(module)
    print(f"1..{suite.countTestCases()}")
    return 0 if suite.run(TapResult()).wasSuccessful() else 1


sys.exit(main())
