"""What the placement keys ask of the vSphere provider."""

from collections import Counter

import pulumi
import pytest
from google.protobuf.json_format import MessageToDict
from tests.program.engine import TEMPLATE, Run, differences, run
from tests.program.test_running import hooked, tampered
from tests.support.configs import config, edited, nodes

from kubewright.resources.machines import Machines
from kubewright.state import State

FOLDER = "vsphere:index/folder:Folder"
RULE = "vsphere:index/computeClusterVmAntiAffinityRule:ComputeClusterVmAntiAffinityRule"
POOL = "workerPools.general"
PLACE = f"{POOL}.placement"
SMALL = config(
    {"addons": {"flannel": False, "kubeRouter": False, "kubeDns": False}}, masters="cp1", workers="w1"
)
ZONES = {"zones": {"a": {"computeCluster": "east"}, "b": {"computeCluster": "west", "datastore": "far"}}}


def small(edits=None, **how):
    return run(edited(SMALL, edits or {}), **how)


def vm(made, node="w1"):
    return made[f"k8s/{node}/machine"]


def folders(made):
    return {name: folder.inputs["path"] for name, folder in made.of_type(FOLDER).items()}


@pytest.fixture(scope="module")
def plain():
    return small()


@pytest.fixture
def asked(monkeypatch):
    questions, invoke = Counter(), Run.Invoke

    def counting(self, request):
        questions[request.tok.rpartition(":")[2], MessageToDict(request.args).get("name")] += 1
        return invoke(self, request)

    monkeypatch.setattr(Run, "Invoke", counting)
    return questions


def test_a_pools_placement_reaches_its_vms_alone(plain):
    placement = {
        "resourcePool": "k8s/prod",
        "datastoreCluster": "pod",
        "storagePolicy": "gold",
        "tags": ["team/data"],
        "cpuReservationMhz": 500,
        "memoryReservationGib": 2,
        "extraPortGroups": ["backend"],
        "template": "other",
        "linkedClone": True,
    }
    made = small({PLACE: placement, f"{POOL}.diskGib": 30})
    expected = {
        "resourcePoolId": "id-of-prod",
        "datastoreId": None,
        "datastoreClusterId": "id-of-pod",
        "storagePolicyId": "id-of-gold",
        "tags": ["id-of-data"],
        "cpuReservation": 500,
        "memoryReservation": 2048,
        "clone": {"templateUuid": "id-of-other", "linkedClone": True},
    }
    inputs = vm(made).inputs
    assert {key: inputs.get(key) for key in expected} == expected
    assert [disk["storagePolicyId"] for disk in inputs["disks"]] == ["id-of-gold"]
    assert [card["networkId"] for card in inputs["networkInterfaces"]] == ["id-of-nodes", "id-of-backend"]
    assert len({card["macAddress"] for card in inputs["networkInterfaces"]}) == 2
    for key in expected:
        assert vm(made, "cp1").inputs.get(key) == vm(plain, "cp1").inputs.get(key)


def test_a_library_item_gets_the_firmware_that_the_config_names():
    inputs = vm(
        small({PLACE: {"contentLibrary": "images", "template": "item", "firmware": "efiSecureBoot"}})
    ).inputs
    assert (inputs["clone"], inputs["firmware"], inputs["efiSecureBootEnabled"]) == (
        {"templateUuid": "id-of-item"},
        "efi",
        True,
    )


def test_only_a_dhcp_node_is_waited_for():
    made = small({f"{POOL}.nodes.w1": "dhcp"})
    assert [vm(made, node).inputs["waitForGuestNetTimeout"] for node in ("cp1", "w1")] == [0, 5]


def test_the_etcd_disk_is_a_masters_own():
    edits = {"controlPlane.etcdDiskGib": 10}
    made = small(edits)
    assert [[disk["size"] for disk in vm(made, node).inputs["disks"]] for node in ("cp1", "w1")] == [
        [40, 10],
        [60],
    ]
    assert "disks" not in vm(small(edits, after=made), "cp1").request.ignoreChanges
    vm(made, "cp1").outputs["disks"].append({"label": "orphaned_disk_0", "size": 1})
    assert "disks" in vm(small(edits, after=made), "cp1").request.ignoreChanges


def test_each_compute_cluster_has_a_rule_for_its_own_masters_and_each_name_is_asked_once(asked):
    made = small(ZONES | {"placement.zones": ["a", "b"], "controlPlane.nodes": nodes("cp1 cp2 cp3")})
    (rule,) = (rule.inputs for rule in made.of_type(RULE).values())
    assert rule["computeClusterId"] == "id-of-east"
    assert [each.split("/")[1] for each in rule["virtualMachineIds"]] == ["cp1", "cp3"]
    assert vm(made, "cp2").inputs["datastoreId"] == "id-of-far"
    assert asked["getComputeCluster", "east"] == max(asked.values()) == 1


def test_a_missing_name_is_blamed_on_every_key_that_gave_it():
    edits = ZONES | {
        f"{PLACE}.zones": ["b"],
        "controlPlane.placement.datastore": "far",
        f"{POOL}.template": "old",
    }
    with pytest.raises(pulumi.RunError) as raised:
        small(edits, missing=["far", "old"])
    keys = [line.split(":")[0].strip() for line in str(raised.value).splitlines()[1:]]
    assert keys == ["controlPlane.placement.datastore", "zones.b.datastore", f"{POOL}.template"]


