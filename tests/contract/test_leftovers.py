"""What is deleted after a killed update, and above all what is not. The machines' SSH is a stand-in."""

import asyncio
import uuid
from dataclasses import replace
from types import SimpleNamespace

import pytest
from tests.contract.simulator import PASSWORD, USER

from kubewright.live import clones
from kubewright.live.failure import Failure, Unreachable
from kubewright.live.leftovers import remove_folder, remove_rule
from kubewright.live.ssh import Result
from kubewright.live.vcenter import Login, vim
from kubewright.plan.records import Identity
from kubewright.render.text import base64_of

pytestmark = pytest.mark.e2e

IDENTITY = Identity(
    address="127.0.0.1", prefix_length=24, gateway="127.0.0.254", group_generation=1, node_generation=1
)
SUSPECT = clones.Suspect("w1", "k8s-w1", IDENTITY, listed=None, installed=[])
TRUST = SimpleNamespace(
    boot_key=lambda node, update: SimpleNamespace(public=f"boot {node}-{update}"),
    host_key=lambda node, update: SimpleNamespace(public=f"lasting {node}-{update}"),
)


class Guest:
    def __init__(self, *keys, bare=True):
        self._keys, self._bare = keys, bare

    async def answers(self, host):
        return host.key in self._keys

    async def run(self, host, argv):
        if host.key not in self._keys:
            raise Unreachable("no such host key")
        return Result(self._bare, "", "")

    def forget(self, host):
        pass


BARE = Guest("boot w1-7")


class Place:
    def __init__(self, simulator, folder=None):
        self.vcenter, self.name = simulator.vcenter, uuid.uuid4().hex
        self.login = Login(simulator.server, USER, PASSWORD, verify=False)
        self.datacenter = self.find(vim.Datacenter, "lab")
        self.cluster = self.find(vim.ClusterComputeResource, "compute")
        self.folder = folder or self.find(vim.Folder, "/lab/vm").CreateFolder(self.name)

    def find(self, kind, name):
        return self.vcenter.find(kind, "object", name, self.vcenter.root)

    def clone(self, name="k8s-w1", instance="w1-7", power=("PowerOn",)):
        location = vim.vm.RelocateSpec(pool=self.vcenter.get(self.cluster, "resourcePool"))
        spec = vim.vm.CloneSpec(location=location, powerOn=False, template=False)
        vm = self.vcenter.finish(self.find(vim.VirtualMachine, "debian-13").Clone(self.folder, name, spec))
        if instance:
            metadata = base64_of(f"instance-id: {instance}")
            options = [vim.option.OptionValue(key="guestinfo.metadata", value=metadata)]
            self.vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(extraConfig=options)))
        for action in power:
            self.vcenter.finish(getattr(vm, action)())
        return vm

    def vms(self):
        return sorted(
            self.vcenter.get(vm, "name") for vm in self.vcenter.get(self.folder, "childEntity") or []
        )

    def sweep(self, *suspects, guest=BARE, **changes):
        sweep = clones.Sweep(self.login, ["group-gone", self.folder._moId], 7, guest, TRUST)
        return asyncio.run(replace(sweep, **changes).remove(suspects or [SUSPECT]))

    def clear(self):
        for vm in self.vcenter.get(self.folder, "childEntity") or []:
            if self.vcenter.get(vm, "runtime.powerState") == "poweredOn":
                self.vcenter.finish(vm.PowerOff())
            self.vcenter.finish(vm.Destroy())


@pytest.fixture
def place(simulator, monkeypatch):
    monkeypatch.setattr(clones, "BOOT_SECONDS", 0)
    place = Place(simulator)
    yield place
    if place.name in simulator.inventory():
        place.clear()


@pytest.mark.parametrize("clone", [{"instance": None, "power": ()}, {"power": ()}, {}])
def test_a_clone_goes_wherever_it_was_interrupted(place, clone):
    place.clone(**clone)
    place.clone("k8s-w10", **clone)
    assert place.sweep() == ["k8s-w1"]
    assert place.vms() == ["k8s-w10"]


