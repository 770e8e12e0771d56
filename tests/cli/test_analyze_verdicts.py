"""What `analyze` fails, what it can't decide, and what earns its pass."""
import struct

from support.capture_files import (A, B, CaptureTest, block, ethernet, paused_link, pcap, pcapng,
                                   pfc, piped, roce, with_fcs)
from support.industrial_frames import (MILLISECOND, abort, connect, datagrams, ethercat, profinet,
                                       release, request_state)
from support.tunnels import roce_v1

SECOND = 10**9
NAK, NOT_READY = (roce(4, 0x11, 9, bytes([kind, 0, 0, 0]), ends=(B, A)) for kind in (0x60, 0x2e))
STORM = [(i * MILLISECOND, pfc(65535)) for i in range(150)]


def spaced(frames, start=0):
    return [(start + 1000 * index, frame) for index, frame in enumerate(frames)]


def sends(*numbers):
    return [roce(number % 2**24) for number in numbers]


def read(number, length, address=0):
    return roce(number, 0x0c, rest=struct.pack(">QII", address, 0, length))


PASSED = {"pause-response": "within-limit", "cyclic": "within-limit", "roce": "no-errors",
          "pause-activity": "no-storm"}


class VerdictTest(CaptureTest):
    def verdict(self, frames, name, status, code=None, *arguments):
        analysis = piped(pcap(sorted(frames, key=lambda each: each[0])), *arguments)
        self.assertEqual(analysis.status, status, analysis.document["reason"])
        found = [each for each in analysis.all(name) if each["code"] == (code or PASSED[name])]
        self.assertTrue(found, analysis.document["reason"])
        return found[0]


class Whole(VerdictTest):
    def test_nothing_of_ours_is_no_pass(self):
        self.verdict(spaced([ethernet(A, B, 0x806, b"")] * 3), "frames", 4, "nothing-to-judge")

    def test_loss_that_the_capturing_program_declares_is_no_pass(self):
        content = pcapng(spaced(sends(1, 2, 3)))
        for lost, status in ((0, 0), (3, 4)):
            statistics = block("<", 5, struct.pack("<3IHHQ", 0, 0, 0, 5, 8, lost))
            self.assertEqual(piped(content + statistics).status, status)

    def test_loss_that_a_frame_declares_is_no_pass_and_counts_once(self):
        frame = sends(4)[0]
        content = pcapng(spaced(sends(1, 2, 3))) + block(
            "<", 6, struct.pack("<5I", 0, 0, 10**7, len(frame), len(frame)) + frame +
            bytes(-len(frame) % 4) + struct.pack("<HHQ", 4, 8, 3))
        for total, told in ((0, 3), (3, 3), (5, 5)):
            analysis = piped(content + block("<", 5, struct.pack("<3IHHQ", 0, 0, 0, 5, 8, total)))
            self.assertEqual((analysis.status, analysis.one("frames")["code"]), (4, "capture-loss"))
            self.assertIn(f"lost {told} frames", analysis.errors)

    def test_loss_that_an_obsolete_packet_block_declares_is_no_pass(self):
        frame = sends(4)[0]
        for lost, status in ((0, 0), (0xffff, 0), (3, 4)):
            last = block("<", 2, struct.pack("<HH4I", 0, lost, 0, 10**7, *[len(frame)] * 2) + frame)
            self.assertEqual(piped(pcapng(spaced(sends(1, 2, 3))) + last).status, status)

    def test_the_response_is_held_to_the_allowance(self):
        slow = paused_link(4000)
        failed = self.verdict(slow, "pause-response", 1, "slow-response")
        self.assertAlmostEqual(failed["params"]["max_response_ns"], 3430, delta=5)
        limit = "tests.pause-response.max_response="
        self.verdict(slow, "pause-response", 0, None, "--set", limit + "6us")
        self.verdict(slow, "pause-response", 0, "no-limit", "--set", limit + "0")

    def test_a_storm_fails_and_leads(self):
        storm = self.verdict(STORM, "pause-activity", 1, "pause-storm", "--speed", "10G")
        self.assertEqual(piped(pcap(STORM), "--speed", "10G").document["reason"], storm["reason"])
        self.verdict(STORM, "pause-activity", 4, "unknown-speed")
        self.verdict(STORM[:90], "pause-activity", 4, None, "--speed", "10G")

    def test_those_who_only_measure_get_no_verdict(self):
        frames = sorted(STORM + spaced([NAK], 5) + profinet([*range(50), *range(60, 99)]))
        analysis = piped(pcap(frames)[:-9], "--speed", "10G", "--set", "analyze.judge=false")
        self.assertEqual(analysis.status, 0)
        self.assertEqual({each["judged"] for each in analysis.document["results"]}, {False})
        self.assertEqual(piped(pcap(frames), "--set", "analyze.judge=maybe").status, 2)


