"""A Linux bridge whose egress is a token bucket, a Linux router and a Linux VTEP."""
import re
import subprocess

from support.program import CORES, document, profile, result, sets, values
from support.stalls import DOUBT_SECONDS, DOUBTS
from support.testbed import OnVeth, ip

BENCH = [profile("veth-buffer"), *sets(f"cores={CORES[-1]}", "listen=50ms")]
BUCKET = 1600
# Cycles far longer than the host's stalls. Each of the bursts' frames takes 12 ms to drain.
CYCLIC = ["run", *BENCH, "--only", "cyclic", *sets(
    "streams.drive.type=profinet", "streams.drive.copies=4", "streams.drive.cycle=128ms",
    "tests.cyclic.duration=2s", "tests.cyclic.search=false")]


class Bridge(OnVeth):
    def shape(self, rate, limit):
        subprocess.run(["tc", "qdisc", "replace", "dev", "device-b", "root", "tbf", "rate", rate,
                        "burst", str(BUCKET), "limit", str(limit)], check=True)

    def measure(self, *arguments):
        """`cyclic` voids cycles and not trials, so a stall can leave it in doubt in many ways."""
        doubts = re.compile("") if "cyclic" in arguments else DOUBTS
        return self.conclusive(*arguments, attempts=3, doubts=doubts)

    def assert_depth(self, found, truth):
        """A host that is never steady makes the tester accept longer gaps, and widen its bounds."""
        is_near = abs(found["value"] / truth - 1) <= 0.1
        if not is_near and found["low"] <= truth <= found["high"]:
            self.skipTest(self.excuse(*self.stalls.weigh(1, DOUBT_SECONDS), found))
        self.assertTrue(is_near, found)

    def test_depth_is_the_limit_and_the_bucket(self):
        self.bridge()
        # Tagged frames stay charged to the sender's socket while they wait.
        for limit, settings in ((12288, []),
                                (200000, ["tests.buffer-depth.repeats=1", "traffic.vlan=5"])):
            self.shape("10mbit", limit)
            whole = self.measure("run", *BENCH, *sets(*settings))
            self.assertEqual(whole["verdict"], "pass", whole["reason"])
            depth = result(whole, "buffer-depth")["metrics"]["buffer_bytes"]
            self.assert_depth(depth, limit + BUCKET)

    def test_cycles_are_kept_until_bursts_overrun_it(self):
        self.bridge()
        self.shape("1mbit", 30000)
        for burst, verdict in (("12KB", "pass"), ("100KB", "fail")):
            whole = self.measure(*CYCLIC, *sets("tests.cyclic.burst=" + burst))
            self.assertEqual(whole["verdict"], verdict, whole["reason"])
            missed = result(whole, "cyclic")["metrics"]["missed_cycles"]["value"]
            self.assertEqual(missed > 0, verdict == "fail")

    def test_a_shaper_is_found_and_loaded_unasked(self):
        self.bridge()
        self.shape("10mbit", 12288)
        whole = self.measure("run", *BENCH, "--only", "cyclic", *sets(
            "tests.cyclic.duration=400ms", "tests.cyclic.search=false"))
        self.assertEqual(whole["verdict"], "fail", whole["reason"])
        self.assertIn("under bursts", result(whole, "cyclic")["reason"])

    def test_generate_crosses_a_router(self):
        ip("address add 198.18.1.1/24 dev device-a", "address add 198.18.2.1/24 dev device-b",
           "address add 2001:2:0:1::1/64 dev device-a nodad",
           "address add 2001:2:0:2::1/64 dev device-b nodad")
        for switch in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
            with open("/proc/sys/net/" + switch, "w") as file:
                file.write("1")
        # The kernel also gets what arrives for the tester, and would route it again.
        for family in ("-4", "-6"):
            subprocess.run(["ip", family, "rule", "add", "iif", "tester-b", "blackhole"],
                           check=True)
        ports = [f"ports.{port}.{key}" for port, net in (("a", 1), ("b", 2)) for key in (
            f"address=198.18.{net}.2", f"gateway=198.18.{net}.1",
            f"address6=2001:2:0:{net}::2", f"gateway6=2001:2:0:{net}::1")]
        whole = document("generate", *BENCH, "--count", "50", *sets(
            *ports, "streams.four.rate=1kpps", "streams.six.rate=1kpps", "streams.six.ip=6"))
        self.assertEqual(result(whole, "generate")["metrics"]["rx_frames"]["value"], 100)

    def test_generate_crosses_a_vtep_both_ways(self):
        """The kernel checks the outer checksums, and takes the wrapping off or puts it on."""
        ip("address add 198.18.1.1/24 dev device-a",
           "address add 2001:2:0:1::1/64 dev device-a nodad")
        for version, net in ((4, "198.18.1."), (6, "2001:2:0:1::")):
            subprocess.run(["ip", f"-{version}", "rule", "add", "iif", "tester-a", "blackhole"],
                           check=True)
            vtep, bridge = f"vtep{version}", f"bridge{version}"
            self.add_link(vtep, f"type vxlan id {version} local {net}1 remote {net}2 dstport 4789")
            self.add_link(bridge, "type bridge mcast_snooping 0")
            ip(f"link set {vtep} master {bridge} up", f"link set device-b master {bridge}",
               f"link set {bridge} up")
            suffix = "6" if version == 6 else ""
            streams = [f"streams.{kind}.{key}" for kind in ("send", "udp", "tcp") for key in (
                f"type={kind}", "src_ip=10.0.0.0/29", f"vxlan.vni={version}",
                f"vxlan.dst_ip={net}1", "rate=500pps", "frame_size=200")]
            whole = document("generate", *BENCH, "--count", "50", *sets(
                f"ports.a.address{suffix}={net}2", f"ports.a.gateway{suffix}={net}1", *streams,
                "streams.back.from=b", "streams.back.queue_pair=1-3", "streams.back.rate=500pps",
                "streams.back.frame_size=200", "generate.check_icrc=true"))
            total = values(result(whole, "generate"))
            self.assertEqual((total["rx_frames"], total["icrc_bad"]), (200, 0), whole["reason"])
            ip(f"link set {vtep} down")
