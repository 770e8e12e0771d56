"""Builds frames and capture files byte by byte, with none of pfcbench's own code."""
import json
import struct
import zlib

from support.program import ProgramTest, pfcbench, values, with_declared_metrics

A, B = bytes.fromhex("00005e005301"), bytes.fromhex("00005e005302")
EPOCH = 1_700_000_000 * 10**9


def ethernet(source, destination, ethertype, payload, tags=b""):
    return (destination + source + tags + struct.pack(">H", ethertype) + payload).ljust(60, b"\0")


def with_fcs(frame):
    return frame + struct.pack("<I", zlib.crc32(frame))


def pfc(quanta, priority=3, source=B):
    times = [quanta if each == priority else 0 for each in range(8)]
    return ethernet(source, bytes.fromhex("0180c2000001"), 0x8808,
                    struct.pack(">10H", 0x101, 1 << priority, *times))


def roce(number, opcode=4, pair=7, rest=b"", ecn=2, dscp=26, tags=b"", ends=(A, B), spoil=0):
    def packet(service, life, checksum, congestion):
        return struct.pack(">BBHIBBH4s4sHHHHBBHII", 0x45, service, 44 + len(rest), 0x4000, life, 17,
                           checksum, b"\xc0\0\2" + ends[0][5:], b"\xc0\0\2" + ends[1][5:], 49152,
                           4791, 24 + len(rest), checksum, opcode, 0, 0xffff,
                           congestion << 24 | pair, number) + rest
    icrc = zlib.crc32(b"\xff" * 8 + packet(0xff, 0xff, 0xffff, 0xff)) ^ spoil
    return ethernet(*ends, 0x800, packet(dscp << 2 | ecn, 64, 0, 0) + struct.pack("<I", icrc), tags)


def paused_link(response=700, ends=(A, B), priority=3, **marking):
    """(nanoseconds, frame) at 10G: 1,030-byte frames every 840 ns, and 40 pauses of 10,240 ns."""
    frames, now, number = [], 0, 0
    for trial in range(40):
        pause = now + 5000 + trial * 21
        frames.append((pause, pfc(200, priority, ends[1])))
        while now <= pause + 51.2 + response or (trial == 39 and now < pause + 15000):
            payload = bytes(968 - len(marking.get("tags", b"")))
            frames.append((now, roce(number, rest=payload, ends=ends, **marking)))
            now, number = now + 840, number + 1
            if trial == 39 and pause + 51.2 + response < now < pause + 10292:
                now = pause + 10292
        now = max(now, pause + 10292)
    return sorted(frames)


def pcap(frames, order="<", nano=True, link=1, snap=65535):
    parts = [struct.pack(order + "IHHIIII", 0xa1b23c4d if nano else 0xa1b2c3d4, 2, 4, 0, 0, snap,
                         link)]
    for time, frame in frames:
        seconds, rest = divmod(EPOCH + time, 10**9)
        parts += [struct.pack(order + "IIII", seconds, rest if nano else rest // 1000,
                              len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def frames_in(path):
    """(nanoseconds, frame) of a file that `generate` wrote."""
    with open(path, "rb") as file:
        content = file.read()
    frames, at = [], 24
    while at < len(content):
        seconds, nanoseconds, size, _ = struct.unpack_from("=4I", content, at)
        frames.append((seconds * 10**9 + nanoseconds, content[at + 16:at + 16 + size]))
        at += 16 + size
    return frames


def block(order, kind, body):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def pcapng(frames, order="<", links=((1, 9),), choose=lambda frame: 0):
    """Each link is its type and its if_tsresol; `choose` gives a frame's link."""
    parts = [block(order, 0x0a0d0d0a, struct.pack(order + "IHHq", 0x1a2b3c4d, 1, 0, -1))]
    for link, code in links:
        parts.append(block(order, 1, struct.pack(order + "HHIHHB3xHHq", link, 0, 0, 9, 1, code, 14,
                                                 8, EPOCH // 10**9)))
    for time, frame in frames:
        code = links[choose(frame)][1]
        ticks = time * (2**(code - 128) if code > 127 else 10**code) // 10**9
        parts.append(block(order, 6, struct.pack(order + "5I", choose(frame), *divmod(ticks, 2**32),
                                                 len(frame), len(frame)) + frame))
    return b"".join(parts)


class Analysis:
    def __init__(self, *arguments, piped=b""):
        done = pfcbench("analyze", "--json", *arguments, input=piped, text=False)
        self.status, self.errors, self.text = done.returncode, done.stderr.decode(), done.stdout
        self.document = with_declared_metrics(json.loads(done.stdout)) if done.stdout else None

    def all(self, name):
        return [each for each in self.document["results"] if each["name"] == name]

    def one(self, name):
        (result,) = self.all(name)
        return result


def piped(content, *arguments):
    return Analysis("-", *arguments, piped=content)


class CaptureTest(ProgramTest):
    def assert_holds(self, metric, low, high=None):
        """The metric's bounds meet the range in which the truth is known to lie."""
        self.assertLessEqual(metric["low"], low if high is None else high)
        self.assertGreaterEqual(metric["high"], low)

    def assert_values(self, result, **expected):
        self.assertEqual({name: values(result).get(name) for name in expected}, expected)