class FrameChecks(VerdictTest):
    DECLARED = 0x24000001
    KINDS = (spaced(roce(number, rest=bytes(256)) for number in range(60)),
             spaced(roce(number, rest=bytes(4)) for number in range(60)), profinet(range(60)))

    def frames(self, frames, link, spoilt, last=b"\1\2\3\4"):
        analysis = piped(pcap(((time, frame + last if index in spoilt else with_fcs(frame))
                               for index, (time, frame) in enumerate(frames)), link=link))
        return analysis.status, analysis.one("frames")

    def test_a_wrong_fcs_fails_wherever_the_right_ones_are(self):
        for frames in self.KINDS:
            for link in (1, self.DECLARED):
                self.assertEqual(self.frames(frames, link, ())[0], 0)
                for spoilt in ((0,), (30,), range(30), range(1, 60), range(0, 60, 2)):
                    status, result = self.frames(frames, link, spoilt)
                    self.assertEqual((status, result["code"]), (1, "wrong-fcs"))
                    self.assert_values(result, fcs_bad=len(spoilt))

    def test_a_declared_fcs_that_is_never_right_or_is_zero_is_the_captures_doing(self):
        for frames in self.KINDS:
            for spoilt in ((range(60),), (range(60), bytes(4)), ((30,), bytes(4))):
                status, result = self.frames(frames, self.DECLARED, *spoilt)
                self.assertEqual((status, result["code"]), (4, "wrong-fcs"))

    def test_the_capturing_hosts_own_frames_need_no_fcs(self):
        received = [(time + 9, with_fcs(frame)) for time, frame in profinet(range(60), ends=(B, A))]
        self.verdict(profinet(range(60)) + received, "cyclic", 0)


