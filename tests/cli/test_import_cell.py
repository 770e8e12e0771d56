"""`import` of captures of running PROFINET and EtherCAT networks."""
import gzip
import lzma
import os
import struct
import subprocess
import unittest

from support.capture_files import (A, B, Analysis, CaptureTest, ethernet, frames_in, pcap, pcapng,
                                   roce)
from support.industrial_frames import MILLISECOND, connect, datagrams, ethercat, profinet, release
from support.program import PFCBENCH, SOURCE, document, value

SHARED = os.path.join(SOURCE, "..", "shared")
MICROSECOND = 1000


def station(number):
    return bytes.fromhex("00005e0053") + bytes([0x10 + number])


def stream(ends, frame_id, cycle_us, phase_us, size=68, priority=6, vlan=0):
    """For 160 ms. Every eighth frame is late, and so is the last."""
    tag = struct.pack(">HH", 0x8100, priority << 13 | vlan)
    count = 160_000 // cycle_us
    return [((phase_us + cycle * cycle_us + 40 * (cycle % 8 == 7 or cycle == count - 1))
             * MICROSECOND,
             ethernet(*ends, 0x8892, struct.pack(">H", frame_id) + b"\xa5" * (size - 28) +
                      struct.pack(">HBB", cycle * cycle_us * 32 // 1000, 0x35, 0), tag))
            for cycle in range(count)]


class Imports(CaptureTest):
    def round_trip(self, capture):
        """Imports it and runs it on the model. Returns the path of the profile's own traffic."""
        self.imported = self.call("import", capture)
        profile, own = self.write("cell.cfg", self.imported.stdout), self.path("own.pcap")
        self.run_result = document("run", profile, "--model", "--set",
                                   "tests.cyclic.search=false", "--set",
                                   "tests.cyclic.duration=400ms")
        self.assertEqual(self.run_result["verdict"], "pass", self.run_result["reason"])
        if os.path.exists(own):
            os.remove(own)
        self.call("generate", profile, "--pcap", own, "--count", "20")
        return own

    def assert_same_streams(self, capture, own):
        def streams(path):
            return sorted(((each["facts"]["protocol"], each["params"].get("frame_id", 0),
                            each["params"]["frame_size"], value(each, "cycle_ns"), each)
                           for each in Analysis(path).all("cyclic")), key=lambda each: each[:4])
        theirs, ours = streams(capture), streams(own)
        self.assertEqual([each[:3] for each in ours], [each[:3] for each in theirs])
        self.assertGreater(len(ours), 0)
        for our, their in zip(ours, theirs):
            self.assertAlmostEqual(our[3] / their[3], 1, delta=0.002)
        for *_, their in theirs:
            for address in (their["facts"]["source"], their["facts"]["destination"]):
                self.assertNotIn(address, self.imported.stdout)
                self.assertNotIn(address, [our["facts"][end] for *_, our in ours
                                           for end in ("source", "destination")])


class MadeHere(Imports):
    def test_a_cell_keeps_its_devices_sizes_cycles_phases_and_priorities(self):
        planted = [((station(1), A), 0x8000, 1000, 0), ((A, station(1)), 0x8000, 1000, 300, 90),
                   ((A, station(2)), 0x8001, 4000, 2500, 400, 5, 20),
                   ((station(2), A), 0x8002, 4000, 3100, 200, 5, 20),
                   ((station(2), A), 0x8003, 16000, 9700), ((station(3), A), 0x0100, 250, 125)]
        capture = self.save(pcap(sorted(frame for each in planted for frame in stream(*each))))
        first = {}
        for time, frame in frames_in(self.round_trip(capture)):
            first.setdefault((frame[18:20], len(frame) + 4), (time, frame))
            self.assertEqual(frame[-2] & 0x10, 0, "the provider must be stopped")
            self.assertNotIn(b"\xa5" * 4, frame)
        addresses = {}
        for ends, frame_id, cycle, phase, *rest in planted:
            size, priority, vlan = [*rest, *(68, 6, 0)[len(rest):]]
            time, frame = first.pop((struct.pack(">H", frame_id), size))
            self.assertEqual(time, phase * MICROSECOND)
            self.assertEqual(frame[14:16], struct.pack(">H", priority << 13 | vlan))
            for real, own in zip(ends, (frame[6:12], frame[:6])):
                self.assertEqual(addresses.setdefault(real, own), own)
        self.assertEqual((first, len(set(addresses.values()) - set(addresses))), ({}, 4))
        self.assertEqual(sorted(each["params"]["cycle_ns"] for each in self.run_result["results"]
                                if each["name"] == "cyclic"),
                         sorted(each[2] * MICROSECOND for each in planted))

    def test_outputs_with_one_frame_id_are_told_apart(self):
        capture = self.save(pcap(sorted(frame for number in (1, 2) for frame in stream(
            (A, station(number)), 0x8000, 4000, 100 * number))))
        self.assertEqual([each["subject"].split(" to ")[1]
                          for each in Analysis(capture).all("cyclic")],
                         [station(1).hex(":"), station(2).hex(":")])
        self.assert_same_streams(capture, self.round_trip(capture))

    def test_a_connection_gives_the_watchdog_and_the_controller(self):
        request, answer = connect(12)
        capture = self.save(gzip.compress(pcapng(sorted(
            [(0, request), (1000, answer), *profinet(range(1, 40)),
             *profinet(range(1, 40), lambda _: 500_000, (B, A), 0x8002)]))))
        self.assert_same_streams(capture, self.round_trip(capture))
        self.assertRegex(self.imported.stdout, r'0x8001;\s+from = "b"; sender = "controller"')
        self.assertEqual(self.imported.stdout.count("watchdog_factor = 12;"), 2)
        self.assertIn("without a tag", self.imported.stderr)

    def test_a_stream_that_is_seen_twice_is_written_once(self):
        again = [(40 * MILLISECOND, release()), *profinet(range(3000, 3040), frame_id=0x8005)]
        for content in (pcap(profinet(range(40)) + again),
                        pcapng(sorted(profinet(range(40)) +
                                      profinet(range(40), lambda _: 9000, status=0x15)),
                               links=((1, 9), (1, 9)), choose=lambda frame: frame[-2] == 0x15)):
            self.assertEqual(self.call("import", self.save(content)).stdout.count("type ="), 1)

    def test_ethercat_only_reads_and_not_the_plants_addresses(self):
        second = [(time + 400_000, ethernet(A, b"\xff" * 6, 0x88a4,
                                            datagrams((11, 0x30000, b"\xa5" * 200, 0))))
                  for time in range(0, 60 * MILLISECOND, 2 * MILLISECOND)]
        capture = self.save(pcap(sorted(ethercat(range(60), lambda _: 1) + second)))
        own = self.round_trip(capture)
        self.assert_same_streams(capture, own)
        self.assertEqual(len({frame[6:12] for _, frame in frames_in(own)}), 1)
        for _, frame in frames_in(own):
            command, _, address = struct.unpack_from("<BBI", frame, 16)
            self.assertEqual((command, address >> 30), (10, 3))
            self.assertNotIn(b"\xa5" * 4, frame)

    def test_a_capture_can_be_piped_in(self):
        content = pcap(profinet(range(40)))
        from_file = self.call("import", self.save(content)).stdout
        piped = subprocess.run([PFCBENCH, "import", "-"], input=content, capture_output=True)
        self.assertEqual(piped.stdout.decode().split("link =")[1], from_file.split("link =")[1])
        named = subprocess.run([PFCBENCH, "import", "/dev/stdin"], input=content,
                               capture_output=True)
        self.assertIn(b"give - as the file", named.stderr)

    def test_a_file_of_neither_kind_is_explained_as_a_capture(self):
        content = pcap(profinet(range(40)))
        self.assert_refused(["import", self.save(content[:20])], "is truncated")
        self.assert_refused(["import", self.save(lzma.compress(content))], "Unpack it first")

    def test_what_is_left_out_or_damaged_is_said(self):
        content = pcap(sorted(profinet(range(40)) + profinet(range(2), frame_id=0x8009)))
        done = self.call("import", self.save(content[:-10]), "--speed", "1G")
        self.assertIn("0x8009 is left out", done.stderr)
        self.assertIn("is truncated", done.stderr)
        self.assertIn('speed = "1G"', done.stdout)
        self.assert_refused(["import", self.save(pcap([(0, roce(0))]))], "no PROFINET or EtherCAT")
        self.assert_refused(["import", self.save(content), "--chip", "trident-3"], "no bearing")
        many = [frame for number in range(513)
                for frame in profinet(range(3), frame_id=0x8000 + number)]
        self.assert_refused(["import", self.save(pcap(sorted(many)))], "over 512")


@unittest.skipUnless(os.path.isdir(os.path.join(SHARED, "captures")), "needs ../shared/captures")
class FromOutside(Imports):
    def test_the_profiles_traffic_has_the_captures_streams_and_cycles(self):
        for name in ("profinet-rt-cyclic.pcap", "ethercat-dc.pcapng"):
            capture = os.path.join(SHARED, "captures", name)
            self.assert_same_streams(capture, self.round_trip(capture))

    def test_discovery_alone_is_no_cell(self):
        self.assert_refused(["import", os.path.join(SHARED, "captures", "profinet-dcp-vlan.pcap")],
                            "no PROFINET or EtherCAT stream")
