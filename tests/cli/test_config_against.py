"""pfcbench config --against, and the path from a switch's file to a verified fix."""
import itertools
import json
import os
import re
import unittest

import jsonpatch

from cli.test_config import PROFILE, commands
from support.program import SOURCE, ProgramTest, document, sets, value
from support.sonic_switch import (CABLES, FAR, NEAR, POOL, leaf, lossless_profile, on_spectrum,
                                  prose, renamed, with_dynamic_buffers, without_shared_pool)

SHARED_LEAF = os.path.join(SOURCE, "..", "shared", "cases", "leaf-config_db.json")
needs_leaf = unittest.skipUnless(os.path.exists(SHARED_LEAF), "../shared/cases is absent")
# A small buffer is quicker to fill, and has the same headroom.
QUICK = ("--only=headroom", *sets("model.xoff=300KiB", "tests.headroom.frame_sizes=64"))


def needed(chip="trident-3", cable="300m", *flags):
    found = document("calc", "headroom", "--speed=100G", "--mtu=9100", "--chip", chip, "--cable",
                     cable, *flags)
    return int(value(found["results"][0], "headroom_bytes"))


def changes(patch):
    return {(each["op"], each["path"]): each.get("value") for each in patch}


class PatchTest(ProgramTest):
    def load(self, tables):
        self.tables = tables
        self.write("leaf.cfg", self.call("import", self.write("db.json", tables)).stdout)

    def config(self, *flags, status=0):
        done = self.call("config", "sonic", "leaf.cfg", "--against", "db.json", *flags,
                         status=status)
        self.said = prose(done.stderr)
        return done

    def mend(self, *flags, audit_flags=()):
        """Applies the patch, after which audit finds no failure and nothing is left to change."""
        patch = json.loads(self.config(*flags).stdout)
        said = self.said
        for change in patch:
            self.assertRegex(change["path"], r"^(/asic\d)?/BUFFER_(PROFILE|PG|POOL)(/|$)")
        self.load(jsonpatch.apply_patch(self.tables, patch))
        self.call("audit", "db.json", *audit_flags, status=(0, 4))
        self.assertEqual(json.loads(self.config(*flags).stdout), [])
        self.said = said
        return changes(patch)

    def run_on_model(self, status, *flags):
        self.call("run", "leaf.cfg", "--model", "--out", "run", *flags, status=status, timeout=1500)
        return [each for each in self.stored("run")["results"] if each["name"] == "headroom"]

    def follow_whole_path(self, *flags):
        """From the leaf's file, by a run that fails and a patch, to a run that passes."""
        with open(SHARED_LEAF, encoding="utf-8") as file:
            self.load(json.load(file))
        worst = {(each["link"], each["params"]["priority"]): each
                 for each in self.run_on_model(1, *flags) if each.get("decisive")}
        self.assertCountEqual(worst, itertools.product(("400G-5m", "400G-300m"), (3, 4)))
        patch = self.mend("--from=run/result.json")
        xoff = patch["replace", "/BUFFER_PROFILE/pg_lossless_400000_300m_profile/xoff"]
        for priority in (3, 4):
            found = worst["400G-300m", priority]
            self.assertEqual(found["verdict"], "fail")
            self.assertGreaterEqual(int(xoff), value(found, "required_buffer_bytes"))
        self.assertEqual({each["link"] for each in self.run_on_model(0, *flags)},
                         {"400G-5m", "400G-300m"})