class QueuePairs(VerdictTest):
    def test_damage_fails_in_either_version(self):
        for version in (lambda frame, spoil=0: roce(1, spoil=1) if spoil else frame, roce_v1):
            sound = [version(each) for each in sends(0, 1)]
            self.assert_values(self.verdict(spaced(sound + [version(NOT_READY)]), "roce", 0),
                               roce_frames=2, icrc_unchecked=0)
            self.verdict(spaced(sound + [version(NAK)]), "roce", 1, "nak")
            self.verdict(spaced([sound[0], version(roce(1), 1)]), "roce", 1, "wrong-icrc")
            self.verdict(spaced(sound + [version(roce(3))]), "roce", 4, "sequence-gaps")

    def test_frames_that_have_no_icrc_yet_are_only_measured(self):
        frames = spaced(roce_v1(each)[:-4] + bytes(4) for each in sends(0, 1, 2))
        self.assert_values(self.verdict(frames, "roce", 0, "no-limit"), icrc_unchecked=3)

    def test_an_answer_that_is_cut_off_may_be_a_nak(self):
        self.assertEqual(piped(pcap(spaced([NAK]), snap=54)).one("roce")["code"], "cut-frames")

    def test_reordering_is_not_loss(self):
        for numbers, late in (((0, 2, 1, 3), 1), ((1, 0, 2), 1), ((0, 4, 2, 1, 3, 5), 3),
                              ((-2, 0, -1, 1), 1), ((0, *range(2, 900), 1, 900), 1),
                              ((*range(3000), 3001, 3000), 1)):
            self.assert_values(self.verdict(spaced(sends(*numbers)), "roce", 0), sequence_gaps=0,
                               missing_frames=0, repeated_frames=0, reordered_frames=late)

    def test_a_retry_proves_that_the_network_lost_a_frame(self):
        for numbers, missing, repeated in (((0, 2, 3, 1, 2, 3, 4), 1, 3),
                                           ((0, 2, 4, 1, 2, 3, 4), 2, 4)):
            self.assert_values(self.verdict(spaced(sends(*numbers)), "roce", 1, "lost-frames"),
                               missing_frames=missing, repeated_frames=repeated, reordered_frames=0)
        self.verdict(spaced(sends(0, 2, 0, 1, 2)), "roce", 4, "sequence-gaps")
        self.verdict(spaced(sends(0, 0, 1, 1, 2, 2)), "roce", 4, "repeated-frames")
        self.verdict(spaced(sends(0, 2)) + spaced(sends(1), SECOND), "roce", 4, "sequence-gaps")
        self.verdict(spaced(sends(0, 2)) + spaced(sends(1, 2), SECOND), "roce", 1, "lost-frames")

    def test_a_frame_that_comes_after_a_silence_was_not_reordered(self):
        burst = spaced(sends(*range(20), *range(21, 40)), SECOND)
        for before in ([], spaced(sends(-1))):
            for wait in (300000, 4 * MILLISECOND, 8 * MILLISECOND):
                for after in ((20,), (40, 20)):
                    frames = before + burst + spaced(sends(*after), SECOND + wait)
                    self.assert_values(self.verdict(frames, "roce", 4, "sequence-gaps"),
                                       missing_frames=1, reordered_frames=0)
        self.verdict(burst + spaced(sends(20), SECOND + 90000), "roce", 0)
        self.verdict(burst[:20] + spaced(sends(21, 20), 2 * SECOND), "roce", 0)
        slow = [(index * MILLISECOND, frame) for index, frame in enumerate(sends(0, 1, 3, 2, 4))]
        self.verdict(slow, "roce", 0)

    def test_a_jump_that_no_loss_or_retry_explains_is_a_new_connection(self):
        first = spaced(sends(*range(500000, 500040)))
        for start in (4000000, 1000):
            for idle in (20, 200):
                frames = first + spaced(sends(start, start + 1), idle * MILLISECOND)
                self.assert_values(self.verdict(frames, "roce", 0), missing_frames=0,
                                   repeated_frames=0, connections=2)
        for start, code in ((700000, "sequence-gaps"), (499990, "repeated-frames"),
                            (500000, "repeated-frames")):
            self.verdict(first + spaced(sends(start), 200 * MILLISECOND), "roce", 4, code)

    def test_a_retry_that_the_receiver_asked_for_is_no_fault(self):
        for first, again in (((3, 4), (4, 5)), ((3, 4, 5), (6, 4, 5, 6, 7))):
            frames = [*sends(*first), NOT_READY, *sends(*again)]
            self.verdict(spaced(frames), "roce", 0)
            self.verdict(spaced(frames + sends(*again[-2:])), "roce", 4, "repeated-frames")

    def test_a_read_is_retried_from_its_middle(self):
        def answers(*numbers):
            return [roce(number, (0x0d, 0x0e, 0x0e, 0x0f)[number % 4], 9, bytes(8), ends=(B, A))
                    for number in numbers]
        frames = spaced([read(0, 4096), read(4, 4096), *answers(0, 1, 2, 4, 5), read(3, 1024),
                         read(4, 4096), *answers(3, 4, 5, 6), read(7, 1024), *answers(7),
                         read(8, 4096)])
        self.assert_values(self.verdict(frames, "roce", 1, "lost-frames"), missing_frames=1)
        self.assert_values(self.verdict(frames, "roce", 1, "repeated-frames"), missing_frames=0)
        self.verdict(spaced(read(number, 4096) for number in (0, 4, 12)), "roce", 4,
                     "sequence-gaps")
        self.verdict(spaced(read(number, 4096) for number in (0, 4, 12, 8, 16)), "roce", 0)

    def test_a_reused_queue_pair_is_a_new_connection(self):
        first = spaced(sends(500, 501, 502))
        reply = bytes(8) + struct.pack(">4B12xH6x12xI", 1, 7, 2, 3, 0x13, 7 << 8).ljust(256, b"\0")
        for between, start in (([], 5000000), ([], 2**24 - 5000),
                               ([roce(0, 0x64, 1, reply, ends=(B, A))], 500)):
            frames = first + spaced(between + sends(start, start + 1), 5 * SECOND)
            self.assert_values(self.verdict(frames, "roce", 0), missing_frames=0,
                               repeated_frames=0, connections=2)
        self.verdict(first + spaced(sends(90000), MILLISECOND), "roce", 4, "sequence-gaps")
        self.verdict(first + spaced(sends(505), 5 * SECOND), "roce", 4, "sequence-gaps")


