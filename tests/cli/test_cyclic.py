"""Cyclic streams as tshark sees them, and the profiles that describe them."""
import os
import re
import subprocess
import unittest

from support.program import ProgramTest, document, pfcbench, result, sets

FIELDS = """frame.time_epoch frame.len vlan.priority pn_rt.frame_id pn_rt.cycle_counter pn_rt.ds
pn_rt.transfer_status ecatf.length ecat.cmd ecat.idx ecat.cnt _ws.expert.message
_ws.malformed eth.src eth.dst""".split()


def stream(name, *keys):
    return [f"streams.{name}.{key}" for key in keys]


class Frames(ProgramTest):
    def decode(self, profile, *settings):
        path = self.path("frames.pcap")
        document("generate", profile, "--pcap", path, "--count", "3", *sets(*settings))
        lines = subprocess.run(
            ["tshark", "-r", path, "-T", "fields", *[f"-e{field}" for field in FIELDS]],
            capture_output=True, text=True, check=True).stdout.splitlines()
        os.remove(path)
        rows = [dict(zip(FIELDS, line.split("\t"))) for line in lines]
        self.assertEqual({row["_ws.expert.message"] + row["_ws.malformed"] for row in rows}, {""})
        return rows

    def test_a_cell_is_profinet_with_its_provider_stopped(self):
        rows = self.decode("profinet-rt")
        self.assertEqual(len(rows), 3 * 48)
        for place, row in enumerate(rows):
            cycle, device = divmod(place, 48)
            phase = 80 * (148 * min(device, 32) + 84 * max(0, device - 32))
            self.assertEqual(round(float(row["frame.time_epoch"]) * 1e9), cycle * 10**6 + phase)
            self.assertEqual([int(row[field], 0) for field in FIELDS[1:7]],
                             [124 if device < 32 else 60, 6, 0x8000 + device, 32 * cycle, 0x25, 0])

    def test_each_device_has_an_address_of_its_own(self):
        rows = self.decode(
            "profinet-rt", *stream("far", "type=profinet", "from=b"),
            *stream("master", "type=ethercat"),
            *stream("out", "type=profinet", "from=b", "sender=controller", "device=33", "copies=2"))
        ends = {row["pn_rt.frame_id"]: (row["eth.src"], row["eth.dst"]) for row in rows}
        outputs = [ends.pop(str(0x8000 + 49 + copy)) for copy in range(2)]
        sources = {source for source, _ in ends.values()}
        self.assertEqual(len(sources), 50)
        self.assertEqual({int(source[:2], 16) & 3 for source in sources}, {2})
        self.assertEqual(outputs, [ends[str(0x8000 + 32 + copy)][::-1] for copy in range(2)])

    def test_other_shapes_and_live_frames(self):
        rows = self.decode(
            "ethercat", "link.speed=1G",
            *stream("fast", "type=profinet", "cycle=31.25us", "frame_id=256", "provider=running"),
            *stream("slow", "type=profinet", "cycle=512ms", "frame_size=1518", "copies=2",
                    "phase=100ms", "start=1ms"),
            *stream("small", "type=ethercat", "frame_size=64", "command=read-write"))

        def of(field, value, *wanted):
            return [tuple(row[each] for each in wanted) for row in rows if row[field] == value]
        self.assertEqual(of("pn_rt.frame_id", "256", "pn_rt.cycle_counter", "pn_rt.ds"),
                         [("0", "0x35"), ("1", "0x35"), ("2", "0x35")])
        self.assertEqual(of("pn_rt.cycle_counter", "16384", "frame.time_epoch", "frame.len"),
                         [("0.513000000", "1514"), ("0.613000000", "1514")])
        self.assertEqual(of("frame.len", "508", "ecat.cmd", "ecat.idx", "ecat.cnt")[2],
                         ("0x0a,0x0a,0x0a,0x0a", "0x02,0x01,0x02,0x03", "0,0,0,0"))
        self.assertEqual(of("frame.len", "60", "vlan.priority", "ecat.cmd", "ecatf.length")[0],
                         ("", "0x0c,0x0c", "0x002c"))


class Profiles(unittest.TestCase):
    def test_the_examples_pass_on_their_models(self):
        for name in ("profinet-rt", "profinet-irt", "ethercat"):
            whole = document("run", name, *sets("tests.cyclic.duration=200ms"))
            self.assertEqual(whole["verdict"], "pass", name)

    def test_the_ring_example_passes_and_fails(self):
        for outage, verdict in (("120ms", "pass"), ("500ms", "fail")):
            whole = document("run", "profinet-ring", *sets("model.ring.outage=" + outage))
            self.assertEqual({each["verdict"] for each in whole["results"]}, {verdict})

    def test_a_long_table_shows_the_worst_devices_and_counts_the_rest(self):
        shown = pfcbench("run", "profinet-ring", *sets(
            "streams.valve.copies=40", "streams.io.watchdog_factor=2",
            "tests.switchover.settle=200ms")).stdout
        self.assertEqual(re.findall(r"^ +(\S+) .* FAIL$", shown, re.MULTILINE),
                         ["io/1", "io/2", "io/3", "io/4"])
        self.assertIn("worst of 44, of which 4 did not pass", shown)

    def test_generate_times_a_reflected_frame_there_and_back(self):
        times = []
        for reflect in ("false", "true"):
            whole = document("generate", "ethercat", "--count", "50",
                             *sets("streams.process-data.reflect=" + reflect))
            metrics = result(whole, "generate")["metrics"]
            self.assertEqual(metrics["rx_frames"]["value"], 50)
            times.append(metrics["latency_ns"]["value"])
        self.assertAlmostEqual(times[1] / times[0], 2, delta=0.1)

    def test_mistakes_name_the_key_and_the_cure(self):
        for setting, words in (
                ("streams.drive.cycle=100us", "multiple of 31.25us"),
                ("streams.drive.cycle=250us", "Lengthen the cycle"),
                ("streams.drive.cycle=1s", "512ms"),
                ("streams.drive.frame_size=1519", "64 to 1518"),
                ("streams.drive.phase=50us", "Use at most 31.25 us"),
                ("streams.drive.frame_id=64500", "0xfc00"),
                ("streams.drive.rate=1%", "no such thing"),
                ("streams.drive.to=none", "second port"),
                ("device.break_link=true", "Give device.mend_link too"),
                ("tests.cyclic.burst_frame=9000", "raise link.mtu"),
                ("tests.cyclic.pause_time=1ms", "flow_control")):
            done = pfcbench("run", "profinet-rt", *sets(setting))
            self.assertEqual(done.returncode, 2, setting)
            self.assertIn(words, " ".join(done.stderr.split()))
            self.assertIn(setting.split("=")[0].split(".")[-1], done.stderr)
