"""`ports` and setup-host.sh, on hosts made of plain files."""
import json
import os

from support.host_tree import PAGES, SETUP, InTree
from support.program import sets

A, B, OTHER = "0000:3b:00.0", "0000:3b:00.1", "0000:3c:00.0"


def kinds(owner):
    return [each["kind"] for each in owner["problems"] if each["kind"] != "permissions"]


def fix(owner, kind):
    return next(each["fix"] for each in owner["problems"] if each["kind"] == kind)


class Restore(InTree):
    def test_another_users_journal_is_not_nothing(self):
        self.put("tmp/pfcbench-4321/net-1-7.journal", "port eth7\nindex 7")
        self.assertIn("nothing to put back", self.pfcbench("restore").stdout)
        self.put("tmp/pfcbench-4321/net-1-7.journal", "port eth7\nindex 7\nmtu 1500")
        before = self.snapshot()
        done = self.pfcbench("restore")
        self.assertEqual(done.returncode, 3)
        self.assertRegex(" ".join(done.stdout.split()), r"^eth7 \(mtu\): NOT put back: .*sudo -u")
        self.assertIn("would be put back", self.pfcbench("restore", "--dry-run").stdout)
        self.assertEqual(self.snapshot(), before)


class Ports(InTree):
    def listing(self):
        done = self.pfcbench("ports", "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        whole = json.loads(done.stdout)
        return whole, {port["device"]: port for port in whole["ports"]}

    def for_job(self, *settings):
        done = self.pfcbench("ports", "switch-100g-smoke", "--json", *sets(*settings))
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_a_prepared_host_has_no_problem_and_is_left_as_it_is(self):
        self.add_card(A, "ice", bound="vfio-pci", node=1)
        self.add_card(OTHER, "pcieport")
        self.put("usr/share/misc/pci.ids", "8085  No\n\t1592  No\n8086  In\n\t1592  E810\x1b-C")
        before = self.snapshot()
        whole, ports = self.listing()
        self.assertEqual((kinds(whole), kinds(ports[A])), ([], []))
        self.assertNotIn(OTHER, ports)
        self.assertEqual([ports[A][name] for name in ("driver", "link", "numa_node", "stamps")],
                         ["net_ice", "unknown", 1, "tx-rx"])
        self.assertIn("pause-response", ports[A]["tests"])
        self.assertIn(f"{A}: E810\ufffd-C [8086:1592]", self.pfcbench("ports").stdout)
        self.assertEqual(self.snapshot(), before)
        self.assertEqual("permissions" in str(whole["problems"]), os.geteuid() != 0)

    def test_a_damaged_list_of_names_costs_only_the_name(self):
        self.add_card(A, "ice", bound="vfio-pci")
        self.write("usr/share/misc/pci.ids", "no list of names\n")
        done = self.pfcbench("ports")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("8086:1592", done.stdout)

    def test_each_problem_of_a_new_host_has_its_fix(self):
        self.add_card(A, "ice", interface="fakenic0", group=None)
        self.set_hugepages(0, 0)
        self.put("sys/devices/system/cpu/isolated", "")
        self.put("proc/70/comm", "lldpd")
        self.put("proc/71/comm", "lldpd")
        (self.root / "lib/firmware/intel/ice/ddp/ice.pkg").unlink()
        whole, ports = self.listing()
        self.assertEqual(kinds(whole), ["hugepages", "core-isolation", "lldp-agent"])
        self.assertEqual(kinds(ports[A]), ["iommu", "binding", "firmware"])
        self.assertEqual((ports[A]["link"], ports[A]["speed_bps"]), ("up", 10**11))
        self.assertIn(f"Fix: sudo scripts/setup-host.sh {A}\n", self.pfcbench("ports").stdout)

    def test_hugepages_on_the_wrong_node_and_a_shared_group(self):
        self.add_card(A, "ixgbe", node=1)
        self.add_card(B, "ixgbe", node=1)
        self.set_hugepages(512, 0)
        port = self.listing()[1][A]
        self.assertEqual(kinds(port), ["iommu-group", "binding", "hugepages"])
        self.assertEqual(fix(port, "binding"), f"sudo scripts/setup-host.sh {A} {B}")
        self.add_card(OTHER, "nvme")
        self.assertIn("Move the card", fix(self.listing()[1][A], "iommu-group"))

    def test_what_each_make_can_do(self):
        self.add_card(A, "i40e", bound="vfio-pci", group=1)
        self.add_card(B, "mlx5_core", interface="fakenic0", group=None)
        self.add_card(OTHER, "r8169", group=3)
        self.put(f"sys/bus/pci/devices/{B}/infiniband_verbs/uverbs0", "")
        ports = self.listing()[1]
        self.assertNotIn("headroom", ports[A]["tests"])
        self.assertIn("headroom", ports[A]["tests_only_as_a"])
        self.assertEqual((ports[B]["stamps"], ports[B]["pause_counters"], kinds(ports[B])),
                         ("rx", "pfc", []))
        self.assertEqual((ports[OTHER]["driver"], ports[OTHER]["evidence"]), (None, "unknown"))

    def test_mlx5_on_vfio_is_sent_back(self):
        self.add_card(A, "mlx5_core", bound="vfio-pci")
        self.assertIn("kernel driver", fix(self.listing()[1][A], "binding"))

    def test_roce_blocks_until_it_is_off(self):
        self.add_connectx(A)
        problem, = self.listing()[1][A]["problems"]
        self.assertEqual((problem["kind"], problem["blocks"], problem["fix"]),
                         ("roce", True, f"sudo scripts/setup-host.sh {A}"))
        self.assertEqual(self.on_host(SETUP, A).returncode, 0)
        self.assertEqual(kinds(self.listing()[1][A]), [])

    def test_an_infiniband_port_is_not_taken_for_one_with_roce_on(self):
        self.add_connectx(A, "InfiniBand")
        self.put(f"sys/bus/pci/devices/{A}/class", "0x020700")
        problem, = self.listing()[1][A]["problems"]
        self.assertEqual((problem["kind"], problem["blocks"]), ("link-type", True))
        self.assertIn("LINK_TYPE to ETH", problem["fix"])
        self.set_hugepages(0, 0)
        self.assert_setup_refuses("LINK_TYPE to ETH", A)
        self.assert_setup_refuses("InfiniBand mode", "--force", A)

    def test_a_profiles_address_without_a_nic_blocks(self):
        self.add_card(A, "ice", bound="vfio-pci")
        self.add_card(B, "ice", bound="vfio-pci")
        self.add_card(OTHER, "pcieport")
        for device, address in (("0000:3c:00.1", "0000:3c:00.1"), ("3C:00.0,x=1", OTHER)):
            whole = self.for_job(f"ports.b.device={device}")
            problem, = (each for each in whole["problems"] if each["kind"] == "no-device")
            self.assertTrue(problem["blocks"])
            self.assertIn(f"port b is {address},", problem["problem"])
            self.assertIn("ports.b.device", problem["fix"])
        for device in ("3B:00.1", "3b:0.1", f"{B},x=1", "eth1", "ae0.100", "net_null0"):
            self.assertEqual(kinds(self.for_job(f"ports.b.device={device}")), [], device)

    def test_a_ddp_package_that_dpdk_cannot_read_is_to_be_decompressed(self):
        self.add_card(A, "ice", bound="vfio-pci")
        package = self.root / "lib/firmware/intel/ice/ddp/ice.pkg"
        package.rename(package.with_name("ice.pkg.zst"))
        self.assertIn("zstdcat", fix(self.listing()[1][A], "firmware"))

    def test_a_slot_is_checked_against_the_links_and_the_job(self):
        for index, address in enumerate((A, B, OTHER)):
            self.add_card(address, "ice", interface=f"fakenic{index}", group=index)
            self.put(f"sys/bus/pci/devices/{address}/current_link_speed", "8.0 GT/s PCIe")
            self.put(f"sys/bus/pci/devices/{address}/current_link_width", 16)
        problem, = (each for each in self.listing()[0]["problems"] if each["kind"] == "pcie")
        self.assertRegex(problem["problem"], f"{A} .* about 110G. Its links come to 200G")
        self.assertIn("two cards", problem["fix"])
        self.assertEqual(kinds(self.for_job(f"ports.b.device={OTHER}")), [])
        self.assertEqual(kinds(self.for_job("link.speed=50G")), [])
        self.assertIn("more lanes", fix(self.for_job("link.speed=200G"), "pcie"))

    def test_hugepages_are_checked_against_the_job(self):
        self.add_card(A, "ice", bound="vfio-pci")
        self.add_card(B, "ice", bound="vfio-pci")
        self.add_card(OTHER, "ice", bound="vfio-pci", node=1)
        cores = "cores=0,1,2,3,4,5,6,7"
        self.assertEqual(kinds(self.for_job()), [])
        self.assertEqual(fix(self.for_job(cores), "job-hugepages"),
                         f"sudo scripts/setup-host.sh --hugepages 1536 {A} {B}")
        self.assertEqual(kinds(self.for_job(cores, "ports.b.device=3C:00.0")), ["numa"])

    def test_a_jobs_cores_must_be_online(self):
        self.add_card(A, "ice", bound="vfio-pci")
        self.add_card(B, "ice", bound="vfio-pci")
        for cpu, online in enumerate("110"):
            self.put(f"sys/devices/system/cpu/cpu{cpu}/online", online)
        for cpu, expected in [(1, []), (2, ["no-cpu"]), (7, ["no-cpu"])]:
            self.assertEqual(kinds(self.for_job(f"cores={cpu}")), expected, cpu)

    def test_a_journal_counts_until_a_reboot(self):
        self.put("run/pfcbench/net-1-8.journal", "boot 10\nport eth8\nindex 8\nmtu 1500")
        self.put("run/pfcbench/net-1-9.journal", "boot 10\nport eth9\nindex 9\nmtu 1500")
        self.put("proc/sys/kernel/random/boot_id", "0000000a-0")
        self.assertEqual(kinds(self.listing()[0]), ["journal"])
        self.put("proc/sys/kernel/random/boot_id", "0000000b-0")
        self.assertEqual(kinds(self.listing()[0]), [])


class SetupHost(InTree):
    def pages(self, node):
        return int(self.get(f"sys/devices/system/node/node{node}/{PAGES}/nr_hugepages"))

    def test_a_dry_run_shows_the_plan_and_changes_nothing(self):
        self.add_card(A, "ice", node=1)
        self.add_card(B, "mlx5_core", group=1, node=1)
        self.add_card(OTHER, "pcieport")
        self.set_hugepages(512, 12)
        before = self.snapshot()
        self.assertEqual(self.on_host(SETUP, "--dry-run", "3B:00.0", B).stdout.splitlines(), [
            f"{B} stays as it is, on mlx5_core",
            "Would reserve 1000 MiB of hugepages on NUMA node 1",
            f"Would move {A} from ice to vfio-pci"])
        self.assertEqual(self.snapshot(), before)

    def test_undo_returns_to_the_first_number_of_hugepages(self):
        self.add_card(A, "mlx5_core", node=1)
        self.set_hugepages(7, 10)
        for mib in ("64", "128"):
            self.assertEqual(self.on_host(SETUP, "--hugepages", mib, A).returncode, 0)
        self.assertEqual((self.pages(0), self.pages(1) >= 64), (7, True))
        self.assertIn("Would go back to 10", self.on_host(SETUP, "--undo", "--dry-run").stdout)
        self.assertEqual(self.on_host(SETUP, "--undo").returncode, 0)
        self.assertEqual(self.pages(1), 10)
        self.assertIn("nothing to undo", self.on_host(SETUP, "--undo").stdout)

    def test_roce_is_turned_off_and_back_but_not_under_a_user(self):
        gid = self.add_connectx(A)
        self.assertIn(f"Would turn RoCE off on {A}", self.on_host(SETUP, "--dry-run", A).stdout)
        self.put("proc/70/comm", "")
        (self.root / "proc/70/fd").mkdir()
        (self.root / "proc/70/fd/3").symlink_to("/dev/infiniband/uverbs0")
        self.assert_setup_refuses("RDMA device", A)
        self.assertEqual((self.on_host(SETUP, "--force", A).returncode, gid.exists()), (0, False))
        self.assert_setup_refuses("RDMA device", "--undo")
        (self.root / "proc/70/fd/3").unlink()
        self.assertEqual((self.on_host(SETUP, "--undo").returncode, gid.exists()), (0, True))
        self.assertIn("nothing to undo", self.on_host(SETUP, "--undo").stdout)
        self.put(f"sys/bus/pci/devices/{A}/sriov_numvfs", 2)
        self.assert_setup_refuses("virtual functions", A)

    def test_a_reload_that_fails_leaves_no_change_in_store(self):
        self.add_connectx(A)
        self.set_hugepages(0, 0)
        self.put("refuses-reload", "")
        self.assertIn("would not reload", self.on_host(SETUP, A).stderr)
        self.assertEqual(self.get("enable_roce"), "true")
        self.assertNotIn("roce", self.get("run/pfcbench/setup-host.undo"))
        self.assertEqual((self.on_host(SETUP, "--undo").returncode, self.pages(0)), (0, 0))
        self.assertIn("nothing to undo", self.on_host(SETUP, "--undo").stdout)

    def test_undo_does_not_reload_a_card_whose_roce_is_on(self):
        self.add_connectx(A)
        self.put("run/pfcbench/setup-host.undo", f"roce {A} down")
        self.put("enable_roce", "false")
        self.put("refuses-reload", "")
        self.put(f"sys/bus/pci/devices/{A}/sriov_numvfs", 2)
        self.assertEqual(self.on_host(SETUP, "--undo").returncode, 0)
        self.assertEqual(self.get("enable_roce"), "true")
        self.assertIn("nothing to undo", self.on_host(SETUP, "--undo").stdout)

    def test_undo_goes_on_past_an_entry_that_fails_and_keeps_it(self):
        gid = self.add_connectx(A)
        self.set_hugepages(0, 0)
        self.assertEqual((self.on_host(SETUP, A).returncode, self.pages(0)), (0, 512))
        self.put("refuses-reload", "")
        done = self.on_host(SETUP, "--undo")
        self.assertEqual((done.returncode, self.pages(0)), (3, 0))
        self.assertIn(f"{A} would not go back", done.stderr)
        self.assertEqual(self.get("run/pfcbench/setup-host.undo"), f"roce {A} down")
        (self.root / "refuses-reload").unlink()
        self.assertEqual((self.on_host(SETUP, "--undo").returncode, gid.exists()), (0, True))

    def test_a_card_that_vfio_does_not_take_is_given_back(self):
        self.add_card(A, "ice")
        done = self.on_host(SETUP, A)
        self.assertEqual(done.returncode, 3)
        self.assertEqual(self.get("sys/bus/pci/drivers/vfio-pci/bind"), A)
        self.assertEqual(self.get(f"sys/bus/pci/devices/{A}/driver_override"), "")

    def test_nothing_changes_if_anything_is_refused(self):
        self.set_hugepages(0, 0)
        self.add_card(A, "ice", group=1)
        self.add_card(B, "ice", group=2)
        self.add_card(OTHER, "nvme", group=2)
        self.add_card("0000:3d:00.0", "ice", group=None)
        self.assert_setup_refuses(f"group with {OTHER} (nvme)", A, "--force", B)
        self.assert_setup_refuses("not a NIC", A, "--force", OTHER, status=2)
        self.assert_setup_refuses("no IOMMU", A, "3d:00.0")
        self.assert_setup_refuses("no PCI NIC", A, "../../x", status=2)
        self.assert_setup_refuses("takes MiB", A, "--hugepages", "1G", status=2)
        self.assert_setup_refuses("starve", A, "--hugepages", "15000")
        self.put(f"sys/bus/pci/devices/{A}/sriov_numvfs", 2)
        self.assert_setup_refuses("virtual functions", A)
        (self.root / f"sys/bus/pci/devices/{A}/net").mkdir()
        self.assert_setup_refuses("another network namespace", A)
