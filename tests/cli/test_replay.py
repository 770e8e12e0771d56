"""Streams that replay a capture."""
import gzip
import os
import random
import time

from scapy.layers.inet import IP, UDP

from support.capture_files import A, B, ethernet, frames_in, pcap, pcapng, pfc, roce, with_fcs
from support.industrial_frames import datagrams, profinet
from support.program import CORES, ProgramTest, document, profile, result, sets, values

NULL = ["generate", profile("null-speed"), *sets(f"cores={CORES[-1]}", "listen=0")]
noise = random.Random(1)
FRAMES = [ethernet(A, B, 0x88b5, noise.randbytes(size)) for size in (46, 1500, 47, 700, 46)]
TIMED = list(zip((0, 1000, 5000, 6000, 8000), FRAMES))


def keys(path, *others, name="r"):
    return sets(*(f"streams.{name}.{key}" for key in ("type=replay", f"file={path}", *others)))


class Replay(ProgramTest):
    def sent(self, content, *others, arguments=()):
        """(nanoseconds, frame) as they would leave. The result is kept in self.replay."""
        whole = document("generate", "model", "--pcap", self.path("out.pcap"), *arguments,
                         *keys(self.save(content), *others))
        self.replay = result(whole, "replay")
        self.notes = " ".join(self.replay["notes"])
        self.assertEqual((whole["verdict"], self.replay["judged"]), ("pass", False),
                         whole["reason"])
        return frames_in(self.path("out.pcap"))

    def times(self, *arguments, **options):
        return [each for each, _ in self.sent(*arguments, **options)]

    def frames(self, *arguments):
        return [each for _, each in self.sent(*arguments)]

    def test_every_format_leaves_byte_for_byte_at_its_own_times(self):
        for content in (pcap(TIMED), pcapng(TIMED, ">"), gzip.compress(pcap(TIMED, nano=False))):
            self.assertEqual(self.sent(content), TIMED)

    def test_speed_rate_loops_count_and_start(self):
        content = pcap(TIMED)
        self.assertEqual(self.times(content, "speed=200%", "start=1us"),
                         [1000, 1500, 3500, 4000, 5000])
        self.assertEqual(self.times(content, "rate=1kpps"), [n * 10**6 for n in range(5)])
        self.assertEqual(self.times(content, "rate=1G")[:3], [0, 84 * 8, (84 + 1538) * 8])
        self.assertEqual(self.sent(content, "loops=2"),
                         TIMED + [(at + 10000, each) for at, each in TIMED])
        self.assertEqual(self.frames(content, "rate=max", "loops=3", "count=7"), (2 * FRAMES)[:7])
        self.assertEqual(len(self.sent(content, "loops=0", arguments=("--duration", "1ms"))), 500)
        self.assertEqual(len(self.sent(content, "loops=0", arguments=("--count", "12"))), 12)

    def test_a_file_that_is_longer_than_the_ring_loops(self):
        frames = [ethernet(A, B, 0x88b5, noise.randbytes(noise.randrange(1501)))
                  for _ in range(7000)]
        self.assertTrue(self.frames(pcap([(0, each) for each in frames]), "loops=2") == 2 * frames)
        self.assertIn("The link is too slow", self.notes)

    def test_short_frames_are_padded_and_an_fcs_is_left_to_the_port(self):
        self.assertEqual(self.frames(pcap(TIMED, snap=64)),
                         [each[:64].ljust(len(each), b"\0") for each in FRAMES])
        self.assertRegex(self.notes, "snap length.*: 2 frames")
        self.assertEqual(self.frames(pcap([(0, FRAMES[0][:42])])), [FRAMES[0][:42] + bytes(18)])
        self.assertEqual(values(self.replay)["padded_frames"], 1)
        self.assertEqual(self.sent(pcap([(at, with_fcs(each)) for at, each in TIMED])), TIMED)
        self.assertRegex(self.notes, "FCS.*: 5 frames")

    def test_times_that_go_back_keep_the_order(self):
        frame = FRAMES[0]
        times = self.times(pcap([(at, frame) for at in (0, 2000, 1000, 3000, -10**9, 500 - 10**9)]))
        self.assertEqual(times, [0, 2000, 2006, 3000, 3006, 3500])
        self.assertRegex(self.notes, "goes back.*: 2 frames")

    def test_other_link_types_are_left_out_and_interfaces_are_merged(self):
        content = pcapng(TIMED, links=((1, 9), (113, 9), (1, 9)), choose=lambda each: len(each) % 3)
        self.assertEqual(self.frames(content), [each for each in FRAMES if len(each) % 3 != 1])
        self.assertRegex(self.notes, "link type 113.*2 interfaces")
        self.assertIn("LEFT OUT 1 of the capture's 5", self.replay["reason"])

    def test_pauses_go_only_if_asked_for_and_end_with_xon(self):
        whole_link = ethernet(B, bytes.fromhex("0180c2000001"), 0x8808, b"\0\1\xff\xff")
        frames = [FRAMES[0], pfc(9, 2), pfc(9, 3), pfc(9, 4), pfc(0, 3), whole_link]
        content = pcap([(1000 * number, each) for number, each in enumerate(frames)])
        self.assertEqual(self.frames(content), frames[:1])
        sent = self.frames(content, "pauses=send")
        self.assertEqual(sent[:6], frames)
        self.assertEqual([each[12:].rstrip(b"\0").hex() for each in sent[6:]],
                         ["880801010014", "88080001"])
        cut = self.sent(content, "pauses=send", arguments=("--duration", "1500ns"))
        self.assertIn("ENDED with 4 still to send", self.replay["reason"])
        self.assertEqual(cut[-1][1][12:].rstrip(b"\0").hex(), "880801010004")

    def test_outputs_go_only_if_asked_for(self):
        def fieldbus(status, command):
            return [profinet([1], status=status)[0][1],
                    ethernet(A, B, 0x88a4, datagrams((command, 0, bytes(4), 0)))]
        harmless, live = fieldbus(0x25, 10), fieldbus(0x35, 12)
        live += [ethernet(A, B, 0x0800, bytes(IP(dst="192.0.2.1", src="192.0.2.2")
                                              / UDP(dport=port) / bytes(80)))
                 for port in (34962, 34964)]
        content = pcap([(0, each) for each in harmless + live])
        self.assertEqual(self.frames(content), harmless)
        self.assertEqual(self.frames(content, "outputs=send"), harmless + live)

    def test_what_returns_is_neither_foreign_nor_another_streams(self):
        document("generate", "model", "--pcap", self.path("own.pcap"), "--count", "200", *sets(
            "streams.a.rate=1%", "streams.b.rate=1%", "streams.b.type=tcp",
            "streams.c.type=profinet",
            "streams.c.cycle=31.25us"))
        others = self.save(pcap([(1000 * number, roce(number)) for number in range(300)]))
        beside = sets("streams.data.count=500", "streams.data.rate=5%", "streams.data.copies=3")
        for streams in (beside, []):
            whole = document("generate", "model", *keys(self.path("own.pcap")),
                             *keys(others, name="s"), *streams)
            self.assertEqual((whole["verdict"], whole["results"][0].get("judged", True)),
                             ("pass", bool(streams)), whole["reason"])
            self.assertEqual([values(each)["rx_frames"] for each in whole["results"][1:]],
                             [500] * (3 if streams else 0) + [600, 300])
            self.assertEqual(values(whole["results"][0]).get("duplicate_frames", 0), 0)
            self.assertEqual([port["foreign_frames"] for port in whole["ports"]], [0, 0])
            self.assertNotIn("lost_frames", values(result(whole, "replay")))

    def test_loss_that_a_replayed_address_causes_is_not_the_devices(self):
        data = sets("streams.data.count=500", "streams.data.rate=5%")
        receiver = "020000007e01"  # the modelled port b
        path = self.save(pcap([(0, ethernet(bytes.fromhex(receiver), A, 0x88b5, b""))]))
        whole = document("generate", "model", *data, *keys(path, "rate=1kpps", "start=100us"))
        self.assertEqual((whole["verdict"], result(whole, "stream")["code"]),
                         ("inconclusive", "misaddressed"))

    def test_it_obeys_pfc_and_is_the_same_each_time(self):
        path = self.save(pcap([(100 * number, roce(number, rest=bytes(900)))
                               for number in range(99)]))
        arguments = ("generate", "model", "--duration", "1ms", *keys(path, "loops=0"), *sets(
            "generate.obey_pfc=true", "model.tester.nic=ideal", "streams.storm.type=pfc",
            "streams.storm.storm=500us"))
        replay = result(document(*arguments), "replay")
        self.assertEqual(replay["verdict"], "pass", replay["reason"])
        self.assertGreater(values(replay)["paused_ns"], 200000)
        self.assertEqual(replay, result(document(*arguments), "replay"))

    def test_a_slow_tester_is_not_the_devices_fault(self):
        whole = document("generate", "model", *keys(self.save(pcap(TIMED)), "loops=200"),
                         *sets("model.tester.frame_cost=5us"))
        self.assertEqual((whole["verdict"], result(whole, "replay")["code"]),
                         ("inconclusive", "rate-not-reached"))

    def long_file(self, megabytes):
        """It is small on the disk, and slow to unpack."""
        head, block = pcap([]), pcap([(0, FRAMES[1])] * 686)[24:]
        return self.write(f"{megabytes}.gz", gzip.compress(head) + gzip.compress(block) * megabytes)

    def test_memory_does_not_grow_with_the_file_and_a_slow_reader_is_named(self):
        peaks = []
        for megabytes in (40, 300):
            tester = self.start(*NULL, "--out", "out", *keys(self.long_file(megabytes)))
            peaks.append(os.wait4(tester.pid, 0)[2].ru_maxrss)
            replay = result(self.stored("out"), "replay")
            self.assertEqual(values(replay)["tx_frames"], 686 * megabytes)
        self.assertLess(peaks[1] - peaks[0], 20000)
        self.assertEqual((replay["verdict"], replay["code"]), ("inconclusive", "reader-too-slow"))

    def test_a_file_that_is_truncated_in_mid_run_gives_no_verdict(self):
        path = self.save(pcap([(0, FRAMES[1])] * 7000))
        self.write("stats", "")
        tester = self.start(*NULL, "--out", "out", "--duration", "60s", "--stats", "stats",
                            *keys(path, "loops=0", "rate=1G"))
        while tester.poll() is None and not self.read("stats"):
            time.sleep(0.05)
        os.truncate(path, 0)
        self.assertEqual(tester.wait(60), 4)
        self.assertEqual(result(self.stored("out"), "replay")["code"], "capture-changed")

    def test_the_path_is_relative_to_the_profile(self):
        self.write("lab/day.pcap", pcap(TIMED))
        self.write("lab/load.cfg", 'link = { speed = "10G"; };\n'
                   'streams = ( { name = "day"; type = "replay"; file = "day.pcap"; } );\n')
        self.assertIn("replayed 5 frames", self.call("generate", "lab/load.cfg").stdout)
        os.remove(self.path("lab/day.pcap"))
        self.assertRegex(self.call("generate", "lab/load.cfg", status=2).stderr,
                         "load.cfg:2: file: .*day.pcap can't be opened")

    def test_what_cannot_be_replayed_is_refused_with_the_remedy(self):
        jumbo = pcap(TIMED + [(9000, FRAMES[1] + b"x")])
        for content, others, remedy in (
                (b"", (), "no pcap or pcapng"), (pcap([]), (), "holds no frames"),
                (pcap(TIMED)[:-5], (), "editcap"), (pcap(TIMED, link=113), (), "link type 113"),
                (pcap([(0, pfc(9))]), (), 'pauses = "send"'), (jumbo, (), "link.mtu = 1501"),
                (pcap(TIMED), ("rate=1%", "speed=50%"), "can't both hold"),
                (pcap(TIMED), ("rate=100Mpps",), "of its 100G link"),
                (pcap(TIMED), ("vlan=5",), "no such thing"),
                (pcap(TIMED + [(10**17, FRAMES[0])]), (), "--duration")):
            self.assert_refused(["generate", "model", *sets("link.mtu=1500"),
                                 *keys(self.save(content), *others)], remedy)
        self.assert_refused(["generate", "model", *keys(self.save(pcap(TIMED[:1]))),
                             *sets("streams.data.rate=1%")], "give it a lower `rate`")
        self.assert_refused(["generate", "model", *keys(self.folder)], "no plain file")
        self.assert_refused(["generate", "model", *sets("streams.r.type=replay")], "`file`")
        self.assertEqual(self.sent(jumbo, "oversize=skip", arguments=sets("link.mtu=1500")), TIMED)
