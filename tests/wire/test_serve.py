"""`serve` on veth, where the kernel is the DUT and checks our counts with its own."""
import glob
import io
import json
import os
import pathlib
import subprocess
import unittest
import zlib

from scapy.utils import RawPcapReader

from support.otg import (ANY_PORT, FOREVER, RECORDINGS, ServerTest, choice, config, flow, packets,
                         recording, storm, wait_for)
from support.program import CORES, sets
from support.testbed import OnVeth, ip, quanta, waiting_frames

TESTER = ("veth-tester", *sets("listen=50ms", f"cores={CORES[-1]}"))
FCS_BYTES = 4


def sysctl(name, value):
    pathlib.Path("/proc/sys/net", name).write_text(value)


def kernel_counts(side):
    """What the DUT's port on that side has seen, in the API's terms for the tester's port."""
    shown = subprocess.check_output(["ip", "-json", "-stats", "link", "show", f"device-{side}"])
    counters = json.loads(shown)[0]["stats64"]
    counts = {}
    for ours, theirs in (("tx", counters["rx"]), ("rx", counters["tx"])):
        counts[f"frames_{ours}"] = theirs["packets"]
        counts[f"bytes_{ours}"] = theirs["bytes"] + FCS_BYTES * theirs["packets"]
    return counts


def forwarded_packets():
    names, counts = pathlib.Path("/proc/net/snmp").read_text().splitlines()[:2]
    return int(counts.split()[names.split().index("ForwDatagrams")])


class SilentVeth(OnVeth, ServerTest):
    def setUp(self):
        if os.path.exists("/proc/sys/net/ipv6"):
            sysctl("ipv6/conf/default/disable_ipv6", "1")
        ip("link set lo up")
        super().setUp()


class Bridged(SilentVeth):
    def setUp(self):
        super().setUp()
        # A bridge that snoops sends IGMP of its own.
        self.add_link("bridge0", "type bridge mcast_snooping 0")
        ip("link set device-a master bridge0", "link set device-b master bridge0",
           "link set bridge0 up")

    def finish_flows(self, client):
        wait_for(client.has_stopped)
        client.transmit("stop")
        return {name: (row["frames_tx"], row["frames_rx"])
                for name, row in client.metrics().items()}

    def test_counts_are_the_kernels(self):
        client = self.serve(*TESTER)
        client.call("POST", "/config", config(
            flow("small", packets(300), size=64), flow("large", packets(200), 400, 1518),
            flow("back", packets(100), path="ba"), storm(packets(20))))
        # By now the ports have shown their addresses to the DUT.
        before = {side: kernel_counts(side) for side in self.SIDES}
        client.transmit("start")
        self.assertEqual(self.finish_flows(client), {"small": (300, 300), "large": (200, 200),
                                                     "back": (100, 100), "storm": (20, 0)})
        ports = client.metrics("port")
        self.assertEqual(ports["b"]["bytes_rx"], 300 * 64 + 200 * 1518)
        for side in self.SIDES:
            counts = {key: now - before[side][key] for key, now in kernel_counts(side).items()}
            self.assertEqual({key: ports[side][key] for key in counts}, counts, side)

    def test_loss_is_what_the_dut_dropped(self):
        client = self.serve(*TESTER)
        ip("link set device-b mtu 1000")
        client.run(flow("fits", packets(100)), flow("too large", packets(50), 500, 1200))
        self.assertEqual(self.finish_flows(client), {"fits": (100, 100), "too large": (50, 0)})
        self.assertEqual([row["loss"] for row in client.metrics().values()], [0, 100])
        self.assertEqual([kernel_counts("a")["frames_tx"], kernel_counts("b")["frames_rx"]],
                         [150, 100])

    def test_a_capture_has_the_wires_frames_with_their_fcs(self):
        client = self.serve(*TESTER)
        for form in ("pcap", "pcapng"):
            client.call("POST", "/config", config(
                flow("f", packets(40)),
                captures=[{"name": "c", "port_names": ["b"], "format": form}]))
            wire = self.watch("device-b")
            client.capture("start")
            client.transmit("start")
            self.assertEqual(self.finish_flows(client), {"f": (40, 40)})
            client.capture("stop")
            file = io.BytesIO(client.call("POST", "/monitor/capture", {"port_name": "b"}))
            expected = [frame + zlib.crc32(frame).to_bytes(FCS_BYTES, "little")
                        for frame in waiting_frames(wire)]
            self.assertEqual([len(frame) for frame in expected], [128] * 40)
            self.assertEqual([frame for frame, _ in RawPcapReader(file)], expected)

    def test_a_running_flows_rate_is_changed(self):
        client = self.serve(*TESTER)
        client.run(flow("f", FOREVER, pps=1))
        client.call("PATCH", "/config", choice("flows", {
            "property_names": ["rate"], "flows": [flow("f", FOREVER, pps=2000)]}))
        wait_for(lambda: kernel_counts("a")["frames_tx"] > 500)
        client.transmit("stop")
        self.assertEqual(client.metrics()["f"]["frames_tx"], kernel_counts("a")["frames_tx"])

    def test_a_missed_rate_is_an_error_unless_the_backlog_is_short(self):
        client = self.serve(*TESTER, *sets("link.speed=100G"))
        client.run(flow("f", packets(200), pps=80_000_000))
        self.assertEqual(self.finish_flows(client), {"f": (200, 200)})
        client.run(flow("f", FOREVER, pps=80_000_000))
        wait_for(lambda: client.ask("POST", "/monitor/metrics", {"choice": "flow"})[0] == 500)

    def test_a_signal_ends_a_storm_with_xon(self):
        client, wire = self.serve(*TESTER), self.watch("device-b")
        client.run(storm(pps=20))
        wait_for(lambda: kernel_counts("b")["frames_tx"] > 2)
        self.server.terminate()
        self.assertEqual(self.server.wait(30), 0)
        sent = [quanta(frame) for frame in waiting_frames(wire)]
        self.assertEqual((sent[0], sent[-1]), (0xffff, 0))

    def test_it_serves_on_when_only_its_first_line_is_read(self):
        client = self.serve(*TESTER)
        self.server.stdout.close()
        client.run(flow("f", packets(200)))
        self.assertEqual(self.finish_flows(client), {"f": (200, 200)})

    @unittest.skipUnless(len(CORES) > 1, "there is no other core")
    def test_a_clients_thread_stays_off_the_polling_core(self):
        client = self.serve(*TESTER)
        # With libmicrohttpd 1.0, an answer would end the connection and its thread.
        client.connect()
        tasks = pathlib.Path(f"/proc/{self.server.pid}/task").iterdir()
        threads = [int(task.name) for task in tasks if (task / "comm").read_text()[:3] == "MHD"]
        self.assertEqual([os.sched_getaffinity(each) for each in threads], [set(CORES[:-1])] * 2)

    def test_a_link_that_is_in_use_is_refused(self):
        self.chatter("device-b", [b"\xff" * 6 + bytes.fromhex("020000000099 88b5") + bytes(46)])
        done = self.call("serve", *TESTER, *ANY_PORT, *sets("listen=1s"), status=3)
        self.assertEqual(done.stdout, "")
        self.assertIn("--force b", done.stderr)


