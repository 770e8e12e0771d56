"""Half an hour on veth: flat memory, and frames that add up. SOAK_SECONDS sets another length.

Two benches run at once, each through an emulated switch. On one, `generate` sends enough for its
sequence numbers to wrap, and pauses the switch throughout. On the other, `run --soak` counts the
headroom again and again.
"""
import itertools
import json
import os
import subprocess
import time
from pathlib import Path

from support.program import result, sets, values
from support.testbed import OnVeth

SECONDS = int(os.environ.get("SOAK_SECONDS", 1800))
FRAMES_A_SECOND = 10000
SAMPLES = 30
# A few pages of the allocator's. A leak of one byte a frame would be 70 times this.
MOST_GROWTH_KIB = 256
# An emulator keeps the memory of the deepest queue that it has had, so a stall of the host can add
# a step. A leak adds to every sample.
MOST_DEEPER_QUEUES = 3
STREAMS = sets("link.speed=100M", "streams.data.frame_size=128",
               f"streams.data.rate={FRAMES_A_SECOND}pps", "streams.pauses.type=pfc",
               "streams.pauses.cycle=100ms", "streams.pauses.quanta=2000")


def second_bench(end):
    return sets(f"ports.a.device={end}-c", f"ports.b.device={end}-d")


def resident_kib(process):
    rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Anonymous:") + 1])


def kernel_count(way, *names):
    links = json.loads(subprocess.check_output(["ip", "-json", "-stats", "link", "show"]))
    return sum(link["stats64"][way]["packets"] for link in links if link["ifname"] in names)


class Soak(OnVeth):
    SIDES = "abcd"

    def setUp(self):
        # The kernel is to send nothing of its own.
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        # glibc's cache of freed blocks fills slowly, which would look like a leak.
        os.environ["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
        super().setUp()

    def assert_memory_is_flat(self, processes):
        """From a fifth of the way in, by when every ring and pool has been through once."""
        samples = {name: [] for name in processes}
        for _ in range(SAMPLES - 1):
            time.sleep(SECONDS / SAMPLES)
            for name, process in processes.items():
                samples[name].append(resident_kib(process))
        for name, sizes in samples.items():
            print(f"# {name}: {sizes[SAMPLES // 5]} KiB, and at the end {sizes[-1]} KiB")
            steps = sorted(b - a for a, b in itertools.pairwise(sizes[SAMPLES // 5:]))
            if processes[name] in self.devices:
                del steps[-MOST_DEEPER_QUEUES:]
            self.assertLessEqual(sum(steps), MOST_GROWTH_KIB, (name, sizes))

    def assert_emulator_saw_all(self, emulator, sides):
        seen = values(result(self.finish(emulator), "emulate"))
        self.assertEqual(seen["rx_frames"], kernel_count("tx", *(f"tester-{s}" for s in sides)))
        self.assertEqual(seen["tx_frames"], kernel_count("rx", *(f"tester-{s}" for s in sides)))
        self.assertEqual(seen["host_drop_frames"], 0)
        return seen

    def assert_streams_add_up(self, generator, emulator):
        sent = values(json.loads(generator.communicate(timeout=120)[0])["results"][0])
        seen = self.assert_emulator_saw_all(emulator, "ab")
        print("# generate: {tx_frames:.0f} sent, {rx_frames:.0f} received".format(**sent))
        self.assertAlmostEqual(sent["tx_frames"], SECONDS * FRAMES_A_SECOND, delta=FRAMES_A_SECOND)
        self.assertEqual(sent["tx_frames"], kernel_count("tx", "tester-a"))
        self.assertEqual(sent["rx_frames"], kernel_count("rx", "tester-b"))
        self.assertEqual((sent["rx_frames"], sent["lost_frames"], seen["buffer_drop_frames"]),
                         (sent["tx_frames"], 0, 0))

    def assert_rounds_agree(self, soak, emulator, folder):
        soak.communicate(timeout=300)
        self.assert_emulator_saw_all(emulator, "cd")
        rounds = [json.loads(path.read_text()) for path in folder.glob("round-*/result.json")]
        first_sizes = [each["results"][0] for each in rounds]
        passed = [each for each in first_sizes if each["verdict"] == "pass"]
        print(f"# run --soak: of {len(rounds)} rounds, {len(passed)} passed at the first size and "
              f"{sum(each['verdict'] == 'pass' for each in rounds)} at every size")
        self.assertNotIn("fail", [each["verdict"] for each in rounds])
        self.assertEqual({(values(each)["xoff_frames"], values(each)["headroom_frames"])
                          for each in passed}, {(32, 24)})

    def test_memory_stays_flat_and_every_frame_is_accounted_for(self):
        forwarder = self.emulate("link.speed=100M", "model.xoff=4MiB", "model.xon=2MiB")
        counted = self.start_device(
            "emulate", "veth-device", "--json", *second_bench("device"),
            *sets("model.xoff=32KiB", "model.xon=24KiB", "model.headroom=24KiB", "model.cell=1"))
        generator = self.start("generate", "veth-tester", "--json", *STREAMS,
                               "--duration", f"{SECONDS}s")
        soak = self.start("run", "veth-tester", "--only", "headroom", "--soak", f"{SECONDS}s",
                          "--out", "out", *second_bench("tester"),
                          *sets("deployment.peer_response=8ms"),
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.assert_memory_is_flat({"generate": generator, "its switch": forwarder,
                                    "run --soak": soak, "the other switch": counted})
        self.assert_streams_add_up(generator, forwarder)
        self.assert_rounds_agree(soak, counted, Path(self.path("out")))
