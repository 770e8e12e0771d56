"""seeds.py TARGET FOLDER: first inputs for a fuzz target, from the program and the tests' files."""
import glob
import gzip
import json
import os
import struct
import sys
import tempfile

from cli import test_analyze_tunnels, test_analyze_verdicts, test_audit
from support import capture_files as files, industrial_frames as industrial, tunnels
from support.program import SOURCE, document, pfcbench, sets

STREAMS = [
    ["type=send"], ["type=send", "ip=6", "vlan=5"], ["type=write", "message=2KiB"],
    ["type=ack"], ["type=cnp"], ["type=udp"], ["type=udp", "ip=6"], ["type=pfc"],
    ["type=pause"], ["type=profinet"], ["type=ethercat", "datagrams=3"]]
TABLES = bytes.fromhex("00010203 1414283c00000000 0202020200000000")
IEEE = [b"\x09\x80" + TABLES, b"\x0a\0" + TABLES, b"\x0b\x88\x08",
        bytes.fromhex("0c00 6312b7 65001a 618915")]
CEE = [(1, bytes(10)), (2, b"\0\0\x80\0" + TABLES[:12] + b"\x08"), (3, b"\0\0\xc0\0\x08\x08"),
       (4, bytes.fromhex("00008000 8915001b2108 12b7011b2108"))]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def generated(settings):
    """The first frames of a stream."""
    pfcbench("generate", "model", "--pcap", "stream.pcap", "--count", "8",
             *sets(*("streams.seed." + each for each in settings)), check=True)
    rest, found = read("stream.pcap")[24:], []
    os.remove("stream.pcap")
    while rest and len(found) < 8:
        (length,) = struct.unpack_from("=I", rest, 8)
        found.append(rest[16:16 + length])
        rest = rest[16 + length:]
    return found


def endpoint():
    """endpoint.c has the steps. These are perftest, whose client is held and read, and rping."""
    def step(kind, peer, *fields, payload=b""):
        return bytes([kind + 6 * peer, 8 + len(payload), *fields]).ljust(10, b"\0") + payload

    def packet(peer, operation, length, payload=b""):
        return step(2, peer, operation, 7, 0, 9, 8, 0, *divmod(length, 256), payload=payload)
    keys = struct.pack(">8xI4xIIQ", 1, 7, 0, 4096)
    buffer = struct.pack(">QII", 4096, 7, 1024)
    perftest = [step(1, 0), packet(0, 0, 16, b"6.06"), packet(0, 4, 0), step(1, 1), step(1, 1, 4),
                packet(0, 0, 56, keys), step(5, 1, 0, 2, 8), packet(1, 3, 1024), packet(1, 1, 99),
                packet(1, 2, 0), step(4, 0, 20), step(1, 1, 5)]
    rping = [step(1, 0, 0, 1), packet(0, 0, 16, buffer), packet(0, 3, 1024), packet(0, 4, 0),
             packet(0, 0, 16, buffer), packet(0, 4, 0), step(3, 0, payload=b"\0\x2a\1")]
    return [bytes([path]) + b"".join(each) for path in (0, 15) for each in (perftest, rping)]


def lldp():
    def items(pairs):
        return b"".join(struct.pack(">H", kind << 9 | len(value)) + value for kind, value in pairs)
    sender = [(1, b"\4" + files.A), (2, b"\7port"), (3, b"\0x"), (5, b"leaf")]
    ieee = [(127, b"\0\x80\xc2" + each) for each in IEEE]
    cee = [(127, b"\0\x1b\x21\2" + items(CEE))]
    return [items(sender + tables + [(0, b"")]) for tables in (ieee, cee, ieee + cee)]


def bursts():
    arp = bytes.fromhex("0001080006040001") + files.A + bytes(
        [192, 0, 2, 1, 0, 0, 0, 0, 0, 0, 198, 18, 0, 2])
    address = bytes.fromhex("20010002").ljust(15, b"\0")
    solicitation = (bytes.fromhex("6000000000203aff") + address + b"\x09" + address + b"\2\x87" +
                    bytes(7) + address + b"\2\1\1" + files.A)
    others = [(0x806, arp), (0x86dd, solicitation), *((0x88cc, each) for each in lldp())]
    return [*(generated(each) for each in STREAMS),
            [files.roce(number, opcode, rest=bytes(16))
             for number, opcode in enumerate([0, 1, 2, 0x0c, 0x0d, 0x11, 0x64, 0x81])],
            *([files.ethernet(files.A, files.B, *each)] for each in others)]


def frames():
    return [b"".join(struct.pack(">H", len(frame)) + frame for frame in each) for each in bursts()]


