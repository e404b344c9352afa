"""What a pool does, and above all when it deletes nothing."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.controller.samples import DEFAULTS, LONG_AGO, NOW, machine, member, node, pool, world

from kubewright_controller import scaling

JUST_NOW = NOW - timedelta(seconds=299)


def moves(of, *members, started=LONG_AGO, **more):
    return scaling.moves(of, world(*members, of=of, **more), NOW, started)


def deleted(due):
    return [each.name for each, _ in due.delete]


def healing(due):
    return due.status.condition("Healing").reason


def test_it_makes_up_for_those_that_are_missing_or_leaving():
    assert moves(pool(3)).create == 3
    assert moves(pool(3), member("a"), member("b", leaving=True), machine("alone")).create == 2


def test_it_scales_down_from_the_useless_to_the_newest_by_max_unavailable():
    old, newer, newest = member("old"), member("newer", born=JUST_NOW), member("newest", born=NOW)
    assert deleted(moves(pool(1), old, newer, newest)) == ["newest"]
    assert deleted(moves(pool(1, maxUnavailable=2), old, newer, newest)) == ["newest", "newer"]
    assert deleted(moves(pool(1), old, newer, member("going", leaving=True))) == []
    useless = machine("unborn", pool="web"), member("down", ready=False, since=JUST_NOW)
    assert deleted(moves(pool(2), old, newest, *useless)) == ["unborn", "down"]


def test_a_new_template_goes_to_every_machine_and_is_not_counted_as_applied():
    due = moves(pool(2, template=DEFAULTS | {"cpus": 8}), member("a"), member("b"))
    assert [each.name for each in due.respecify] == ["a", "b"]
    assert (due.status.updated_replicas, due.status.holds("Ready")) == (0, False)
    assert moves(pool(2), member("a"), member("b")).status.holds("Ready")


def test_it_replaces_a_node_that_stays_down_past_the_limit():
    assert deleted(moves(pool(2), member("a"), member("b", ready=False))) == ["b"]
    assert deleted(moves(pool(2), member("a"), member("b", ready=False, since=JUST_NOW))) == []
    assert deleted(moves(pool(2), member("a"), member("b", ready=False, phase="Updating"))) == []


def test_the_limit_starts_again_after_an_outage_and_after_a_restart():
    members = member("a"), member("b", ready=False)
    assert deleted(moves(pool(2, healing_since=JUST_NOW), *members)) == []
    assert deleted(moves(pool(2), *members, started=JUST_NOW)) == []


def test_a_vm_that_is_gone_is_replaced_at_once_but_never_under_a_ready_node():
    assert deleted(moves(pool(1), member("a", exists="VmGone", ready=False, since=NOW))) == ["a"]
    assert deleted(moves(pool(1), member("a", exists="VmGone"))) == []


def test_a_node_that_is_back_is_spared_before_its_status_says_so():
    assert deleted(moves(pool(1), member("a", ready=False), nodes=[node("cp1"), node("a")])) == []


@pytest.mark.parametrize(
    ("replicas", "down", "stops"), [(3, 1, False), (3, 2, True), (10, 4, False), (10, 5, True)]
)
def test_it_stops_when_many_are_down(replicas, down, stops):
    due = moves(pool(replicas), *(member(f"m{n}", ready=n >= down) for n in range(replicas)))
    assert (healing(due), len(due.delete)) == (("TooManyUnhealthy", 0) if stops else ("On", down))


def test_it_stops_when_replacements_fail_too():
    due = moves(pool(3), member("a"), member("b", ready=False), machine("c", pool="web", phase="Failed"))
    assert (healing(due), deleted(due)) == ("TooManyUnhealthy", [])


def test_a_small_pool_stops_when_the_cluster_is_down():
    nodes = [node("cp1"), node("w1", ready=False), node("a", ready=False)]
    due = moves(pool(1), member("a", ready=False), nodes=nodes)
    assert (healing(due), deleted(due)) == ("ClusterUnhealthy", [])


def test_ready_masters_do_not_hide_that_the_workers_are_cut_off():
    ours, others = member("a", ready=False), machine("b", pool="other", joined=True)
    due = moves(pool(1), ours, others)
    assert (healing(due), deleted(due)) == ("ClusterUnhealthy", [])
    assert deleted(moves(pool(1), ours)) == ["a"]


_STATES = st.fixed_dictionaries(
    {
        "ready": st.booleans(),
        "exists": st.sampled_from(["PoweredOn", "PoweredOff", "VmGone"]),
        "since": st.sampled_from([LONG_AGO, NOW]),
        "has_turn": st.booleans(),
        "leaving": st.booleans(),
    }
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(_STATES, max_size=6), st.integers(0, 6))
def test_no_outage_costs_a_healthy_machine(states, replicas):
    members = [member(f"m{n}", **state) for n, state in enumerate(states)]
    blind = moves(pool(replicas), *members, trouble="vCenter does not answer.")
    assert (healing(blind), blind.delete) == ("VCenterUnreachable", [])
    gone = deleted(moves(pool(replicas), *members))
    staying = [each for each in members if not each.leaving]
    healthy = [each for each in staying if each.name in gone and each.status.holds("Ready")]
    assert len(gone) == len({*gone})
    assert len(healthy) <= max(0, len(staying) - replicas)
    assert sum(each.serves for each in staying if each.name not in gone) >= min(
        replicas, sum(each.serves for each in staying)
    )
