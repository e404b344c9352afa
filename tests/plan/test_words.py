import pytest
from tests.support.configs import built, config, nodes, planned

from kubewright.plan import desired
from kubewright.plan.words import cautions, summary

CP, POOL = "controlPlane.nodes", "workerPools.general"
UPGRADE = {"kubernetesVersion": "v1.36.4"}


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({}, "nothing to change"),
        ({"drainTimeoutSeconds": 30, f"{POOL}.maxUnavailable": 2}, "nothing to change"),
        (
            UPGRADE | {f"{POOL}.maxUnavailable": 2},
            "Kubernetes v1.36.3 -> v1.36.4; take a snapshot of etcd; upgrade cp1, cp2, cp3 in turn; "
            "upgrade w1, w2 in pool general, drained first, 2 at a time",
        ),
        (
            {"versions.etcd": "v3.6.18"},
            "etcd v3.6.17 -> v3.6.18; take a snapshot of etcd; upgrade cp1, cp2, cp3 in turn",
        ),
        ({f"{POOL}.nodes": nodes("w1 w3")}, "add w3 in pool general; w2 will be drained and deleted"),
        ({f"{POOL}.nodes": nodes("w1@2 w2")}, "rebuild w1 in pool general, drained first"),
        (
            {CP: nodes("cp1@2 cp2 cp4")},
            "add cp4; rebuild cp1; cp3 will be drained, removed from etcd and deleted",
        ),
        ({"controlPlane.cpus": 4}, "resize and reboot cp1, cp2, cp3 in turn"),
        ({f"{POOL}.diskGib": 80}, "resize w1, w2 in pool general"),
        ({f"{POOL}.labels.tier": "web"}, "relabel w1, w2 in pool general"),
        ({"extraArgs.scheduler.v": "2"}, "reconfigure cp1, cp2, cp3 in turn"),
        (
            {"placement.datastore": "nfs"},
            "move cp1, cp2, cp3 in turn; move w1, w2 in pool general, drained first, 1 at a time",
        ),
        ({"placement.template": "ubuntu"}, "only new and rebuilt nodes are cloned from ubuntu"),
        ({"addons.kured": True, "addons.kubeDns": False}, "switch on kured; switch off kubeDns"),
        ({"tuning.conntrackMaxPerCore": 0}, "restart kube-proxy"),
        ({"controlPlane.antiAffinity": False}, "let masters share a host"),
    ],
)
def test_an_edit_in_words(edits, words):
    assert summary(planned(config(edits), built(config()))) == words


@pytest.mark.parametrize(
    ("workers", "ending"),
    [
        ("", "the masters will take pods, as there are no workers"),
        ("w1 w2 w3 w4 w5 w6 w7 w8 w9", "add w1, w2, w3, w4, w5, w6, w7, w8 and 1 more"),
    ],
)
def test_founding_in_words(workers, ending):
    words = summary(planned(config(workers=workers)))
    assert words == f"found a Kubernetes v1.36.3 cluster on cp1, cp2, cp3; {ending}"


def test_an_edit_taken_back_is_a_repair_of_the_node_that_began_it():
    deployed = built(config())
    deployed.nodes["cp2"].begun = planned(config({"extraArgs.etcd.bad": "1"}), deployed).changes["cp2"].wanted
    assert summary(planned(config(), deployed)) == "repair cp2"


def test_a_resumed_upgrade_promises_no_second_snapshot():
    deployed = built(config())
    deployed.nodes["cp1"].begun = planned(config(UPGRADE), deployed).changes["cp1"].wanted
    assert "snapshot" not in summary(planned(config(UPGRADE), deployed))


def test_an_upgrade_that_keeps_no_node_is_an_upgrade_too():
    plan = planned(config(UPGRADE, masters="cp4", workers="w3"), built(config()))
    assert plan.upgrade
    assert "take a snapshot" in summary(plan)


def test_newer_default_versions_alone_change_nothing(monkeypatch):
    deployed, table = built(config()), desired.defaults_for("v1.36.3")
    monkeypatch.setattr(desired, "defaults_for", lambda _: table | {"runc": "v1.9.0"})
    assert summary(planned(config(), deployed)) == "nothing to change"
    assert "runc v1.4.3 -> v1.9.0" in summary(planned(config(UPGRADE), deployed))


@pytest.mark.parametrize(
    ("masters", "edits", "keys"),
    [
        ("cp1", {"controlPlane.cpus": 4}, [CP]),
        ("cp1 cp2", {"extraArgs.apiServer.v": "2"}, [CP]),
        ("cp1", {"controlPlane.labels.a": "b"}, []),
        ("cp1 cp2 cp3", {"controlPlane.cpus": 4}, []),
        ("cp1 cp2 cp3", {"addons.flannel": False}, ["addons.flannel"]),
    ],
)
def test_an_outage_is_announced(masters, edits, keys):
    plan = planned(config(edits, masters=masters), built(config(masters=masters)))
    assert [caution.key for caution in cautions(plan)] == keys


def test_another_datacenter_is_pointed_out_offline():
    plan = planned(config({"placement.datacenter": "elsewhere"}), built(config()))
    assert [caution.key for caution in cautions(plan)] == ["placement.datacenter"]