def wrapped():
    """Each tunnel and tap, and each protocol that only `analyze` reads."""
    spaced, read = test_analyze_verdicts.spaced, test_analyze_verdicts.read
    few = sorted(industrial.profinet(range(4)) + spaced([files.roce(0), files.pfc(9)], 5))
    reply = bytes(8) + struct.pack(">4B12xH6x12xI", 1, 7, 2, 3, 0x13, 7 << 8) + bytes(24)
    streams = [
        spaced(industrial.connect(3)) + industrial.profinet(range(1, 6)) +
        spaced([industrial.abort(5), industrial.release()], 10**7),
        *(industrial.ethercat(range(5), lambda _: 2, udp=udp) +
          [(10**7, industrial.request_state(4))] for udp in (False, True)),
        [(time, tunnels.prp(frame, 0)) for time, frame in few],
        [(time, tunnels.hsr(frame, 0)) for time, frame in few],
        spaced(map(tunnels.roce_v1, test_analyze_verdicts.sends(0, 2, 1, 2))),
        spaced([read(0, 4096), read(4, 4096), read(7, 1024), files.roce(0, 0x0d),
                files.roce(3, 0x0f), files.roce(0, 0x64, 1, reply, ends=(files.B, files.A))])]
    forms = (*test_analyze_tunnels.TUNNELS.values(), *test_analyze_tunnels.TAPS.values())
    return [*(test_analyze_tunnels.wrapped(few, form) for form in forms), *map(files.pcap, streams)]


def captures():
    pfcbench("run", "--only", "pause-response", "--out", "run", check=True)
    link = files.paused_link()
    mixed = [(1000 * index, burst[0]) for index, burst in enumerate(bursts())]
    cooked = [(time, b"\0\4\0\1\0\6" + frame[6:12] + b"\0\0" + frame[12:]) for time, frame in mixed]
    return [*map(read, glob.glob("run/*.pcapng")), *wrapped(),
            *(files.pcap([(10**6 * index, frame) for index, frame in enumerate(each)], snap=128)
              for each in bursts()),
            *(files.pcap(link[:count], snap=58) + end
              for count in (30, 120, len(link)) for end in (b"", b"\x09", b"\x71")),
            files.pcapng(mixed, ">", ((1, 9), (1, 0x94)), lambda frame: len(frame) % 2),
            files.pcapng([(time, files.with_fcs(frame)) for time, frame in mixed]),
            files.pcap(cooked, ">", nano=False, link=113),
            files.pcap([(time, frame[14:]) for time, frame in mixed], link=101),
            gzip.compress(files.pcapng(link[:40]))]


def results():
    few = sets("tests.pause-response.trials=20", "tests.headroom.frame_sizes=64,1024")
    documents = [document("run", "--only", "pause-response,headroom", *few),
                 document("calibrate", "model"), document("generate", "streams"),
                 document("run", "profinet-rt"), document("run", "congestion", "--only", "ecn"),
                 document("config", "sonic", "switch"), document("analyze", "link.pcap"),
                 json.loads(read(os.path.join(SOURCE, "tests/cli/data/first-release.json")))]
    pairs = [dict(whole, results=[result, result])
             for whole in documents for result in whole["results"][:3]]
    return [json.dumps(each, separators=",:").encode() + b" " * spaces
            for each in documents + pairs for spaces in range(4)]


def otg():
    return []  # Its inputs in the tree are its seeds.


def profiles():
    paths = glob.glob(os.path.join(SOURCE, "profiles/*.cfg"))
    pfcbench("run", "congestion", "--only", "dcbx", "--out", "run", check=True)
    texts = [*map(read, paths + glob.glob("run/*.cfg")), b'@include "input"\n']
    return texts + [texts[0].decode().encode("utf-16")]


def quantities():
    return [each.encode() for each in [
        "100G", "2.5 Gbps", "100GbE", "1.5 \u00b5s", "-3ns", "2h", "0.05 km", "300m", "64KiB",
        "5KB", "99.5%", "100kpps", "1.2", "1e3", "1,500", "trident-3", "9223372036854775807"]]


def audit():
    table = test_audit.HEADING + test_audit.AMPLE + test_audit.SHORT
    dump = {f"{name}|{key}": {"type": "hash", "value": fields}
            for name, rows in test_audit.DATABASE.items() for key, fields in rows.items()}
    return [table.encode(), table.encode("utf-16"), json.dumps(test_audit.DATABASE).encode(),
            json.dumps(dump).encode()]


def main(target, folder):
    makers = {each.__name__: each for each in (audit, captures, endpoint, frames, lldp, otg,
                                               profiles, quantities, results)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        with open("link.pcap", "wb") as file:
            file.write(files.pcap(files.paused_link()))
        for index, seed in enumerate(makers[target]()):
            with open(os.path.join(folder, f"seed-{index}"), "wb") as file:
                file.write(seed)


main(sys.argv[1], os.path.abspath(sys.argv[2]))
