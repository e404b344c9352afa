"""Every placement key, from Kubewright's own code through the released vSphere plugin into the simulator."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyVmomi import vim
from tests.contract.estate import Estate
from tests.support.configs import REMOVE, edited

from kubewright_lab import plugins

pytestmark = pytest.mark.e2e
released = pytest.mark.skipif(
    plugins.in_use()["vsphere"] == plugins.STAND_IN,
    reason="needs the released pulumi-resource-vsphere on PATH: the stand-in lacks these inputs",
)

LEASE = "10.213.0.201"
VSAN, VVOL = "vSAN Default Storage Policy", "VVol No Requirements Policy"
POOLS = {
    "plain": {},
    "pooled": {"resourcePool": "kubernetes/production", "folder": "teams/data", "datastore": "fast"},
    "pod": {"datastoreCluster": "pod"},
    "library": {"contentLibrary": "images", "template": "debian-in-library", "firmware": "efi"},
    "linked": {"template": "debian-snapshot", "linkedClone": True},
    "efi": {"template": "debian-efi"},
    "tagged": {"tags": ["team/platform"]},
    "policy": {"storagePolicy": VSAN},
    "reserved": {"cpuReservationMhz": 500, "memoryReservationGib": 2},
    "nics": {"extraPortGroups": ["backend"]},
}
SETTINGS = {
    "kubernetesVersion": "v1.36.3",
    "placement": {
        "datacenter": "lab",
        "computeCluster": "compute",
        "datastore": "storage",
        "template": "debian-13",
        "folder": "teams/platform",
    },
    "zones": {
        "a": {"computeCluster": "compute"},
        "b": {"computeCluster": "compute-b", "datastoreCluster": "pod"},
    },
    "network": {
        "portGroup": "nodes",
        "subnet": "10.213.0.0/24",
        "gateway": "10.213.0.1",
        "dnsServers": ["10.213.0.1"],
    },
    "controlPlane": {
        "virtualIp": "10.213.0.10",
        "etcdDiskGib": 10,
        "placement": {"zones": ["a", "b"]},
        "nodes": {f"cp{n}": f"10.213.0.1{n}" for n in range(1, 6)},
    },
    "workerPools": {
        "leased": {"nodes": {"leased": "dhcp"}},
        **{
            name: {"diskGib": 20, "placement": placement, "nodes": {name: f"10.213.0.{100 + n}"}}
            for n, (name, placement) in enumerate(POOLS.items())
        },
    },
}
NODES = [*SETTINGS["controlPlane"]["nodes"], *SETTINGS["workerPools"]]


class Site:
    """A stack, and its VMs as vCenter has them."""

    def __init__(self, stack, simulator, estate):
        self.stack, self.simulator, self.estate, self.vcenter = stack, simulator, estate, simulator.vcenter
        self.cluster = f"contract-{stack.name}-k8s"

    def outputs(self, node):
        return self.stack.state[f"k8s/{node}/machine"]

    def vm(self, node):
        return self.simulator.vm(self.outputs(node))

    def get(self, node, path):
        return self.vcenter.get(self.vm(node), path)

    def path(self, node, what):
        return self.vcenter.place_of(self.get(node, what))[1]

    def datastores(self, node):
        files = [disk.backing.fileName for disk in self.simulator.disks(self.outputs(node))]
        return {file[1:].partition("]")[0] for file in [self.get(node, "config.files.vmPathName"), *files]}

    def policies(self, node):
        outputs = self.outputs(node)
        return {each["storagePolicyId"] for each in (outputs, *outputs["disks"])}

    def reserved(self, node):
        return [self.get(node, f"config.{kind}Allocation").reservation for kind in ("cpu", "memory")]

    def apart(self, compute_cluster):
        rules = self.simulator.rules(compute_cluster).get(f"{self.cluster}-masters", ())
        return [node for node in NODES if self.outputs(node)["moid"] in rules]

    def set_option(self, node, key, value):
        spec = vim.vm.ConfigSpec(extraConfig=[vim.option.OptionValue(key=key, value=value)])
        self.vcenter.finish(self.vm(node).Reconfigure(spec))

    def up_with_lease(self, settings):
        with ThreadPoolExecutor() as pool:
            update = pool.submit(self.stack.up, settings)
            vm = self.simulator.await_running(f"{self.cluster}-leased", update)
            card = self.simulator.devices(vm, vim.vm.device.VirtualEthernetCard)[0]
            self.simulator.report_addresses(vm, "10.213.0.1", {card.macAddress: [f"{LEASE}/24"]})
            update.result()

    def assert_settled(self, settings):
        assert self.stack.preview(settings).changes == {}
        self.stack.refresh()
        assert self.stack.preview(settings).changes == {}


@pytest.fixture(scope="module")
def estate(simulator):
    return Estate(simulator)


@pytest.fixture
def site(connected_stack, simulator, estate):
    return Site(connected_stack("placement"), simulator, estate)


def test_no_vm_is_cloned_that_the_plan_does_not_know_of(connected_stack, simulator):
    site = Site(connected_stack("placement"), simulator, None)
    settings = SETTINGS | {
        "placement": SETTINGS["placement"] | {"folder": None},
        "zones": {},
        "controlPlane": {"virtualIp": "10.213.0.10", "nodes": {"cp1": "10.213.0.11"}},
        "workerPools": {"general": {"nodes": {"w1": "10.213.0.21"}}},
    }
    site.stack.up(settings)
    refusal = "k8s/w1/machine would be cloned anew"
    assert refusal in site.stack.preview(settings, "--replace", "**k8s/w1/machine", fails=True).text
    vm = site.vm("w1")
    site.vcenter.finish(vm.PowerOff())
    site.vcenter.finish(vm.Destroy())
    assert refusal in site.stack.up(settings, "--refresh", fails=True).text
    assert site.stack.up(settings).changes["k8s/w1/machine"] == ["create"]
    site.stack.destroy()


def test_adapters_a_lease_and_the_etcd_disk(connected_stack, simulator):
    site = Site(connected_stack("placement"), simulator, None)
    pool = {"placement": {"extraPortGroups": ["backend"]}, "nodes": {"leased": "dhcp"}}
    masters = {"virtualIp": "10.213.0.10", "etcdDiskGib": 10, "nodes": {"cp1": "10.213.0.11"}}
    settings = edited(
        SETTINGS, {"placement.folder": REMOVE, "controlPlane": masters, "workerPools": {"a": pool}}
    )
    site.up_with_lease(settings)

    assert site.outputs("leased")["guestIpAddresses"] == [LEASE]
    disks = simulator.disks(site.outputs("cp1"))
    assert {disk.unitNumber: disk.capacityInKB >> 20 for disk in disks} == {0: 40, 1: 10}
    macs = json.loads(site.outputs("leased")["replaceTrigger"])["mac_addresses"]
    cards = simulator.devices(site.vm("leased"), vim.vm.device.VirtualEthernetCard)
    assert [
        (card.addressType.lower(), card.macAddress, card.backing.port.portgroupKey) for card in cards
    ] == [
        ("manual", mac, simulator.port_group(name))
        for mac, name in zip(macs, ("nodes", "backend"), strict=True)
    ]
    site.stack.refresh()
    assert site.stack.preview(settings).changes == {}
    site.stack.destroy()
    assert site.cluster not in simulator.inventory()


@released
def test_every_key_is_created_changed_and_destroyed(site):
    create(site)
    site.assert_settled(SETTINGS)
    meddle(site)
    site.assert_settled(SETTINGS)
    site.assert_settled(change(site))

    site.stack.destroy()
    for parent in ("platform", "data", "other"):
        assert not site.vcenter.get(site.estate.find(vim.Folder, f"/lab/vm/teams/{parent}"), "childEntity")
    assert site.simulator.rules("compute") == site.simulator.rules("compute-b") == {}


def create(site):
    simulator = site.simulator
    site.up_with_lease(SETTINGS)

    assert site.path("plain", "parent") == f"teams/platform/{site.cluster}"
    assert site.path("pooled", "parent") == f"teams/data/{site.cluster}"
    assert site.path("pooled", "resourcePool") == "compute/Resources/kubernetes/production"
    assert site.path("cp2", "resourcePool") == "compute-b/Resources"
    assert [site.datastores(node) for node in ("cp1", "cp2", "pooled", "pod")] == [
        {"storage"},
        {"pod-1"},
        {"fast"},
        {"pod-1"},
    ]
    assert (site.apart("compute"), site.apart("compute-b")) == (["cp1", "cp3", "cp5"], ["cp2", "cp4"])
    for master in ("cp1", "cp2"):
        disks = simulator.disks(site.outputs(master))
        assert {disk.unitNumber: disk.capacityInKB >> 20 for disk in disks} == {0: 40, 1: 10}
    assert [site.get(node, "config.firmware") for node in ("plain", "efi", "library")] == [
        "bios",
        "efi",
        "efi",
    ]
    assert site.get("efi", "config.bootOptions.efiSecureBootEnabled")
    assert site.outputs("linked")["clone"]["linkedClone"]
    assert site.estate.tags_of(site.vm("tagged")) == {"team/platform"}
    assert len(site.policies("policy")) == 1
    assert site.policies("policy") != site.policies("plain")
    assert site.reserved("reserved") == [500, 2048]
    cards = simulator.devices(site.vm("nics"), vim.vm.device.VirtualEthernetCard)
    assert [card.backing.port.portgroupKey for card in cards] == [
        *map(simulator.port_group, ("nodes", "backend"))
    ]


def meddle(site):
    """What admins and other tools do, and no update may undo."""
    finish, find = site.vcenter.finish, site.estate.find
    for node in ("plain", "tagged"):
        site.estate.attach("backup/nightly", site.vm(node))
    finish(
        site.vm("plain").Reconfigure(
            vim.vm.ConfigSpec(cpuAllocation=vim.ResourceAllocationInfo(reservation=100))
        )
    )
    pool = find(vim.ResourcePool, "/lab/host/compute/Resources/kubernetes")
    finish(site.vm("efi").Relocate(vim.vm.RelocateSpec(pool=pool, datastore=find(vim.Datastore, "fast"))))
    site.simulator.attach_disk(site.outputs("tagged"))
    finish(find(vim.VirtualMachine, "debian-efi").Destroy())


def change(site):
    pools = "workerPools"
    settings = edited(
        SETTINGS,
        {
            "placement.folder": "teams/other",
            "controlPlane.nodes.cp5": {"address": "10.213.0.15", "zone": "b"},
            f"{pools}.plain.placement": {"datastore": "fast", "resourcePool": "kubernetes"},
            f"{pools}.pooled.placement": {"datastoreCluster": "pod"},
            f"{pools}.pod.placement": {},
            f"{pools}.efi.placement.tags": ["team/data"],
            f"{pools}.tagged.placement.tags": ["team/data"],
            f"{pools}.policy.placement.storagePolicy": VVOL,
            f"{pools}.reserved.placement.cpuReservationMhz": REMOVE,
            f"{pools}.reserved.placement.memoryReservationGib": 4,
            f"{pools}.linked.placement": {},
            f"{pools}.library.generation": 2,
        },
    )
    before, policy = {node: site.outputs(node)["moid"] for node in NODES}, site.policies("policy")
    site.simulator.attach_disk(site.outputs("reserved"))  # Unlike the other volume, the state lacks this one.
    site.stack.up(settings)

    assert [len(site.simulator.disks(site.outputs(node))) for node in ("tagged", "reserved")] == [2, 2]
    assert [node for node in NODES if site.outputs(node)["moid"] != before[node]] == ["library"]
    assert all(site.simulator.power_history(site.outputs(node)) == ["on"] for node in NODES)
    assert {site.path(node, "parent") for node in NODES} == {f"teams/other/{site.cluster}"}
    assert (site.apart("compute"), site.apart("compute-b")) == (["cp1", "cp3"], ["cp2", "cp4", "cp5"])
    assert [site.path(node, "resourcePool") for node in ("cp5", "plain", "pooled", "efi")] == [
        "compute-b/Resources",
        "compute/Resources/kubernetes",
        "compute/Resources",
        "compute/Resources/kubernetes",
    ]
    assert [site.datastores(node) for node in ("plain", "pooled", "pod", "efi")] == [
        {"fast"},
        {"pod-1"},
        {"storage"},
        {"fast"},
    ]
    assert site.estate.tags_of(site.vm("tagged")) == {"team/data", "backup/nightly"}
    assert site.estate.tags_of(site.vm("plain")) == {"backup/nightly"}
    assert len(site.policies("policy")) == 1
    assert site.policies("policy") != policy
    assert (site.reserved("reserved"), site.reserved("plain")[0]) == ([0, 4096], 100)
    return settings


@released
@pytest.mark.parametrize(
    ("key", "name", "arrival"), [("datastore", "fast", "fast"), ("datastoreCluster", "pod", "pod-1")]
)
def test_a_migration_that_failed_is_not_taken_for_done(site, key, name, arrival):
    masters = {"virtualIp": "10.213.0.10", "nodes": {"cp1": "10.213.0.11"}}
    settings = edited(SETTINGS, {"controlPlane": masters, "workerPools": REMOVE})
    moved = edited(settings, {"controlPlane.placement": {key: name}})
    site.stack.up(settings)

    site.set_option("cp1", "lab.pinned", "yes")
    assert "error running VM migration" in site.stack.up(moved, fails=True).text
    site.set_option("cp1", "lab.pinned", "no")
    assert "cp1 has not moved" in site.stack.up(moved, fails=True).text
    if key == "datastoreCluster":
        site.stack.up(settings)
    site.stack.up(moved)
    assert site.datastores("cp1") == {arrival}
    site.stack.destroy()


@released
def test_each_name_that_vcenter_lacks_is_blamed_on_its_key(site):
    wrong = {
        "pooled.placement.resourcePool": "kubernetes/nowhere",
        "pooled.placement.folder": "teams/nowhere",
        "pod.placement.datastoreCluster": "nowhere",
        "library.placement.template": "nowhere",
        "tagged.placement.tags": ["team/nowhere"],
        "plain.placement.tags": ["nowhere/data"],
        "policy.placement.storagePolicy": "nowhere",
        "nics.placement.extraPortGroups": ["nowhere"],
        "efi.placement.contentLibrary": "nowhere",
    }
    edits = {f"workerPools.{key}": value for key, value in wrong.items()} | {
        "zones.b.computeCluster": "nowhere"
    }
    settings = edited(SETTINGS, edits | {"workerPools.efi.placement.firmware": "bios"})
    text = site.stack.preview(settings, fails=True).text
    assert f"has {len(edits)} problems" in text
    for key in edits:
        assert f"{key}: vCenter has no " in text
