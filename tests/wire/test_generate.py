"""`generate` on veth. These count frames, so no stall can change them."""
import json
import random
import signal

from support.capture_files import A, B, ethernet, pcap, pfc
from support.program import CORES, document, pfcbench, profile, result, sets, value
from support.testbed import OnVeth, ip, open_port, quanta, waiting_frames

GENERATE = ["generate", profile("veth-switch"), *sets(f"cores={CORES[-1]}", "listen=50ms")]
STORM = sets("streams.data.count=400", "streams.data.rate=50%", "streams.storm.type=pfc",
             "streams.storm.storm=1s")


class Streams(OnVeth):
    def test_every_kind_of_stream_crosses_a_cable(self):
        kinds = ("send", "write", "ack", "cnp", "udp")
        streams = [f"streams.{kind}{version}.{key}" for kind in kinds for version in (4, 6)
                   for key in (f"type={kind}", f"ip={version}", "vlan=5", "rate=500pps")]
        whole = document(*GENERATE, "--count", "50", *sets(
            "link.speed=1G", "ports.b.device=device-a", "generate.check_icrc=true", *streams))
        total = whole["results"][0]["metrics"]
        counts = [total[name]["value"] for name in ("rx_frames", "lost_frames", "icrc_bad")]
        self.assertEqual(counts, [500, 0, 0])

    def test_it_obeys_the_emulators_pauses_or_overruns_it(self):
        self.emulate("model.headroom=256KiB")
        for obey, overrun in (("true", False), ("false", True)):
            whole = document(*GENERATE, *STORM, *sets("generate.obey_pfc=" + obey))
            lost = result(whole, "stream")["metrics"]["lost_frames"]["value"]
            self.assertEqual(lost > 0, overrun)

    def assert_a_signal_ends_the_pauses(self, port, *settings):
        with open_port(port) as watcher:
            watcher.settimeout(60)
            tester = self.start(*GENERATE, "--json", *sets(*settings))
            while quanta(watcher.recv(2048)) != 0xffff:
                continue
            tester.send_signal(signal.SIGTERM)
            self.assertTrue(json.loads(tester.communicate(timeout=30)[0])["interrupted"])
            sent = [quanta(frame) for frame in waiting_frames(watcher)]
        self.assertEqual([each for each in sent if each is not None][-1], 0)

    def test_a_signal_ends_a_storm_with_xon(self):
        self.assert_a_signal_ends_the_pauses(
            "device-b", "streams.storm.type=pfc", "streams.storm.storm=100s")

    def test_a_wrong_neighbour_in_mid_run_ends_a_storm_with_xon_and_is_no_pass(self):
        with open_port("device-b") as watcher:
            watcher.settimeout(60)
            tester = self.start(*GENERATE, "--json", "--duration", "1000s", *sets(
                "ports.b.neighbour=leaf1", "streams.storm.type=pfc", "streams.storm.storm=900s",
                "streams.data.rate=100pps", "generate.max_loss=100%"))
            while quanta(watcher.recv(2048)) != 0xffff:
                continue
            watcher.send(ethernet(A, bytes.fromhex("0180c200000e"), 0x88cc, b"\x0a\x04core"))
            whole = json.loads(tester.communicate(timeout=60)[0])
            sent = [quanta(frame) for frame in waiting_frames(watcher)]
        self.assertEqual([each for each in sent if each is not None][-1], 0)
        self.assertEqual((tester.returncode, whole["results"][0]["code"]), (4, "wrong-neighbour"))

    def test_a_replayed_capture_leaves_byte_for_byte_beside_a_stream(self):
        noise = random.Random(1)
        frames = [ethernet(A, B, 0x88b5, noise.randbytes(noise.randrange(1501)))
                  for _ in range(300)]
        path = self.save(pcap([(number * 500000, each) for number, each in enumerate(frames)]))
        watcher = self.watch("device-b")
        self.bridge()
        ip("link set bridge0 type bridge ageing_time 0")
        whole = document(*GENERATE, *sets(
            "link.speed=1G", "streams.r.type=replay", f"streams.r.file={path}", "streams.r.loops=2",
            "streams.data.count=100", "streams.data.rate=500pps"))
        self.assertEqual([each for each in waiting_frames(watcher) if each[6:12] == A], 2 * frames)
        self.assertEqual([value(result(whole, name), "rx_frames") for name in ("replay", "stream")],
                         [600, 100])
        self.assertEqual(whole["ports"][1]["foreign_frames"], 0)

    def test_a_signal_ends_replayed_pauses_with_xon(self):
        path = self.save(pcap([(0, pfc(0xffff)), (10**7, pfc(0xffff))]))
        self.assert_a_signal_ends_the_pauses("device-a", *("streams.r." + key for key in (
            "type=replay", f"file={path}", "loops=0", "pauses=send")))

    def lossless_run(self):
        """Returns once its frames flow."""
        with open_port("device-a") as watcher:
            watcher.settimeout(60)
            tester = self.start(*GENERATE, "--json", "--count", "1000", *sets(
                "ports.b.device=net_af_packet1,iface=device-a", "traffic.rate=1000pps",
                "generate.max_loss=0%"))
            while watcher.recv(2048)[36:38] != (4791).to_bytes(2, "big"):
                continue
        return tester

    def test_a_link_that_goes_down_in_mid_run_gives_no_verdict(self):
        tester = self.lossless_run()
        ip("link set device-a down")
        whole = json.loads(tester.communicate(timeout=30)[0])
        self.assertEqual(tester.returncode, 4)
        self.assertIn("went down", whole["reason"])

    def test_foreign_and_malformed_frames_in_mid_run_are_listed_apart(self):
        noise = random.Random(1)
        tester = self.lossless_run()
        with open_port("tester-a") as stranger:
            for _ in range(100):
                stranger.send(bytes.fromhex("020000000042 020000000043 0800")
                              + noise.randbytes(noise.randrange(1, 200)))
        whole = json.loads(tester.communicate(timeout=30)[0])
        total = whole["results"][0]["metrics"]
        self.assertEqual((total["rx_frames"]["value"], total["lost_frames"]["high"]), (1000, 0))
        self.assertEqual(whole["ports"][1]["foreign_frames"], 100)

    def test_no_given_address_is_sent_onto_a_link_in_use(self):
        self.chatter("device-b", [bytes.fromhex("020000000042 020000000043 0800") + bytes(46)])
        watcher = self.watch("device-a")
        done = pfcbench(*GENERATE, *sets("listen=1s", "streams.s.src_mac=02:00:00:00:00:43"))
        self.assertIn("foreign traffic", done.stderr)
        self.assertNotIn("020000000043", [frame[6:12].hex() for frame in waiting_frames(watcher)])

    def test_it_has_the_guards_of_a_run(self):
        ip("link set device-b down")
        self.assertIn("link of port b is down", document(*GENERATE)["reason"])
        ip("address add 192.0.2.1/24 dev tester-a")
        self.assertEqual(pfcbench(*GENERATE).returncode, 3)
