"""Our frames, as decoders that others wrote see them."""
import os
import subprocess
import tempfile
import unittest

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.utils import rdpcap

FIELDS = """frame.len eth.dst vlan.id vlan.priority ip.dsfield.dscp ip.checksum.status udp.dstport
infiniband.bth.opcode infiniband.bth.destqp infiniband.bth.psn macc.opcode macc.pause_time
macc.cbfc.enbv macc.cbfc.pause_time.c3 macc.cbfc.pause_time.c7 _ws.expert.message
_ws.malformed""".split()


def decode(path):
    command = ["tshark", "-r", path, "-o", "ip.check_checksum:TRUE", "-T", "fields"]
    command += [word for field in FIELDS for word in ("-e", field)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [dict(zip(FIELDS, line.split("\t"))) for line in lines]


def icrc_is_right(packet):
    """scapy would take Ethernet padding for payload, so it gets the IP packet alone."""
    sent = bytes(packet[IP])[:packet[IP].len]
    rebuilt = IP(sent)
    rebuilt[BTH].icrc = None
    return bytes(rebuilt) == sent


class Decoders(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "frames.pcap")
            subprocess.run([os.environ["WRITE_FRAMES"], path], check=True)
            cls.rows = decode(path)
            cls.packets = rdpcap(path)

    def test_tshark_has_no_complaint(self):
        self.assertEqual(len(self.rows), 29)
        self.assertEqual([row for row in self.rows
                          if row["_ws.expert.message"] or row["_ws.malformed"]], [])

    def test_tshark_reads_the_pauses(self):
        xoff, xon, whole_link = self.rows[:3]
        self.assertEqual((xoff["eth.dst"], xoff["macc.opcode"], xoff["macc.cbfc.enbv"],
                          xoff["macc.cbfc.pause_time.c3"]),
                         ("01:80:c2:00:00:01", "0x0101", "0x0008", "65535"))
        self.assertEqual((xon["macc.cbfc.enbv"], xon["macc.cbfc.pause_time.c7"]), ("0x0080", "0"))
        self.assertEqual((whole_link["macc.opcode"], whole_link["macc.pause_time"]),
                         ("0x0001", "1234"))

    def test_tshark_reads_the_data(self):
        for index, row in enumerate(self.rows[3:]):
            size, tagged = int(row["frame.len"]) + 4, index % 2 == 1
            self.assertEqual((row["ip.dsfield.dscp"], row["ip.checksum.status"]), ("26", "1"))
            self.assertEqual((row["vlan.id"], row["vlan.priority"]),
                             ("100", "3") if tagged else ("", ""))
            if tagged and size < 66:
                self.assertEqual(row["udp.dstport"], "9")
                continue
            self.assertEqual((row["infiniband.bth.opcode"], row["infiniband.bth.destqp"],
                              row["infiniband.bth.psn"]), ("36", "0x000100", str(size * 1021)))

    def test_scapy_agrees_with_the_icrc(self):
        roce = [packet for packet in self.packets if BTH in packet]
        self.assertEqual(len(roce), 24)
        self.assertTrue(all(icrc_is_right(packet) for packet in roce))
        roce[0][BTH].psn ^= 1
        self.assertFalse(icrc_is_right(roce[0]))
