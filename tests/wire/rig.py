"""Two veth pairs in this process's own network namespace, and devices to put between them."""
import json
import os
import socket
import subprocess
import unittest

from support.program import PFCBENCH, document, profile, sets

CORES = sorted(os.sched_getaffinity(0))
# The shared profile, on whichever core this host has.
TESTER = ["run", profile("veth-switch"), *sets(f"cores={CORES[-1]}")]
QUICK_TESTER = TESTER + sets("listen=50ms")
NOISE = {"host-stall", "rate-not-reached", "unsteady-output"}


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def open_port(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    port.bind((name, 0))
    return port


@unittest.skipUnless(os.environ.get("OWN_NETWORK"), "runs only in a namespace of its own")
class OnVeth(unittest.TestCase):
    def setUp(self):
        for side in "ab":
            ip(f"link add tester-{side} type veth peer name device-{side}",
               f"link set tester-{side} up", f"link set device-{side} up")
            self.addCleanup(ip, f"link delete tester-{side}")

    def start(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   text=True)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_device(self, *command):
        process = self.start("taskset", "-c", str(CORES[0]), *command)
        self.assertIn("ready", process.stderr.readline())
        return process

    def emulate(self, *settings):
        return self.start_device(PFCBENCH, "emulate", "veth-device", "--json", *sets(*settings))

    def finish(self, process):
        process.terminate()
        return json.loads(process.communicate(timeout=30)[0])

    def conclusive(self, *arguments):
        """Skips if the host is the stated reason for having no verdict."""
        if len(CORES) < 2:
            self.skipTest("the tester and the device need a core each")
        whole = document(*arguments)
        unsure = [each for each in whole["results"] if each["verdict"] == "inconclusive"]
        if unsure and all(NOISE & set(each["voided"]) or "too few to be sure" in each["reason"]
                          for each in unsure):
            self.assertNotIn("WIRE_RUNS", os.environ, whole["reason"])
            self.skipTest("the host is too busy: " + whole["reason"])
        return whole
