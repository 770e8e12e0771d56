"""`analyze` on one link written in many ways, on damaged files, and on each protocol."""
import gzip
import json
import os
import random
import struct
import subprocess

from support.capture_files import (A, B, Analysis, CaptureTest, block, ethernet, paused_link, pcap,
                                   pcapng, pfc, piped, roce, with_fcs)
from support.program import document, pfcbench, result, values

LINK = paused_link()


def is_pause(frame):
    return frame[12:14] == b"\x88\x08"


def changed(change, frames=LINK):
    return [(time, change(frame)) for time, frame in frames]


class Containers(CaptureTest):
    def assert_response(self, analysis, trials=40, in_flight=2060):
        response = analysis.one("pause-response")
        self.assertEqual(analysis.status, 0, response["reason"])
        self.assert_holds(response["metrics"]["response_ns"], 700)
        self.assertAlmostEqual(values(response)["response_ns"], 700, delta=25)
        self.assert_values(response, trials=trials, in_flight_bytes=in_flight)
        self.assertEqual(response["params"]["speed_bps"], 10**10)
        return response

    def test_every_form_gives_the_same_response(self):
        stacked = bytes.fromhex("88a8600581000007")
        forms = {
            "pcap": pcap(LINK),
            "big-endian": pcap(LINK, ">"),
            "cut": pcap(LINK, snap=60),
            "FCS": pcap(changed(with_fcs)),
            "stand-in FCS": pcap(changed(lambda frame: frame + bytes(4))),
            "FCS cut off": pcap(changed(with_fcs), snap=96),
            "preamble": pcap(changed(lambda frame: b"\x55" * 7 + b"\xd5" + with_fcs(frame)),
                             link=274),
            "cooked": pcap(changed(lambda frame: struct.pack(">HHH", 0, 1, 6) + frame[6:12] +
                                   bytes(2) + frame[12:]), link=113),
            "cooked 2": pcap(changed(lambda frame: frame[12:14] + struct.pack(
                ">HIHBB", 0, 2, 1, 0, 6) + frame[6:12] + bytes(2) + frame[14:]), link=276),
            "stacked VLANs": pcap(paused_link(tags=stacked, dscp=0)),
            "DSCP under a tag of 0": pcap(paused_link(tags=bytes.fromhex("81000007"))),
            "DSCP 3": pcap(paused_link(dscp=3)),
            "pauses from no address": pcap(changed(
                lambda frame: frame[:6] + bytes(6) + frame[12:] if is_pause(frame) else frame)),
            "two gzip members": gzip.compress(pcap(LINK)[:999]) + gzip.compress(pcap(LINK)[999:]),
            "padded gzip members": b"".join(gzip.compress(part) + bytes(1 << 19)
                                            for part in (pcap(LINK[:99]), pcap(LINK[99:])[24:])),
            "pcapng": pcapng(LINK, ">"),
            "two resolutions": pcapng(LINK, links=((1, 12), (1, 128 + 32), (147, 6)),
                                      choose=is_pause),
            "two sections": pcapng(LINK[:99]) + block("<", 0xbad, bytes(2 << 20)) +
            pcapng(LINK[99:], ">"),
            "one direction after the other": pcap(sorted(LINK, key=lambda each: is_pause(each[1]))),
            "swapped records": pcap([LINK[i ^ 1 if i < 200 else i] for i in range(len(LINK))],
                                    snap=42),
        }
        for name, content in forms.items():
            with self.subTest(name):
                analysis = piped(content)
                self.assertEqual(self.assert_response(analysis)["params"]["frame_size"], 1030)
                self.assert_values(analysis.one("frames"), total=len(LINK), pfc=40, icrc_bad=0)
                self.assertEqual(analysis.errors, "")

    def test_a_clock_that_steps_back_spoils_no_pause(self):
        analysis = piped(pcap(LINK + [(time + 300, frame) for time, frame in LINK]),
                         "--set", "analyze.judge=false")
        self.assert_response(analysis, trials=80)
        self.assert_values(analysis.one("frames"), steps_back=1)

    def test_a_limit_with_nothing_to_judge_is_no_pass(self):
        data = pcap(each for each in LINK if not is_pause(each[1]))
        self.assertEqual(piped(data).status, 0)
        for limit in ("tests.pause-response.max_response=1us", "tests.cyclic.watchdog_factor=3"):
            analysis = piped(data, "--set", limit)
            self.assertEqual(analysis.status, 4)
            self.assertEqual(analysis.one("frames")["code"], "nothing-to-judge")

    def test_a_limit_that_some_senders_escaped_is_no_pass(self):
        crowd = [(i, pfc(0, source=bytes([2, 0, 0, 0, 0, i]))) for i in range(64)]
        content = pcap(LINK + [(10**6 + time, frame) for time, frame in crowd])
        analysis = piped(content)
        self.assertEqual(analysis.status, 4)
        self.assertEqual(analysis.one("frames")["code"], "too-many")

    def test_a_long_file_reads_as_a_pipe_does(self):
        frames = [(time + 10**6 * i, frame) for i in range(20) for time, frame in LINK]
        content = pcapng(frames) + block("<", 0xbad, bytes(5 << 20)) + pcapng(LINK)[:-500]
        mapped, read = Analysis(self.write("long", content)), piped(content)
        self.assert_values(mapped.one("frames"), total=21 * len(LINK) - 1, icrc_bad=0)
        self.assertEqual(mapped.all("pause-response"), read.all("pause-response"))
        self.assertIn(f"at byte {len(content)}.", mapped.errors)

    def test_two_files_need_their_offset(self):
        data = self.write("data", pcap(each for each in LINK if not is_pause(each[1])))
        pauses = self.write("pauses", pcap((time + 2 * 10**9 + 123, frame) for time, frame in LINK
                                           if is_pause(frame)))
        self.assert_response(Analysis(data, pauses, "--offset", "-2000000123ns"))
        self.assertEqual(Analysis(data, pauses, "--speed", "10G").status, 4)

    def test_files_of_different_times_keep_their_own_share_paused(self):
        later = self.write("later", pcap((time + 10**10, frame) for time, frame in LINK))
        alone = values(Analysis(later).one("pause-activity"))["paused_percent"]
        for activity in Analysis(self.write("sooner", pcap(LINK)), later).all("pause-activity"):
            self.assertAlmostEqual(values(activity)["paused_percent"], alone)

    def test_end_stamps_and_a_cable(self):
        ends = sorted((time + 200 + round((len(frame) + 4) * 0.8) - 200 * is_pause(frame), frame)
                      for time, frame in LINK)
        self.assert_response(piped(pcap(ends), "--stamp", "end", "--set", "link.cable=20m"),
                             in_flight=3090)

    def test_each_sender_and_priority_has_a_result(self):
        back = paused_link(1500, ends=(B, A), priority=5, dscp=40)
        found = piped(pcap(sorted(LINK + back))).all("pause-response")
        found.sort(key=lambda each: each["params"]["priority"])
        self.assertEqual([each["facts"]["sender"] for each in found], [A.hex(":"), B.hex(":")])
        self.assert_holds(found[0]["metrics"]["response_ns"], 700)
        self.assert_holds(found[1]["metrics"]["response_ns"], 1500)

    def test_the_result_can_be_the_peers_response(self):
        piped(pcap(LINK), "--out", self.folder)
        peer = "deployment.peer_response=" + os.path.join(self.folder, "result.json")
        run = ["run", "--only", "headroom", "--set", "tests.headroom.frame_sizes=64", "--set", peer]
        terms = result(document(*run, "--set", "link.speed=10G"), "headroom")["terms"]
        bound = values(piped(pcap(LINK)).one("pause-response"))["response_bound_ns"]
        self.assertAlmostEqual(next(term["wire_bytes"] for term in terms if "peer" in term["name"]),
                               bound * 1.25, delta=1)
        self.assertIn("was measured at 10G", pfcbench(*run).stderr)