def test_a_linked_clone_has_its_templates_disk():
    with pytest.raises(pulumi.RunError, match=rf"{POOL}\.diskGib: a linked clone.* Use 30"):
        small({f"{PLACE}.linkedClone": True})


def test_a_template_may_be_gone_until_a_node_needs_it(plain):
    assert differences(plain, small(after=plain, missing=["debian"])) == set()
    with pytest.raises(pulumi.RunError, match=r"placement\.template: vCenter has no 'debian'"):
        small({f"{POOL}.generation": 2}, after=plain, missing=["debian"])


def test_a_new_template_is_checked_at_once_and_changes_no_vm(plain):
    edits = {f"{POOL}.template": "next"}
    assert not [name for name in differences(plain, small(edits, after=plain)) if name.startswith("w1/")]
    with pytest.raises(pulumi.RunError, match=rf"{POOL}\.template: vCenter has no 'next'"):
        small(edits, after=plain, missing=["next"])


def test_more_nodes_ask_vcenter_no_more(asked):
    edits = {PLACE: {"resourcePool": "k8s", "tags": ["team/a"], "folder": "data", "storagePolicy": "gold"}}
    small(edits)
    one = asked.copy()
    asked.clear()
    small(edits | {f"{POOL}.nodes": nodes("w1 w2 w3 w4")})
    assert asked == one


@pytest.mark.parametrize(
    ("disks", "expected"), [(2, {"cp1": False, "w1": True}), (3, {"cp1": True, "w1": True})]
)
def test_a_vm_may_be_deleted_with_its_etcd_disk_and_with_no_other(monkeypatch, disks, expected):
    edits, found, searches = {"controlPlane.etcdDiskGib": 10}, {}, []
    made, declare, invoke = small(edits), Machines.machine, Run.Invoke

    def noting(self, request):
        searches.append(MessageToDict(request.args))
        return invoke(self, request)

    def asking(self, node, after):
        answer = pulumi.Output.from_input(self.holds_foreign_disks(node.machine))
        answer.apply(lambda held: found.update({node.name: held}))
        return declare(self, node, after)

    monkeypatch.setattr(Run, "Invoke", noting)
    monkeypatch.setattr(Machines, "machine", asking)
    monkeypatch.setitem(TEMPLATE, "disks", TEMPLATE["disks"] * disks)
    small(edits, after=made)
    assert found == expected
    by_uuid = [search for search in searches if "uuid" in search]
    buses = {s.get(f"{kind}ControllerScanCount") for s in by_uuid for kind in ("scsi", "sata", "nvme")}
    assert buses == {4}


def test_a_folder_that_is_left_moves_and_one_that_is_used_stays(plain):
    own = "kubewright-test-k8s"
    split = small({f"{PLACE}.folder": "data"}, after=plain)
    assert folders(split) == {"k8s/folder.1": own, "k8s/folder.2": f"data/{own}"}
    assert vm(split).inputs["folder"] == f"data/{own}"
    assert differences(split, small({f"{PLACE}.folder": "data"}, after=split)) == set()
    moved = small({"placement.folder": "a/b", f"{PLACE}.folder": "data"}, after=split)
    assert folders(moved) == {"k8s/folder.1": f"a/b/{own}", "k8s/folder.2": f"data/{own}"}
    assert folders(small({"placement.folder": "data"}, after=moved)) == {"k8s/folder.2": f"data/{own}"}


def test_the_state_tells_where_the_folders_are():
    made = small({f"{PLACE}.folder": "a/b"})
    resources = {urn: {"type": r.request.type, "outputs": r.outputs} for urn, r in made.by_urn.items()}
    assert State("k8s", resources).deployed().folders == {None, "a/b"}


def test_other_tools_tags_stay_when_ours_change():
    made = small({f"{PLACE}.tags": ["team/a", "tier/gone"]})
    vm(made).outputs["tags"].append("theirs")
    retagged = small({f"{PLACE}.tags": ["team/b"]}, after=made)
    assert vm(retagged).inputs["tags"] == ["id-of-b", "theirs"]
    assert "tags" not in vm(retagged).request.ignoreChanges
    assert "w1/turn" not in hooked(retagged)
    assert vm(small(after=made, missing=["gone"])).inputs["tags"] == ["id-of-gone", "theirs"]


@pytest.mark.parametrize(
    ("key", "value", "applied"),
    [
        ("cpuReservationMhz", 500, {"cpuReservation"}),
        ("memoryReservationGib", 1, {"memoryReservation"}),
        ("tags", ["team/a"], {"tags"}),
        ("resourcePool", "k8s", {"resourcePoolId", "datastoreId"}),
        ("datastore", "fast", {"resourcePoolId", "datastoreId"}),
    ],
)
def test_what_is_left_to_admins_is_applied_when_it_is_set_and_when_it_is_removed(plain, key, value, applied):
    def heeded(made):
        return {*vm(small(after=plain)).request.ignoreChanges} - {*vm(made).request.ignoreChanges}

    changed = small({f"{PLACE}.{key}": value}, after=plain)
    assert heeded(changed) == heeded(small(after=changed)) == applied


def test_a_move_that_was_interrupted_is_not_ignored_when_it_is_taken_back(plain):
    state = tampered(plain)
    state["k8s/w1/record"].outputs = small({f"{PLACE}.datastore": "fast"}, after=plain)[
        "k8s/w1/record"
    ].outputs
    again = small(after=state)
    assert "datastoreId" not in vm(again).request.ignoreChanges
    assert "w1/turn" in hooked(again)
