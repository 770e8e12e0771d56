"""`respond` on a veth, with a host that is a few frames. vm/soft-roce.sh has a real one."""
import json
import struct
import time
import zlib

from support.program import sets
from support.testbed import OnVeth

RESPOND = ["respond", "endpoint", "--json",
           *sets("ports.b.device=tester-b", "link.speed=1G", "link.mtu=1500")]
HOST, TESTER = bytes([198, 18, 0, 100]), bytes([198, 18, 0, 1])
BTH, CM_BODY = 42, 86
REJECT, REPLY = 0x12, 0x13


def roce(destination, opcode, queue_pair, number, rest):
    def headers(varying):
        length = 24 + len(rest)
        return struct.pack(">BBHIBBH4s4sHHHHBBHBBHI", 0x45, varying & 255, 20 + length, 0,
                           varying & 255, 17, varying, HOST, TESTER, 49152, 4791, length, varying,
                           opcode, 0, 0xffff, varying & 255, *divmod(queue_pair, 1 << 16),
                           number % (1 << 24))
    icrc = zlib.crc32(b"\xff" * 8 + headers(0xffff) + rest)
    return destination + b"\2\0\0\0\0\x64\x08\0" + headers(0) + rest + struct.pack("<I", icrc)


class Respond(OnVeth):
    SIDES = "b"

    def begin(self):
        self.endpoint = self.start_device(*RESPOND, *sets("listen=50ms"))
        self.port = self.watch("device-b")
        self.port.settimeout(30)
        self.port.send(b"\xff" * 6 + b"\2\0\0\0\0\x64" + bytes.fromhex("0806 0001 0800 0604 0001") +
                       b"\2\0\0\0\0\x64" + HOST + bytes(6) + TESTER)
        self.mac = self.hear()[6:12]

    def hear(self):
        while (frame := self.port.recv(2048))[:6] != b"\2\0\0\0\0\x64":
            pass
        return frame

    def ask_to_connect(self, mtu_code, expected):
        body = struct.pack(">I4xQ16xI14xB", 7, 0x1060000 + 18515, 9 << 8, mtu_code << 4)
        mad = struct.pack(">I12xH6x", 0x01070203, 0x10) + body
        self.port.send(roce(self.mac, 0x64, 1, 0,
                            struct.pack(">II", 0x80010000, 1) + mad.ljust(256, b"\0")))
        answer = self.hear()
        self.assertEqual(answer[CM_BODY - 7], expected)
        return [word >> 8 for word in struct.unpack_from(">12xI4xI", answer, CM_BODY)]

    def write(self, *offsets):
        """Returns the result of the queue pair."""
        self.begin()
        queue_pair, first = self.ask_to_connect(3, REPLY)
        for offset in offsets:
            self.port.send(roce(self.mac, 0x0a, queue_pair, first + offset,
                                struct.pack(">12xI", 1000) + bytes(1000)))
            while self.hear()[BTH] != 0x11:
                pass
        total, result = self.finish(self.endpoint)["results"]
        self.assertEqual(total["code"], result["code"])
        self.assertEqual(result["metrics"]["messages"]["value"], 3)
        self.assertEqual(result["metrics"]["payload_bytes"]["value"], 3000)
        return result["verdict"], result["code"]

    def test_writes_are_counted(self):
        self.assertEqual(self.write(0, 1, 2), ("pass", "no-errors"))

    def test_a_lost_frame_fails(self):
        self.assertEqual(self.write(0, 2, 1, 2), ("fail", "nak"))

    def test_a_path_that_dies_within_a_message_does_not_pass(self):
        self.begin()
        queue_pair, first = self.ask_to_connect(3, REPLY)
        for offset, (opcode, size) in enumerate([(0x0a, 1024), (0x06, 4096)]):
            self.port.send(roce(self.mac, opcode, queue_pair, first + offset,
                                struct.pack(">12xI", size) + bytes(1024)))
        time.sleep(2)
        self.assertEqual([each["code"] for each in self.finish(self.endpoint)["results"]],
                         ["no-answer"] * 2)

    def test_a_path_mtu_that_does_not_fit_is_refused_with_the_remedy(self):
        self.begin()
        self.ask_to_connect(5, REJECT)
        whole = self.finish(self.endpoint)
        self.assertEqual(whole["results"][0]["code"], "refused-mtu")
        self.assertIn("link.mtu", whole["reason"])

    def test_a_second_lldp_neighbour_ends_the_run_and_it_does_not_pass(self):
        self.begin()
        queue_pair, first = self.ask_to_connect(3, REPLY)
        self.port.send(roce(self.mac, 0x0a, queue_pair, first,
                            struct.pack(">12xI", 1000) + bytes(1000)))
        self.hear()
        for station in (b"\1", b"\2"):
            self.port.send(bytes.fromhex("0180c200000e 0200000000") + station + b"\x88\xcc" +
                           bytes(46))
        whole = json.loads(self.endpoint.communicate(timeout=60)[0])
        self.assertEqual([each["code"] for each in whole["results"]], ["shared-link", "no-errors"])
        self.assertIn("--force b", whole["reason"])
        self.assertEqual(self.endpoint.returncode, 4)

    def test_a_link_that_is_in_use_is_left_alone(self):
        self.chatter("device-b", [b"\xff" * 6 + b"\2\0\0\0\0\x64\x88\xb5" + bytes(46)], 0.005)
        process = self.start(*RESPOND, "--duration", "1s")
        self.assertIn("--force b", process.communicate(timeout=30)[1])
        self.assertEqual(process.returncode, 3)
