"""veth pairs in this process's own network namespace, and DUTs to put between them."""
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import threading
import unittest

from support.program import CORES, PFCBENCH, SOURCE, ProgramTest, profile, sets
from support.stalls import DOUBTS, Stalls

# The shared profile, on whichever core this host has.
TESTER = ["run", profile("veth-switch"), *sets(f"cores={CORES[-1]}")]
QUICK_TESTER = TESTER + sets("listen=50ms")
OTHER_SWITCH = os.path.join(SOURCE, "tests", "support", "other_switch.py")
# In seconds, as the program's default is.
RETRY_BUDGET = 10


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def open_port(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    port.bind((name, 0))
    return port


def quanta(frame):
    """Of priority 3; None if the frame is no PFC frame."""
    return int.from_bytes(frame[24:26], "big") if frame[12:16] == b"\x88\x08\x01\x01" else None


def retry_budget(arguments):
    given = re.findall(r"retry_budget=(\d+)s", " ".join(map(str, arguments)))
    return int(given[-1]) if given else RETRY_BUDGET


def waiting_frames(port):
    port.setblocking(False)
    try:
        while True:
            yield port.recv(2048)
    except BlockingIOError:
        return


@unittest.skipUnless(os.environ.get("OWN_NETWORK"), "runs only in a namespace of its own")
class OnVeth(ProgramTest):
    """For each of SIDES, tester-SIDE is cabled to device-SIDE."""
    SIDES = "ab"

    def setUp(self):
        super().setUp()
        self.devices = []
        for side in self.SIDES:
            self.add_pair(f"tester-{side}", f"device-{side}")

    def add_link(self, name, kind):
        ip(f"link add {name} {kind}")
        self.addCleanup(ip, f"link delete {name}")

    def add_pair(self, name, peer):
        self.add_link(name, f"type veth peer name {peer}")
        ip(f"link set {name} up", f"link set {peer} up")

    def bridge(self):
        self.add_link("bridge0", "type bridge")
        ip("link set device-a master bridge0", "link set device-b master bridge0",
           "link set bridge0 up")

    def watch(self, name):
        port = open_port(name)
        self.addCleanup(port.close)
        return port

    def chatter(self, name, frames, interval=0.02):
        port, done = self.watch(name), threading.Event()

        def repeat():
            for frame in itertools.cycle(frames):
                if done.wait(interval):
                    return
                port.send(frame)
        thread = threading.Thread(target=repeat)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(done.set)

    def start_device(self, *arguments, program=PFCBENCH, says="ready"):
        process = self.start(*arguments, command=("taskset", "-c", str(CORES[0]), program))
        self.devices.append(process)
        if says:
            self.assertIn(says, process.stderr.readline())
        return process

    def emulate(self, *settings, profile="veth-device"):
        return self.start_device("emulate", profile, "--json", *sets(*settings))

    def other_switch(self, *options):
        return self.start_device(OTHER_SWITCH, "device-a", "device-b", *options,
                                 program=sys.executable)

    def finish(self, process):
        process.terminate()
        return json.loads(process.communicate(timeout=30)[0])

    def timed(self, *arguments, timeout=120, stdin=None):
        """The JSON of a run in real time. self.stalls has what the host did to it."""
        if self.devices and len(CORES) < 2:
            self.skipTest("the tester and the DUT need a core each")
        with open(self.path("stdout"), "w") as output, open(self.path("stderr"), "w") as errors:
            tester = self.start(*arguments, "--json", stdin=stdin, stdout=output, stderr=errors)
        self.stalls = Stalls([tester, *self.devices], (CORES[0], CORES[-1]))
        self.stalls.watch(timeout)
        self.assertIn(tester.wait(), (0, 1, 4), self.read("stderr"))
        print(f"# stalls took at most {self.stalls.worst(1) * 1e3:.0f} ms of a second, "
              f"and {self.stalls.worst(RETRY_BUDGET) * 1e3:.0f} ms of {RETRY_BUDGET}")
        return json.loads(self.read("stdout"))

    def excuse(self, explained, evidence, outcome):
        """Fails unless stalls explain the outcome. Returns the text for a skip."""
        text = f"{evidence} this: {outcome}"
        if not explained or "WIRE_RUNS" in os.environ:
            self.fail(text)
        return text

    def conclusive(self, *arguments, verdict=None, attempts=1, doubts=DOUBTS, **options):
        """The JSON of a run with no inconclusive result, and with only that verdict if it is given.

        If stalls explain every inconclusive result, it tries again and at last skips. If they
        don't, it fails. So does a wrong verdict, however busy the host was.
        """
        for _ in range(attempts):
            whole = self.timed(*arguments, **options)
            for each in whole["results"]:
                if verdict and each["verdict"] != "inconclusive":
                    self.assertEqual(each["verdict"], verdict, f"{each['name']}: {each['reason']}")
            excuses = [
                self.excuse(*self.stalls.explain(each, retry_budget(arguments), doubts),
                            f"{each['name']}: {each['reason']} Voided: {each.get('voided')}")
                for each in whole["results"] if each["verdict"] == "inconclusive"]
            if not excuses:
                return whole
        return self.skipTest(excuses[0])