class Profinet(VerdictTest):
    INPUTS = profinet(range(1, 200), ends=(B, A), frame_id=0x8002)

    def test_the_usual_factor_is_named(self):
        stream = self.verdict(profinet([*range(50), *range(55, 99)]), "cyclic", 1,
                              "watchdog-tripped")
        self.assertIn("3 cycles (the usual factor", stream["reason"])
        self.verdict(profinet([*range(50), *range(51, 99)]), "cyclic", 4, "missed-cycles")

    def test_a_connection_has_its_own_factor(self):
        held = profinet(range(1, 200), lambda cycle: 990000 * (55 - cycle) * (50 <= cycle < 55))
        self.verdict(held, "cyclic", 1, "watchdog-tripped")
        for order in "<>":
            for messages in (1, 2):
                frames = spaced(connect(12, order)[:messages]) + held
                self.assertEqual(self.verdict(frames, "cyclic", 0)["params"]["watchdog_factor"], 12)
        self.verdict(frames, "cyclic", 1, "watchdog-tripped", "--set",
                     "tests.cyclic.watchdog_factor=3")

    def test_a_stream_is_judged_up_to_its_release(self):
        frames = spaced(connect(3)) + profinet(range(1, 100)) + self.INPUTS
        for end in (release(), release(order=">"), abort(17)):
            self.verdict(frames + [(100 * MILLISECOND, end)], "cyclic", 0)
        for end in ([], [(150 * MILLISECOND, release())], [(100 * MILLISECOND, release(b"2"))]):
            self.verdict(frames + end, "cyclic", 1, "watchdog-tripped")
        again = spaced([release(), *connect(3)], 100 * MILLISECOND)
        self.verdict(frames + again + profinet([*range(150, 170), *range(180, 200)]), "cyclic", 1,
                     "watchdog-tripped")
        self.verdict(spaced(connect(3)) + profinet([*range(1, 100), *range(150, 200)]) + again,
                     "cyclic", 0)

    def test_the_consumers_own_alarm_fails(self):
        self.verdict(profinet(range(50)) + [(50 * MILLISECOND, abort(5))], "cyclic", 1,
                     "watchdog-tripped")

    def test_data_that_turns_invalid_is_no_pass(self):
        self.verdict(profinet(range(9), status=0x31) + profinet(range(9, 50)), "cyclic", 0)
        self.verdict(profinet(range(9)) + profinet(range(9, 50), status=0x31), "cyclic", 4,
                     "invalid-data")

    def test_data_that_is_never_valid_is_no_pass(self):
        self.verdict(profinet(range(50), status=0x31), "cyclic", 4, "invalid-data")

    def test_one_silent_device_is_no_step_of_the_clock(self):
        for silence in (20, 130, 1500):
            def late(cycle):
                return silence * MILLISECOND * (cycle >= 50)
            other = profinet(range(100 + silence), ends=(B, A))
            stream = self.verdict(profinet(range(100), late) + other, "cyclic", 1,
                                  "watchdog-tripped")
            self.assert_values(stream, longest_gap_ns=(silence + 1) * MILLISECOND)
            self.verdict(profinet(range(100), late) + profinet(range(100), late, (B, A)), "cyclic",
                         4, "clock-step")


