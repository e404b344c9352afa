"""What a destroy's own step deletes, and above all what it does not."""

import uuid

import pytest
from tests.contract.test_leftovers import Place

from kubewright.live import teardown
from kubewright.live.failure import Failure
from kubewright.live.vcenter import connect, vim
from kubewright.render.mark import KEY, mark

pytestmark = pytest.mark.e2e


def add_disk(vcenter, vm, unit, bus=0):
    """Returns the path of its file."""
    kinds = vim.vm.device
    if bus:
        added = kinds.ParaVirtualSCSIController(key=-9, busNumber=bus, sharedBus="noSharing")
        change = kinds.VirtualDeviceSpec(operation="add", device=added)
        vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(deviceChange=[change])))
    devices = vcenter.get(vm, "config.hardware.device")
    (key,) = [d.key for d in devices if isinstance(d, kinds.VirtualSCSIController) and d.busNumber == bus]
    path = f"[{vcenter.get(vcenter.get(vm, 'datastore')[0], 'name')}] {uuid.uuid4().hex}.vmdk"
    backing = kinds.VirtualDisk.FlatVer2BackingInfo(
        fileName=path, diskMode="persistent", thinProvisioned=True
    )
    disk = kinds.VirtualDisk(key=-1, controllerKey=key, unitNumber=unit, capacityInKB=2**20, backing=backing)
    change = kinds.VirtualDeviceSpec(operation="add", fileOperation="create", device=disk)
    vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(deviceChange=[change])))
    return path


def exists(vcenter, path):
    name, file = path[1:].split("] ")
    browser = vcenter.get(vcenter.find(vim.Datastore, "datastore", name, vcenter.root), "browser")
    search = vim.host.DatastoreBrowser.SearchSpec(matchPattern=[file])
    return bool(vcenter.finish(browser.Search(f"[{name}]", search)).file)


class Cluster(Place):
    def node(self, name, own_disks=1, *, owner=None, marked=None, **how):
        vm = self.clone(name, **how)
        self.set(vm, mark(owner or self.name, marked or name, own_disks))
        return vm

    def set(self, vm, values):
        options = [vim.option.OptionValue(key=key, value=value) for key, value in values.items()]
        self.vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(extraConfig=options)))

    def remove(self, name="k8s"):
        with connect(self.login) as session:
            return teardown.remove(session, self.estate(name))

    def estate(self, name="k8s", *more):
        folders = [self.folder._moId, "group-gone", *(folder._moId for folder in more)]
        return teardown.Estate(self.name, name, self.datacenter._moId, folders, rule=self.name)


@pytest.fixture
def cluster(simulator):
    return Cluster(simulator)


def test_volumes_stay_and_a_vms_own_disks_go(cluster):
    vcenter, master, worker = cluster.vcenter, cluster.node("k8s-cp1", 2), cluster.node("k8s-w1", power=())
    etcd = add_disk(vcenter, master, 1)
    volumes = [
        add_disk(vcenter, master, 2),
        add_disk(vcenter, worker, 1),
        add_disk(vcenter, worker, 0, bus=1),
    ]
    assert cluster.remove() == ["k8s-cp1", "k8s-w1"]
    assert cluster.vms() == cluster.remove() == []
    assert [exists(vcenter, path) for path in (etcd, *volumes)] == [False, True, True, True]


def test_what_the_cluster_does_with_its_last_breath_is_seen(cluster, monkeypatch):
    worker, stop, volumes = cluster.node("k8s-w1"), teardown._stop, []

    def late(session, vms):
        if not volumes:
            volumes.append(add_disk(cluster.vcenter, worker, 1))
            cluster.node("k8s-newcomer")
        return stop(session, vms)

    monkeypatch.setattr(teardown, "_stop", late)
    assert cluster.remove() == ["k8s-newcomer", "k8s-w1"]
    assert exists(cluster.vcenter, volumes[0])


def test_a_volume_in_a_snapshot_keeps_every_vm(cluster, simulator):
    asked, cut = cluster.node("k8s-w1"), cluster.node("k8s-w2")
    outputs = [{"uuid": cluster.vcenter.get(vm, "config.uuid")} for vm in (asked, cut)]
    simulator.set_tools_running(outputs[0])
    cluster.vcenter.finish(cut.CreateSnapshot("harmless", "", False, False))
    volume = add_disk(cluster.vcenter, asked, 1)
    snapshot = cluster.vcenter.finish(asked.CreateSnapshot("nightly", "", False, False))
    with pytest.raises(Failure, match=r"^The snapshot 'nightly' of the VM k8s-w1 [^\n]*$"):
        cluster.remove()
    assert [simulator.power_history(vm) for vm in outputs] == [["on", "shutdown", "off"], ["on", "off"]]
    cluster.vcenter.finish(snapshot.Remove(False))
    assert cluster.remove() == ["k8s-w1", "k8s-w2"]
    assert exists(cluster.vcenter, volume)


