"""Do no harm, on DPDK ports."""
import json
import signal

from scapy.layers.l2 import Ether

from cli.test_decoders import BTH, icrc_is_right
from support.program import document, pfcbench, sets
from support.testbed import QUICK_TESTER, TESTER, OnVeth, ip, quanta, waiting_frames

OTHER_HOST = bytes.fromhex("020000000099")
FOREIGN = b"\xff" * 6 + OTHER_HOST + b"\x88\xb5" + bytes(46)
LLDP = bytes.fromhex("0180c200000e") + OTHER_HOST + b"\x88\xcc\x0a\x06core\x1b1" + bytes(40)
# In frames. The preflight sends far fewer, and the first fill has over a thousand.
INTO_FIRST_FILL = 500


class Guards(OnVeth):
    def assert_guarded(self, cause, *arguments):
        watcher = self.watch("device-b")
        done = pfcbench(*TESTER, *arguments)
        self.assertEqual(done.returncode, 3, done.stdout)
        self.assertIn(cause, done.stderr)
        self.assertIn("--force b", done.stderr)
        self.assertEqual([frame for frame in waiting_frames(watcher)
                          if frame[12:14] in (b"\x88\x08", b"\x08\x00")], [])

    def test_an_interface_with_an_address(self):
        ip("address add 192.0.2.1/24 dev tester-b")
        self.assert_guarded("has an address (192.0.2.1)")
        self.assertIn("No frame", document(*QUICK_TESTER, "--force", "tester-b")["reason"])

    def test_an_interface_with_a_route(self):
        ip("route add 198.51.100.0/24 dev tester-b")
        self.assert_guarded("has a route")

    def test_an_interface_with_a_master(self):
        self.add_link("bridge0", "type bridge")
        ip("link set tester-b master bridge0")
        self.assert_guarded("has a master (bridge0)")

    def test_foreign_traffic(self):
        self.chatter("device-b", [FOREIGN])
        self.assert_guarded("foreign traffic")
        self.assertGreater(document(*QUICK_TESTER, "--force", "b")["ports"][1]["foreign_frames"], 0)

    def test_an_unexpected_neighbour(self):
        self.chatter("device-b", [LLDP])
        self.assert_guarded('neighbour "core\ufffd1"', *sets("ports.b.neighbour=leaf1"))
        self.assertEqual(document(*QUICK_TESTER)["ports"][1]["neighbour"], "core\x1b1")

    def test_a_signal_in_mid_hold_sends_xon_and_keeps_the_results(self):
        self.emulate("model.xoff=2MiB")
        for stop in (signal.SIGINT, signal.SIGTERM):
            pauses, data = self.watch("device-b"), self.watch("device-a")
            tester = self.start(*QUICK_TESTER, "--json", "--only", "headroom")
            data.settimeout(60)
            sent_to_dut = []
            while len(sent_to_dut) < INTO_FIRST_FILL:
                frame = data.recv(2048)
                sent_to_dut += [frame] * (frame[12:14] == b"\x08\x00")
            tester.send_signal(stop)
            whole = json.loads(tester.communicate(timeout=30)[0])
            self.assertEqual((tester.returncode, whole["interrupted"]), (4, True))
            sent = [quanta(frame) for frame in waiting_frames(pauses) if quanta(frame) is not None]
            self.assertIn(0xffff, sent)
            self.assertEqual(sent[-1], 0)
            # These came through DPDK's buffers, and not straight from the frame builder.
            packets = [Ether(frame) for frame in sent_to_dut[-20:]]
            self.assertTrue(all(icrc_is_right(packet) for packet in packets))
            self.assertEqual([packet[BTH].psn - packets[0][BTH].psn for packet in packets],
                             list(range(20)))