def hurried(body):
    """With a fiftieth of each flow's time."""
    if not isinstance(body, dict):
        return [hurried(each) for each in body] if isinstance(body, list) else body
    return {key: value / 50 if key in ("seconds", "nanoseconds") else hurried(value)
            for key, value in body.items()}


@unittest.skipUnless(os.path.isdir(RECORDINGS), "the recordings are not here")
class Recorded(SilentVeth):
    """What sonic-mgmt's helpers really sent. The kernel routes it, and ignores the pauses."""

    def setUp(self):
        super().setUp()
        sysctl("ipv4/ip_forward", "1")
        for side, address in (("a", "20.1.1.0/31"), ("b", "20.1.1.2/31")):
            ip(f"link set device-{side} address 02:00:00:00:00:01",
               f"address add {address} dev device-{side}")

    def replay(self, client, name):
        """Waits where the helpers did. Returns the metrics of the data flows."""
        def data_flows():
            return [row for key, row in client.metrics().items() if key != "Pause Storm"]

        for request in recording(name):
            body = hurried(request["body"])
            if request["path"] == "/monitor/metrics":
                wait_for(lambda: all(row["transmit"] == "stopped" for row in data_flows()))
            if body and body.get("choice") == "ipv4_neighbors":
                wait_for(lambda: [
                    each.get("link_layer_address")
                    for each in client.call("POST", request["path"], body)["ipv4_neighbors"]
                ] == ["02:00:00:00:00:01"] * 2)
            client.call(request["method"], request["path"], body)
        return data_flows()

    def test_every_recording(self):
        client = self.serve(*TESTER)
        names = [pathlib.Path(path).stem for path in glob.glob(RECORDINGS + "/*.jsonl")]
        self.assertTrue(names)
        for name in names:
            with self.subTest(name):
                before = forwarded_packets()
                rows = self.replay(client, name)
                self.assertEqual(sum(row["frames_tx"] for row in rows),
                                 forwarded_packets() - before)
                for row in rows:
                    self.assertTrue(0 < row["frames_tx"] == row["frames_rx"], row)