class Patch(PatchTest):
    def test_only_the_short_profile_changes(self):
        self.load(leaf())
        self.assertEqual(self.mend(), {("replace", f"/BUFFER_PROFILE/{FAR}/xoff"): str(needed())})
        self.assertNotIn("Warning", self.said)
        self.assertIn("takes a new xoff only on the platforms", self.said)

    def test_a_shared_pool_grows_for_the_ports_that_pause_at_once(self):
        self.load(leaf())
        self.tables["BUFFER_POOL"][POOL]["xoff"] = "500000"
        self.load(self.tables)
        patch = self.mend(*sets("deployment.ports=2"))
        self.assertEqual(patch["replace", f"/BUFFER_POOL/{POOL}/xoff"], str(4 * needed()))
        self.assertEqual(patch["replace", f"/BUFFER_POOL/{POOL}/size"],
                         str(30500000 - 4 * needed()))
        self.assertIn("refuses to change a pool from SONiC 202511", self.said)

    def test_without_a_shared_pool_the_size_grows_too(self):
        self.load(without_shared_pool(leaf()))
        self.assertEqual(self.mend(), {
            ("replace", f"/BUFFER_PROFILE/{FAR}/xoff"): str(needed()),
            ("replace", f"/BUFFER_PROFILE/{FAR}/size"): str(needed() + 4608)})
        self.assertIn("refuses to change a profile's size", self.said)
        self.assertNotIn("202511", self.said)

    def test_a_spectrums_pool_gives_up_what_its_groups_gain(self):
        self.load(on_spectrum(without_shared_pool(leaf())))
        self.assertEqual(self.mend()["replace", f"/BUFFER_POOL/{POOL}/size"],
                         str(30000000 - 4 * (needed("spectrum-3") - 100000)))

    def test_a_profile_that_sonic_would_replace_or_that_others_use_is_left(self):
        for model in ("traditional", None):
            tables = leaf()
            tables["DEVICE_METADATA"]["localhost"]["buffer_model"] = model
            tables["BUFFER_PROFILE"] = {"a/b~": {**lossless_profile(200000), "size": 4608}}
            tables["BUFFER_PG"] = {",".join(CABLES) + "|3-4": {"profile": "[BUFFER_PROFILE|a/b~]"}}
            self.load(tables)
            self.mend()
            self.assertEqual(self.tables["BUFFER_PROFILE"],
                             {**tables["BUFFER_PROFILE"], FAR: lossless_profile(needed())})
            self.assertEqual(self.tables["BUFFER_PG"], {
                port + "|3-4": {"profile": f"[BUFFER_PROFILE|{'a/b~' if cable == '5m' else FAR}]"}
                for port, cable in CABLES.items()})

    def test_a_name_is_escaped_in_its_path(self):
        tables = renamed(leaf(), FAR, "a/b~\n")
        del tables["DEVICE_METADATA"]["localhost"]["buffer_model"]
        self.load(tables)
        self.assertEqual(list(self.mend()), [("replace", "/BUFFER_PROFILE/a~1b~0\n/xoff")])

    def test_the_dynamic_model_gets_an_override(self):
        self.load(with_dynamic_buffers(leaf()))
        patch = self.mend()
        name = patch["replace", "/BUFFER_PG/Ethernet12|3-4/profile"]
        xoff = needed("spectrum-3")
        self.assertFalse(name.startswith("pg_lossless"))
        self.assertEqual(self.tables["BUFFER_PROFILE"][name],
                         {"pool": POOL, "dynamic_th": "1", "xon": "19456", "xoff": str(xoff),
                          "size": str(xoff + 19456)})
        self.assertIn("nothing shows that", self.said)
        self.assertIn("refuses a new profile before SONiC 202511", self.said)
        self.load(with_dynamic_buffers(leaf()))
        self.config(*sets("device.buffer=1MB"), status=1)

    def test_each_chip_has_its_namespace(self):
        second = json.loads(json.dumps(leaf()).replace("Ethernet", "Ethernet-BP"))
        second["BUFFER_PROFILE"][FAR]["xoff"] = "400000"
        self.load({"localhost": {}, "asic0": second, "asic1": leaf()})
        self.assertEqual(list(self.mend()), [("replace", f"/asic1/BUFFER_PROFILE/{FAR}/xoff")])

    def test_a_fix_that_does_not_fit_is_refused_with_the_share_that_does(self):
        tables = without_shared_pool(leaf())
        tables["BUFFER_POOL"][POOL]["size"] = "2000000"
        self.load(tables)
        self.assertEqual(self.config(status=1).stdout, "")
        percent = int(re.search(r"up to (\d+)% small frames", self.said)[1])
        found = json.loads(self.config("--json", status=1).stdout)["results"][0]
        self.assertEqual((found["code"], value(found, "max_small_packets_percent")),
                         ("buffer-too-small", percent))
        self.config(*sets(f"deployment.small_packets={percent + 1}%"), status=1)
        share = f"--small-packets={percent}%"
        patch = self.mend(*sets(f"deployment.small_packets={percent}%"), audit_flags=[share])
        self.assertEqual(patch["replace", f"/BUFFER_PROFILE/{FAR}/xoff"],
                         str(needed("trident-3", "300m", share)))
        self.assertIn("audit needs those as flags", self.said)
        tables["CABLE_LENGTH"]["AZURE"]["Ethernet16"] = "20000m"
        self.load(tables)
        self.config(status=1)
        self.assertIn("even with no small frames", self.said)

    def test_what_more_headroom_can_not_mend_is_no_success(self):
        for table, key, words in [("BUFFER_PG", "Ethernet4|3-4", "gives these groups no profile"),
                                  ("PORT_QOS_MAP", "Ethernet4", "PFC is off")]:
            tables = leaf()
            del tables[table][key]
            self.load(tables)
            self.assertEqual(len(json.loads(self.config(status=4).stdout)), 1)
            self.assertIn(words, self.said)

    def test_another_switchs_file_is_refused(self):
        self.load(leaf())
        slower = leaf()
        slower["PORT"]["Ethernet4"]["speed"] = "40000"
        for other, words in [(slower, "has Ethernet4 at 40G"),
                             (json.dumps(leaf()).replace("net4", "net5"), "no lossless group on")]:
            self.write("db.json", other)
            self.config(status=2)
            self.assertIn(words, self.said)

    def test_a_profile_without_links_stands_for_the_ports_like_it(self):
        self.write("db.json", leaf())
        self.write("leaf.cfg", 'deployment = { cable = "300m"; max_frame = 9122; };')
        self.assertEqual(changes(json.loads(self.config().stdout)),
                         {("replace", f"/BUFFER_PROFILE/{FAR}/xoff"): str(needed())})
        self.config(*sets("deployment.cable=100m"), status=2)