class DrySenders(CaptureTest):
    """The response is 20 us, and a frame always follows the end of the pause."""

    def response(self, lasts, message=1, idle=0, lead=20):
        """The sender has frames for `lasts()` nanoseconds after a pause, and ends its message."""
        frames, now, chance = [], 0, random.Random(1)

        def send():
            nonlocal now
            place = len(frames) % message
            opcode = 4 if message == 1 else 0 if place == 0 else 2 if place == message - 1 else 1
            frames.append((now, roce(len(frames), opcode, rest=bytes(968))))
            now += 840

        pauses = []
        for _ in range(40):
            pause = now + 840 * lead + chance.randrange(840)
            pauses.append((pause, pfc(2000)))
            dry = pause + lasts(chance)
            while now <= pause + 20051 and (now <= dry or len(frames) % message):
                send()
            now = pause + 102452
            for _ in range(2 * message - len(frames) % message):
                send()
            now += idle
        return piped(pcap(sorted(frames + pauses), snap=64)).one("pause-response")

    def test_one_that_always_runs_dry_gets_no_figure(self):
        def scattered(chance):
            return chance.randrange(15000)

        for response in (self.response(lambda _: 2000, message=4),
                         self.response(scattered, message=4), self.response(scattered, idle=9000),
                         self.response(scattered, idle=9000, lead=300)):
            self.assertEqual(response["verdict"], "inconclusive")
            self.assertIn("run out of frames", response["reason"])
            self.assertFalse({"response_ns", "response_bound_ns"} & set(response["metrics"]))

    def test_one_that_may_have_run_dry_passes_no_limit(self):
        response = self.response(lambda _: 2000, idle=9000)
        self.assertEqual((response["verdict"], response["code"]), ("inconclusive", "idle-link"))

    def test_one_that_does_so_at_times_gets_bounds_that_hold(self):
        for response in (self.response(lambda chance: chance.randrange(25000), message=8),
                         self.response(lambda chance: chance.randrange(60000), idle=9000),
                         self.response(lambda _: 10**6, message=4, idle=9000)):
            self.assert_holds(response["metrics"]["response_ns"], 20000)
            self.assert_holds(response["metrics"]["response_bound_ns"], 20000)