class Ethercat(VerdictTest):
    FORMS = ({}, {"udp": True}, {"master": b"\2" + A[1:]})

    def test_frames_must_return(self):
        for form in self.FORMS:
            for lost, status, code in (((), 0, None), ((99,), 0, None), ((50,), 4, "missed-cycles"),
                                       (range(40, 60), 1, "watchdog-tripped"),
                                       (range(80, 100), 1, "watchdog-tripped")):
                frames = ethercat(range(100), lambda cycle: None if cycle in lost else 2, **form)
                self.assert_values(self.verdict(frames, "cyclic", status, code), cyclic_frames=100,
                                   cycle_ns=MILLISECOND, missed_cycles=len(set(lost) - {99}))

    def test_a_working_counter_may_rise_but_not_fall(self):
        for form in self.FORMS:
            self.verdict(ethercat(range(99), lambda cycle: 1 + (cycle > 9), **form), "cyclic", 0)
            for low in (0, 1):
                frames = ethercat(range(99), lambda cycle: low if cycle == 50 else 2, **form)
                self.assert_values(self.verdict(frames, "cyclic", 1, "working-counter-fell"),
                                   low_working_counter_frames=1)

    def test_the_last_working_counter_of_a_full_frame_is_checked(self):
        def frame(source, counters):
            body = datagrams(*((12, place, b"\0", each) for place, each in enumerate(counters)))
            return ethernet(source, b"\xff" * 6, 0x88a4, body)

        frames, back = [], bytes([A[0] | 2]) + A[1:]
        for cycle in range(20):
            frames += [(cycle * MILLISECOND, frame(A, [0] * 115)),
                       (cycle * MILLISECOND + 20000, frame(back, [3] * 114 + [3 * (cycle < 15)]))]
        self.verdict(frames[:30], "cyclic", 0)
        self.verdict(frames, "cyclic", 1, "working-counter-fell")

    def test_returns_that_no_device_worked_on_are_no_pass(self):
        sent = ethercat(range(99))
        back = [(time + 9000, frame[:6] + b"\2" + frame[7:]) for time, frame in sent]
        self.verdict(sent + back, "cyclic", 4, "no-device-answers")

    def test_a_master_may_shut_its_devices_down(self):
        frames = ethercat(range(60), lambda cycle: 2 * (cycle <= 50)) + [(SECOND, roce(0))]
        self.verdict(frames, "cyclic", 1, "working-counter-fell")
        self.verdict(frames + [(50500000, request_state(4))], "cyclic", 0)

    def test_a_request_hides_no_fault_of_process_data_that_goes_on(self):
        for device in (None, 0x1003):
            request = [(30500000, request_state(4, device))]
            self.verdict(request + ethercat(range(300), lambda cycle: 9), "cyclic", 0)
            for low, code in ((None, "watchdog-tripped"), (0, "working-counter-fell"),
                              (8, "working-counter-fell")):
                frames = ethercat(range(300), lambda cycle: low if 100 <= cycle < 150 else 9)
                self.verdict(request + frames, "cyclic", 1, code)

    def test_a_device_that_leaves_op_takes_only_its_own_count(self):
        request = [(30500000, request_state(4, 0x1003))]
        self.verdict(request + ethercat(range(99), lambda cycle: 9 - (cycle > 31)), "cyclic", 0)
        self.verdict(request + ethercat(range(99), lambda cycle: 9 * (cycle < 31)), "cyclic", 1,
                     "working-counter-fell")
        self.verdict(request + [(60500000, request_state(8, 0x1003))] +
                     ethercat(range(99), lambda cycle: 9 - (31 < cycle < 62)), "cyclic", 0)

    def test_a_halt_passes_only_if_every_device_was_stopped_and_started_again(self):
        for first in (40, 100):
            frames = ethercat([*range(first), *range(150, 300)], lambda cycle: 9)
            for device, asks_again, status, code in (
                    (3, False, 1, "watchdog-tripped"), (3, True, 4, "state-change"),
                    (None, False, 4, "state-change"), (None, True, 0, None)):
                requests = [(30500000, request_state(2, device))]
                requests += [(140 * MILLISECOND, request_state(4, device))] * asks_again
                self.verdict(frames + requests, "cyclic", status, code)

    def test_counters_that_are_cut_off_are_no_pass(self):
        stream = piped(pcap(ethercat(range(99), lambda cycle: 2), snap=40)).one("cyclic")
        self.assertEqual((stream["verdict"], stream["code"]), ("inconclusive", "cut-frames"))