@pytest.mark.parametrize("name", ["k8s", "long-" * 16 + "k8s"])
def test_a_clone_that_a_killed_update_left_goes(cluster, name):
    cluster.clone(f"{name}-w1"[-80:], instance=None, power=())
    assert cluster.remove(name) == [f"{name}-w1"[-80:]]


def test_other_vms_are_not_touched(cluster, simulator):
    namesake = Cluster(simulator)
    cluster.node("k8s-w1")
    others = [
        cluster.clone("database", instance=None),
        cluster.node("k8s-w1-copy", marked="k8s-w1"),
        namesake.node("k8s-w1", owner=cluster.name),
        namesake.node("k8s-w2"),
    ]
    cluster.clone("spare", instance=None, power=())
    namesake.clone("k8s-w3", instance=None, power=())
    assert cluster.remove() == ["k8s-w1"]
    assert (cluster.vms(), len(namesake.vms())) == (["database", "k8s-w1-copy", "spare"], 3)
    assert {cluster.vcenter.get(vm, "runtime.powerState") for vm in others} == {"poweredOn"}


@pytest.mark.parametrize(
    "make",
    [
        lambda cluster: cluster.clone(instance=None, power=("PowerOn", "PowerOff")),
        lambda cluster: cluster.clone(instance=None, power=()).MarkAsTemplate(),
        lambda cluster: add_disk(cluster.vcenter, cluster.clone(instance=None, power=()), 1),
        lambda cluster: cluster.node("k8s-w1", owner="another", power=()),
    ],
)
def test_a_vm_that_is_only_named_like_a_node_keeps_every_vm(cluster, make):
    make(cluster)
    cluster.node("k8s-w2", power=())
    with pytest.raises(Failure, match=r"k8s-w1 .* cannot be proved"):
        cluster.remove()
    assert cluster.vms() == ["k8s-w1", "k8s-w2"]


def test_a_renamed_node_is_neither_deleted_nor_forgotten(cluster):
    vm = cluster.node("renamed", marked="k8s-w1")
    with pytest.raises(Failure, match=rf"renamed .* either k8s-w1.*{KEY}"):
        cluster.remove()
    cluster.set(vm, {KEY: ""})
    assert (cluster.remove(), cluster.vms()) == ([], ["renamed"])


def test_a_copy_in_a_folder_of_the_same_name_stays(cluster, simulator):
    restored = Cluster(simulator)
    restored.folder = restored.folder.CreateFolder(cluster.name)
    for place in (cluster, restored):
        place.node("k8s-w1", owner=cluster.name)
    assert (cluster.remove(), restored.vms()) == (["k8s-w1"], ["k8s-w1"])


@pytest.mark.parametrize("owner", [None, "a namesake"])
def test_only_the_rule_of_our_own_masters_goes(cluster, simulator, owner):
    place = Cluster(simulator) if owner else cluster
    vms = [place.node(name) for name in ("k8s-cp1", "k8s-cp2")]
    rule = vim.cluster.RuleSpec(
        operation="add", info=vim.cluster.AntiAffinityRuleSpec(name=cluster.name, vm=vms)
    )
    cluster.vcenter.finish(cluster.cluster.ReconfigureEx(vim.cluster.ConfigSpecEx(rulesSpec=[rule]), True))
    cluster.remove()
    assert (cluster.name in simulator.rules()) == bool(owner)


def test_folders_go_once_they_are_empty(cluster, simulator):
    inner, taken = cluster.folder.CreateFolder("inner"), Cluster(simulator)
    taken.clone("database")
    with connect(cluster.login) as session:
        assert teardown.remove_folders(session, cluster.estate("k8s", inner, taken.folder)) == [taken.name]
    assert cluster.name not in simulator.inventory()
    assert taken.vms() == ["database"]


def test_one_vm_alone_whatever_the_doubts_about_others(cluster):
    cluster.clone("k8s-w1")
    kept, _ = cluster.node("k8s-w2"), cluster.node("k8s-w3")
    with connect(cluster.login) as session:
        assert teardown.remove(session, cluster.estate(), only="k8s-w3") == ["k8s-w3"]
        with pytest.raises(Failure, match="cannot be proved"):
            teardown.remove(session, cluster.estate(), only="k8s-w1")
    assert cluster.vms() == ["k8s-w1", "k8s-w2"]
    assert cluster.vcenter.get(kept, "runtime.powerState") == "poweredOn"