class BadInput(CaptureTest):
    def test_a_file_that_ends_early_gives_what_it_has(self):
        for content in (pcap(LINK)[:-500], pcapng(LINK)[:-500], gzip.compress(pcap(LINK))[:-40],
                        pcap(LINK[:-1]) + b"\xff" * 40):
            analysis = piped(content)
            self.assertEqual(analysis.status, 4)
            self.assertIn("warning: standard input", analysis.errors)
            self.assertIn("Warning", analysis.one("frames")["notes"][0])
            self.assertIn(values(analysis.one("frames"))["total"], range(len(LINK) - 5, len(LINK)))

    def test_many_damaged_files_are_named_in_whole_sentences_or_counted(self):
        paths = [self.write("\u00e9" * 110 + f"x{n}.pcap", pcap(LINK[:9])[:-50]) for n in range(5)]
        analysis = Analysis(*paths)
        self.assertEqual(analysis.status, 4)
        self.assertRegex(analysis.one("frames")["reason"],
                         r" (\.\.\.\u00e9+x\d.pcap is truncated[^.]*\. ){2}3 more files could not")

    def test_a_file_that_is_emptied_while_it_is_read_gives_what_it_had(self):
        """The second file is a pipe, whose silence holds the reading half way through the first."""
        frames = [(i * 840, roce(i, rest=bytes(968))) for i in range(6000)]
        for form in (pcap, pcapng):
            path = self.write("long", form(frames))
            with self.start("analyze", "--json", path, "-", stdin=subprocess.PIPE,
                            text=False) as process:
                # More than the pipe and one read hold, so it has got this far once that is written.
                process.stdin.write(pcap([(1000 * 840, roce(0, rest=bytes(968)))] * 2000))
                process.stdin.flush()
                os.truncate(path, 0)
                output, errors = process.communicate(timeout=120)
            self.assertEqual(process.returncode, 4)
            self.assertIn(b"long was truncated while it was being read", errors)
            self.assertIn(values(result(json.loads(output), "frames"))["total"], range(3000, 3003))

    def test_what_is_no_capture_is_named(self):
        for content, words in ((b"", "empty"), (b"No. Time Source\r\n", "text"), (b"{}", "JSON"),
                               (b"\xfd7zXZ\0" + bytes(99), "XZ"),
                               (b"\x28\xb5\x2f\xfd\0", "Zstandard"),
                               (gzip.compress(b"hello"), "seems to be: ASCII text"),
                               (bytes(99), "data"), (pcap([])[:20], "truncated")):
            analysis = Analysis(self.write("x.pcap", content))
            self.assertEqual((analysis.status, analysis.text), (2, b""))
            self.assertRegex(analysis.errors, "x.pcap .*" + words)

    def test_bad_usage(self):
        path = self.write("x", pcap(LINK[:1]))
        for arguments, words in (([self.folder], "directory"), ([path + "y"], "No such file"),
                                 ([path, path], "twice"), ([path, "--speed", "0G"], "--speed"),
                                 ([path, "--stamp", "middle"], "start or end"),
                                 ([path, "--offset", "1us"], "two files"),
                                 ([path, "--set", "link.cabel=1m"], "link.cable")):
            analysis = Analysis(*arguments)
            self.assertEqual(analysis.status, 2)
            self.assertIn(words, analysis.errors)

    def test_mutated_files_never_crash(self):
        chance = random.Random(1)
        for whole in (pcap(LINK, snap=64), pcapng(changed(lambda frame: frame[:64]))):
            for _ in range(25):
                content = bytearray(whole)
                for _ in range(chance.choice((2, 20))):
                    content[chance.randrange(len(content))] = chance.randrange(256)
                self.assertIn(piped(bytes(content)).status, (0, 1, 2, 4))