@pytest.mark.parametrize(
    ("clone", "sweep", "reason"),
    [
        ({"instance": "w1-6"}, {}, "did not make it"),
        ({"instance": "w1-8", "power": ()}, {}, "did not make it"),
        ({"instance": "[", "power": ()}, {}, "did not make it"),
        ({"instance": None}, {}, "did not make it"),
        ({"instance": None, "power": ("PowerOn", "PowerOff")}, {}, "may have run"),
        ({"power": ("PowerOn", "PowerOff")}, {}, "may have run"),
        ({}, {"update": None}, "not interrupted"),
        ({}, {"guest": Guest("lasting w1-7")}, "installed"),
        ({}, {"guest": Guest("boot w1-7", bare=False)}, "installed"),
        ({}, {"guest": Guest()}, "does not answer"),
    ],
)
def test_any_doubt_keeps_every_vm(place, clone, sweep, reason):
    place.clone(**clone)
    place.clone("k8s-w2", "w2-7", power=())
    with pytest.raises(Failure, match=rf"(?s)VM k8s-w1 .*{reason}.*pulumi stack import"):
        place.sweep(SUSPECT._replace(node="w2", vm_name="k8s-w2"), SUSPECT, **sweep)
    assert place.vms() == ["k8s-w1", "k8s-w2"]


def test_a_vm_that_a_step_has_run_on_is_kept(place):
    vm = place.clone()
    with pytest.raises(Failure, match="installed"):
        place.sweep(SUSPECT._replace(installed=[vm._moId]))


def test_a_vm_with_a_volume_is_kept(place, simulator):
    simulator.attach_disk({"uuid": place.vcenter.get(place.clone(), "config.uuid")})
    with pytest.raises(Failure, match="more disks than its own"):
        place.sweep()


def test_a_disk_for_etcd_is_no_volume(place, simulator):
    simulator.attach_disk({"uuid": place.vcenter.get(place.clone(), "config.uuid")})
    assert place.sweep(SUSPECT._replace(identity=IDENTITY.model_copy(update={"etcd_disk_gib": 8}))) == [
        "k8s-w1"
    ]


def test_a_clone_under_dhcp_is_asked_at_its_lease(place, simulator):
    vm, suspect = place.clone(), SUSPECT._replace(identity=IDENTITY.model_copy(update={"address": "dhcp"}))
    with pytest.raises(Failure, match="reports no address"):
        place.sweep(suspect)
    (adapter,) = simulator.devices(vm, vim.vm.device.VirtualEthernetCard)
    simulator.report_addresses(vm, IDENTITY.gateway, {adapter.macAddress: ["127.9.0.1/24", "127.0.0.77/24"]})
    with pytest.raises(Failure, match=r"SSH at 127\.0\.0\.77,"):
        place.sweep(suspect, guest=Guest())
    assert place.sweep(suspect) == ["k8s-w1"]


def test_a_vm_in_the_state_or_in_another_folder_is_no_leftover(place, simulator):
    vm = place.clone()
    assert place.sweep(SUSPECT._replace(listed=vm._moId)) == Place(simulator).sweep() == []
    assert place.vms() == ["k8s-w1"]


def test_only_an_empty_folder_goes(place, simulator):
    place.clone(power=())
    with pytest.raises(Failure, match="not empty"):
        remove_folder(place.login, place.datacenter._moId, place.name)
    assert place.vms() == ["k8s-w1"]
    place.clear()
    remove_folder(place.login, place.datacenter._moId, place.name)
    assert place.name not in simulator.inventory()


def test_only_the_rule_of_our_name_goes(place, simulator):
    vms = [place.clone(name) for name in ("a", "b")]
    for name in ("ours", "ours-too"):
        rule = vim.cluster.RuleSpec(operation="add", info=vim.cluster.AntiAffinityRuleSpec(name=name, vm=vms))
        place.vcenter.finish(place.cluster.ReconfigureEx(vim.cluster.ConfigSpecEx(rulesSpec=[rule]), True))
    with pytest.raises(Failure, match="not this cluster's"):  # as a stack of the same name sees it
        remove_rule(place.login, place.cluster._moId, "ours", ["group-other"])
    assert "ours" in simulator.rules()
    remove_rule(place.login, place.cluster._moId, "ours", [place.folder._moId])
    assert list(simulator.rules()) == ["ours-too"]
