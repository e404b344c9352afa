"""What an edit of placement does to nodes that exist."""

import pytest
from tests.plan.test_refusals import refusal
from tests.support.configs import built, config, planned

POOL = "workerPools.general"
POLICY = f"{POOL}.placement.storagePolicy"
LINKED = {f"{POOL}.placement.linkedClone": True}
REBUILT = {f"{POOL}.generation": 2}
ETCD = "controlPlane.etcdDiskGib"


@pytest.mark.parametrize(
    ("before", "after", "key", "cause", "way_out"),
    [
        (LINKED, {f"{POOL}.diskGib": 80}, f"{POOL}.diskGib", "cannot grow", REBUILT),
        ({POLICY: "gold"}, {}, "placement.storagePolicy", "keeps its policy (gold)", REBUILT),
        ({POLICY: "gold"}, {}, "placement.storagePolicy", "Name one", {POLICY: "default"}),
        ({ETCD: 20}, {ETCD: 10, "controlPlane.generation": 2}, ETCD, "cannot shrink", {ETCD: 20}),
    ],
)
def test_what_vsphere_cannot_do_is_refused_with_a_way_out(before, after, key, cause, way_out):
    deployed = built(config(before))
    assert cause in refusal(config(after), deployed)[key]
    assert planned(config(after | way_out), deployed).has_work


@pytest.mark.parametrize(
    ("edit", "key"), [(POLICY, POLICY), (f"{POOL}.placement.datastore", f"{POOL}.nodes.w1")]
)
def test_neither_policy_nor_place_changes_beside_foreign_disks(edit, key):
    deployed = built(config())
    deployed.nodes["w1"].machine = deployed.nodes["w1"].machine.model_copy(update={"foreign_disks": True})
    assert "w1 holds disks" in refusal(config({edit: "gold"}), deployed)[key]


@pytest.mark.parametrize(
    ("key", "value", "drained"),
    [
        ("computeCluster", "other", True),
        ("resourcePool", "k8s", True),
        ("datastore", "other", True),
        ("datastoreCluster", "pod", True),
        ("folder", "k8s", False),
        ("tags", ["team/a"], False),
        ("storagePolicy", "gold", False),
        ("cpuReservationMhz", 500, False),
    ],
)
def test_only_a_vmotion_drains_and_nothing_reboots(key, value, drained):
    node = planned(config({f"{POOL}.placement.{key}": value}), built(config())).changes["w1"]
    assert (node.touched, node.drained, node.rebooted, node.rebuilt) == (True, drained, False, False)


@pytest.mark.parametrize(
    ("edits", "key"),
    [
        ({"placement.contentLibrary": "images"}, "placement.contentLibrary"),
        ({"placement.firmware": "efi"}, "placement.firmware"),
    ],
)
def test_firmware_goes_with_a_library_and_with_nothing_else(edits, key):
    assert list(refusal(config(edits), None)) == [key]