class AfterRun(PatchTest):
    def test_a_run_decides_what_must_change(self):
        tables = leaf()
        tables["BUFFER_PROFILE"][NEAR]["xoff"] = str(needed("trident-3", "5m") - 256)
        self.load(tables)
        self.assertEqual(len(json.loads(self.config().stdout)), 2)
        self.run_on_model(1, *QUICK)
        self.assertEqual(list(changes(json.loads(self.config("--from=run/result.json").stdout))),
                         [("replace", f"/BUFFER_PROFILE/{FAR}/xoff")])
        self.assertIn("From a MODELLED result", self.said)
        longer = sets("deployment.links.100G-5m.cable=6m")
        self.assertEqual(len(json.loads(self.config("--from=run/result.json", *longer).stdout)), 2)
        tables["BUFFER_PROFILE"][NEAR]["xoff"] = str(needed("trident-3", "5m") - 512)
        self.write("db.json", tables)
        self.assertEqual(len(json.loads(self.config("--from=run/result.json").stdout)), 2)

    @needs_leaf
    def test_from_a_leafs_file_to_a_verified_fix(self):
        self.follow_whole_path(*QUICK)


class OtherVendors(ProgramTest):
    def changes(self, vendor, *settings, profile=PROFILE):
        self.write("lab.cfg", profile)
        self.done = self.call("config", vendor, "lab.cfg", "--against=lab.cfg", *sets(*settings))
        return commands(self.done.stdout)

    def test_nothing_differs_from_a_profile_that_is_enough(self):
        for vendor in ("arista", "cisco", "nvue", "mlnx", "dcb"):
            self.assertEqual(self.changes(vendor), [], vendor)
            self.assertIn("Nothing differs", self.done.stdout)

    def test_a_changed_line_comes_under_those_that_lead_to_it(self):
        short = PROFILE.replace('headroom = "200KiB"', 'headroom = "20KiB"')
        lines = self.changes("cisco", profile=short)
        self.assertEqual([line.split(" buffer-size")[0] for line in lines],
                         ["policy-map type network-qos PFCBENCH-NETWORK",
                          "class type network-qos c-8q-nq3", "pause",
                          "class type network-qos c-8q-nq4", "pause"])
        self.assertLessEqual(set(lines), set(commands(self.call("config", "cisco",
                                                                "lab.cfg").stdout)))
        self.assertEqual([line.split()[1] for line in self.changes("dcb", profile=short)],
                         ["pfc", "buffer"])
        self.assertEqual(self.changes("arista", profile=short), [])
        self.assertIn("of headroom above XOFF", prose(self.done.stdout))
        self.assertEqual(self.changes("nvue", "deployment.cable=50m"),
                         ["nv set qos pfc default-global cable-length 50", "nv config apply"])

    def test_a_run_that_fails_outweighs_the_declared_headroom(self):
        self.write("lab.cfg", 'device = { headroom = "400KiB"; xoff = "300KiB"; };'
                              'deployment = { cable = "50m"; }; model = { headroom = "20KiB"; };')
        self.call("run", "lab.cfg", "--model", "--out=run", *QUICK, status=1)
        for vendor, words in [("cisco", f"buffer-size {700 * 1024}"), ("dcb", f":{700 * 1024}"),
                              ("nvue", "cable-length 50")]:
            said = self.call("config", vendor, "lab.cfg", "--from=run/result.json",
                             "--against=lab.cfg").stdout
            self.assertIn(words, " ".join(commands(said)))
            self.assertIn("From a MODELLED result", prose(said))
            self.assertNotIn("MODELLED peer", prose(said))

    def test_a_starting_value_is_no_change(self):
        lines = self.changes("cisco", "deployment.cable=300m", profile="name = \"bare\";")
        self.assertTrue(any("buffer-size" in line for line in lines))
        self.assertFalse(any("random-detect" in line for line in lines))

    def test_every_kind_of_link_is_sized(self):
        self.write("leaf.cfg", self.call("import", self.save(leaf())).stdout)
        tables = json.loads(self.call("config", "sonic", "leaf.cfg").stdout)
        self.assertEqual(tables["CABLE_LENGTH"]["AZURE"], CABLES)
        self.assertEqual({name: int(each["xoff"])
                          for name, each in tables["BUFFER_PROFILE"].items()},
                         {NEAR: 200000, FAR: needed()})
        text = self.call("config", "cisco", "leaf.cfg").stdout
        self.assertEqual({int(size) - int(xoff) for size, xoff in
                          re.findall(r"buffer-size (\d+) pause-threshold (\d+)", text)}, {needed()})
        self.assertCountEqual(re.findall(r"^interface (.*)", text, re.M), CABLES)
        lines = commands(self.call("config", "dcb", "leaf.cfg", "--against=leaf.cfg").stdout)
        self.assertEqual([line.split()[4] for line in lines], ["Ethernet12", "Ethernet16"])
