"""Nodes are dealt to zones evenly, and stay where they are."""

from tests.support.configs import built, config, planned

ZONES = {
    "zones": {name: {"computeCluster": f"rack-{name}", "region": "north"} for name in "abc"},
    "placement.zones": ["a", "b", "c"],
}


def zones(plan):
    return {name: change.wanted.zone for name, change in plan.changes.items()}


def test_each_group_is_spread_and_labelled():
    plan = planned(config(ZONES))
    assert zones(plan) == {"cp1": "a", "cp2": "b", "cp3": "c", "w1": "a", "w2": "b"}
    w2 = plan.changes["w2"].wanted
    assert w2.location.compute_cluster == "rack-b"
    assert [w2.labels[f"topology.kubernetes.io/{level}"] for level in ("zone", "region")] == ["b", "north"]


def test_nobody_moves_when_others_come_or_go():
    plan = planned(config(ZONES, workers="w0 w2 w3"), built(config(ZONES, workers="w1 w2 w3")))
    assert [name for name, change in plan.changes.items() if change.touched] == ["w0"]
    assert zones(plan)["w0"] == "a"


def test_a_pinned_node_counts_towards_its_zone():
    plan = planned(config(ZONES | {"workerPools.general.nodes.w2.zone": "a"}))
    assert (zones(plan)["w1"], zones(plan)["w2"]) == ("b", "a")


def test_a_pool_with_a_compute_cluster_of_its_own_has_no_zone():
    plan = planned(config(ZONES | {"workerPools.general.placement.computeCluster": "gpus"}))
    assert (zones(plan)["w1"], plan.changes["w1"].wanted.location.compute_cluster) == (None, "gpus")