class Protocols(CaptureTest):
    def test_a_queue_pair_counts_its_gaps_naks_marks_and_bad_icrcs(self):
        read = struct.pack(">QII", 0, 0, 4096)
        frames = [roce(0xfffffe), roce(0xffffff, ecn=3), roce(0, 0x0c, rest=read), roce(4),
                  roce(7, spoil=1), roce(5), roce(6), roce(7), roce(8)]
        frames += [roce(4, 0x11, 9, bytes([syndrome, 0, 0, 0]), ends=(B, A))
                   for syndrome in (0x1f, 0x60, 0x2e)] + [roce(0, 0x81, 9, bytes(16), ends=(B, A))]
        analysis = piped(pcap((1000 * i, frame) for i, frame in enumerate(frames)))
        there, back = analysis.all("roce")
        self.assert_values(there, sequence_gaps=1, missing_frames=2, repeated_frames=3, ce_frames=1,
                           icrc_bad=1, rate_pps=10**6)
        self.assert_values(back, sequence_gaps=0, naks=1, rnr_naks=1, cnp=1)
        self.assert_values(analysis.one("frames"), roce=13, cnp=1, icrc_bad=1)
        self.assertEqual(analysis.one("frames")["facts"], {"first_stamp": "1700000000.000000000",
                                                           "last_stamp": "1700000000.000012000"})

    def test_flows_beyond_the_limit_are_still_counted(self):
        analysis = piped(pcap((i, roce(0, pair=i, spoil=i == 1099)) for i in range(1100)))
        self.assertEqual(len(analysis.all("roce")), 1024)
        self.assert_values(analysis.one("frames"), roce=1100, icrc_bad=1)
        self.assertIn("more than 1024 RoCEv2 flows", analysis.errors)

    def test_a_storm_is_one_long_pause(self):
        storm = [(i * 10**6, pfc(65535)) for i in range(200)] + [(200 * 10**6, pfc(0))]
        content = pcap(storm + [(400 * 10**6, pfc(0))])
        activity = piped(content, "--speed", "10G").one("pause-activity")
        self.assert_values(activity, pause_storms=1, pause_cycles=1, paused_percent=50)
        self.assertIn("storm", activity["notes"][0])
        self.assert_values(piped(content).one("pause-activity"), pause_frames=202,
                           paused_percent=None)

    def test_profinet_is_read_with_or_without_an_fcs(self):
        frames = [(i * 10**6 + 5000 * (i == 20), ethernet(
            A, B, 0x8892, b"\x80\x01" + bytes(40) + struct.pack(">HBB", (65000 + 32 * i) % 65536,
                                                                0x35, 0), b"\x81\0\xc0\0"))
                  for i in range(100) if i not in (50, 51, 52)]
        for content in (pcap(frames), pcap(changed(with_fcs, frames)), pcap(frames, snap=40)):
            self.assert_values(piped(content).one("cyclic"), cycle_ns=10**6, jitter_ns=5000,
                               missed_cycles=3)
        self.assertEqual(piped(pcap(frames), "--set", "tests.cyclic.watchdog_factor=3").status, 1)
