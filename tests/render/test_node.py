"""The patches for a Node take away only what Kubewright put there."""

from tests.support.configs import config, planned

from kubewright.render.node import ADDRESS_LABEL, cordon, marks, uncordon

FOREIGN = {"key": "theirs", "effect": "NoExecute"}


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(target or {}) | {key: merged((target or {}).get(key), item) for key, item in patch.items()}
    return {key: item for key, item in result.items() if item is not None}


def fresh(**spec):
    return {"metadata": {"labels": {"theirs": "1"}, "annotations": {}}, "spec": {"taints": [FOREIGN], **spec}}


def marked(node, name="w1", workers="w1", **group):
    plan = planned(
        config({f"workerPools.general.{key}": item for key, item in group.items()}, workers=workers)
    )
    return merged(node, marks(plan, plan.changes[name], node))


def test_labels_and_taints_follow_the_config():
    node = marked(fresh(), labels={"kept": "1", "gone": "1"}, taints=["kept=1:NoSchedule", "gone:NoExecute"])
    node = marked(node, labels={"kept": "2"}, taints=["kept=2:NoSchedule"])
    assert node["metadata"]["labels"] == {
        "theirs": "1",
        "kept": "2",
        "kubewright.io/pool": "general",
        ADDRESS_LABEL: "198.51.100.101",
    }
    assert node["spec"]["taints"] == [FOREIGN, {"key": "kept", "value": "2", "effect": "NoSchedule"}]


def test_masters_take_pods_once_the_last_worker_has_left():
    node = marked(fresh(), "cp1")
    assert len(node["spec"]["taints"]) == 2
    node = marked(node, "cp1", workers="")
    assert node["spec"]["taints"] == [FOREIGN]
    assert set(node["metadata"]["labels"]) == {
        "node-role.kubernetes.io/control-plane",
        "theirs",
        ADDRESS_LABEL,
    }


def test_a_node_shows_what_it_was_made_from():
    names = ["master-ip", "control-plane-version", "kubelet-version", "machine-config", "instance-status"]
    assert set(marked(fresh())["metadata"]["annotations"]) == {f"kubewright.io/{name}" for name in names}


def test_our_cordon_is_lifted():
    node = merged(fresh(), cordon(fresh()))
    assert node["spec"]["unschedulable"]
    assert merged(node, uncordon(node)) == fresh()
    assert "unschedulable" not in marked(node)["spec"]


def test_somebody_elses_cordon_stays():
    node = fresh(unschedulable=True)
    assert cordon(node) is None
    assert uncordon(node) is None
    assert marked(node)["spec"]["unschedulable"]
