"""An emulated NIC whose host runs perftest, and the command that starts it."""
import os
import select
import socket
import struct

from support.program import result, sets
from support.testbed import OnVeth, quanta, waiting_frames

TESTER = ["run", "veth-nic-tester", *sets("listen=50ms")]


class ConnectedNic(OnVeth):
    SIDES = "b"

    def test_device_start_connects_it_and_is_ended_with_the_run(self):
        self.emulate("model.nic.host=perftest", profile="veth-nic")
        start = ("echo $PFCBENCH_COMMAND | tee -a commands > nic-control/start; "
                 "echo $$ >> shells; exec sleep 600 # hunter2")
        whole = self.conclusive(*TESTER, "--only", "global-pause,loss-recovery", "--out", "out",
                                *sets("device.start=" + start, "tests.loss-recovery.trials=3"),
                                verdict="pass")
        self.assertEqual(result(whole, "loss-recovery")["facts"]["recovery"], "go-back-N")
        self.assertCountEqual([line.split()[0] for line in self.read("commands").splitlines()],
                              ["ib_read_bw", "ib_write_bw"])
        for shell in self.read("shells").split():
            self.assertFalse(os.path.exists("/proc/" + shell))
        self.assertNotIn("hunter2", self.read("out/result.json") + self.read("out/report.html"))

    def test_the_command_is_printed_and_a_wrong_one_is_named(self):
        self.emulate("model.nic.host=perftest", profile="veth-nic")
        tester = self.start(*TESTER, "--only", "global-pause")
        line = next(each for each in tester.stderr if "on the NIC's host, run: " in each)
        command = line.split("run: ")[1]
        self.assertEqual(command, "ib_read_bw -R -F -T 106 -s 65536 -n 5 198.18.0.1\n")
        with open(self.path("nic-control/start"), "w") as start:
            start.write(command.replace("read", "write"))
        self.assertIn("refused our READ", " ".join(tester.communicate(timeout=60)[0].split()))

    def test_a_start_that_fails_ends_the_wait(self):
        done = self.call(*TESTER, *sets("device.start=exit 7"), status=4)
        self.assertIn("device.start failed with exit status 7", " ".join(done.stdout.split()))

    def test_a_start_that_stops_at_a_prompt_is_named_and_its_output_is_shown(self):
        done = self.call(*TESTER, *sets("device.start=echo far end | tr a-z A-Z; kill -TTIN $$"),
                         status=4)
        self.assertIn("as for a password", " ".join(done.stdout.split()))
        self.assertIn("FAR END", done.stderr)

    def test_a_start_keeps_off_the_polling_core_and_does_not_outlive_a_killed_run(self):
        tester = self.start(*TESTER, *sets("device.start=echo shell $$; exec sleep 600"))
        shell = int(next(each for each in tester.stderr if each.startswith("shell ")).split()[1])
        ended = os.pidfd_open(shell)
        self.addCleanup(os.close, ended)
        if len(allowed := os.sched_getaffinity(0)) > 1:
            self.assertEqual(os.sched_getaffinity(shell), allowed - {max(allowed)})
        tester.kill()
        self.assertTrue(select.select([ended], [], [], 30)[0])


class Mac(OnVeth):
    """vm/beside-tester.sh puts Soft-RoCE behind it."""

    def test_it_holds_its_hosts_frames_for_a_pause_and_the_wires_for_a_stall(self):
        self.emulate("ports.a.device=device-a", "model.response=0", "link.mtu=1500",
                     profile="soft-roce-mac")
        host, wire = self.watch("tester-a"), self.watch("tester-b")
        source = bytes.fromhex("020000000099")

        def arrives(port, is_wanted, seconds):
            while select.select([port], [], [], seconds)[0]:
                frame, (_, _, kind, *_) = port.recvfrom(2048)
                if kind != socket.PACKET_OUTGOING and is_wanted(frame):
                    return True
            return False

        def pause(time):
            return (bytes.fromhex("0180c2000001") + source +
                    struct.pack(">3H6xH", 0x8808, 0x0101, 1 << 3, time)).ljust(60, b"\0")

        data = (source + source + bytes.fromhex("0800456803e8")).ljust(1014, b"\0")
        wire.send(pause(65535))
        wire.send(data)
        self.assertTrue(arrives(host, data.__eq__, 30))
        host.send(data)
        self.assertFalse(arrives(wire, data.__eq__, 0.2))
        wire.send(pause(0))
        self.assertTrue(arrives(wire, data.__eq__, 30))

        self.write("nic-control/stall", "")
        for _ in range(1000):
            wire.send(data)
            if arrives(wire, quanta, 0.01):
                break
        else:
            self.fail("no XOFF came")
        list(waiting_frames(host))
        os.remove(self.path("nic-control/stall"))
        self.assertTrue(arrives(host, data.__eq__, 30))
