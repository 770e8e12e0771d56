"""Judges what soft-roce.sh left behind. scripts/test-rdma.sh runs this."""
import itertools
import json
import re

from wire.vm.steps import STEPS, Steps

# The response in profiles/soft-roce-mac.cfg.
PLANTED_NS = 150e6


def value(result, metric):
    return result["metrics"][metric]["value"]


class AgainstSoftRoce(Steps):
    def assert_counts_agree(self, link, results, path_mtu):
        cases = itertools.product(("write", "send", "read"), (1, 4))
        for dscp, (operation, pairs) in enumerate(cases, 8):
            with self.subTest(operation=operation, pairs=pairs):
                out, _ = self.step(f"{link}-{operation}-{pairs}", 0)
                size, count = map(int, re.search(r"#bytes.*\n *(\d+) +(\d+)", out).groups())
                ours = [each for each in results if each["facts"]["dscp"] == str(dscp)]
                self.assertEqual(
                    [(each["facts"]["operation"], each["facts"]["path_mtu"]) for each in ours],
                    [(operation, path_mtu)] * pairs)
                self.assertEqual(sum(value(each, "messages") for each in ours), count)
                self.assertEqual(sum(value(each, "payload_bytes") for each in ours), size * count)
        for name, host in (("rping", "198.18.0.100"), ("rping6", "2001:2::100")):
            with self.subTest(name):
                self.step(f"{link}-{name}", 0)
                ours, = (each for each in results if each["facts"]["operation"] == "rping" and
                         each["facts"]["source"] == host)
                # Each ping is a READ, a WRITE and four SENDs. The last of those may still be
                # unacknowledged when rping disconnects.
                self.assertIn(20 * (2 * 10000 + 4 * 16) - value(ours, "payload_bytes"),
                              (0, 16) if link == "clean" else (0, 16, 10016))

    def test_the_counts_agree_on_a_clean_link(self):
        """A busy host may make one end late, which is a retry but no loss."""
        total, *results = self.document("clean", 0, 4)["results"]
        self.assert_counts_agree("clean", results, "4096")
        self.assertIn(total["code"], ("no-errors", "repeated-frames", "tester-drops"))

    def test_the_counts_agree_when_one_frame_in_a_hundred_is_dropped(self):
        total, *results = self.document("lossy", 1, 4)["results"]
        self.assert_counts_agree("lossy", results, "1024")
        self.assertEqual(total["code"], "tester-drops" if value(total, "tester_drops") else "nak")
        self.assertEqual([each["drops"] > 0 for each in self.document("drops", 0)], [True, True])


class SoftRoceAsNic(Steps):
    """Judges what beside-tester.sh left behind."""

    def results(self, name):
        stored = STEPS / name / "result.json"
        self.assertTrue(stored.exists(), (STEPS / f"{name}.err").read_text())
        return json.loads(stored.read_text())["results"]

    def test_by_itself_it_never_stops(self):
        self.step("prepare", 0)
        self.assertEqual(self.results("bare")[0]["code"], "never-stops")
        self.step("bare-ib_read_bw", 0)

    def test_behind_an_emulated_mac_the_response_is_found_within_a_frame_slot(self):
        found, = self.results("nic")
        self.assertEqual(found["code"], "within-limit", found["reason"])
        slot_ns = (found["params"]["frame_size"] + 20) * 8e9 / found["params"]["speed_bps"]
        response = found["metrics"]["response_ns"]
        self.assertAlmostEqual(response["value"], PLANTED_NS, delta=slot_ns)
        self.assertTrue(response["low"] <= PLANTED_NS <= response["high"], response)
        self.step("nic-ib_read_bw", 0)

    def test_it_recovers_by_going_back(self):
        found, = self.results("recovery")
        self.assertEqual((found["verdict"], found["facts"]["recovery"]), ("pass", "go-back-N"))
        self.step("recovery-ib_write_bw", 1)

    def test_its_connection_survives_fills_of_every_kind(self):
        """SENDs, padded WRITEs, and in the search for the cell size other WRITEs. The buffer has
        20 cells, and one holds the WRITE that blocks it. Soft-RoCE says how many WRITEs it got."""
        results = {each["params"]["frame_size"]: each for each in self.results("headroom")}
        for size in (64, 4218):
            with self.subTest(size):
                self.assertIn("capacity_frames", results[size]["metrics"], results[size]["reason"])
                self.assertEqual(value(results[size], "capacity_frames"), 19)
        self.step("headroom-ib_write_bw", 0)
        asked = (STEPS / "headroom.err").read_text()
        self.assertEqual(asked.count("run: ib_write_bw"), 1, asked)
