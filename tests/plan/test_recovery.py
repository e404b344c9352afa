"""Updates on the model in world.py: they are safe, they converge, and they can be stopped anywhere."""

from itertools import islice
from random import Random

import pytest
from hypothesis import assume, given, settings
from tests.plan.strategies import random_pair, randoms
from tests.plan.ways_out import accepted
from tests.plan.world import Stuck, World
from tests.support.configs import config, planned

from kubewright.plan.planner import outcome
from kubewright.plan.words import summary
from kubewright.problems import Refused

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)
UPGRADE = {"kubernetesVersion": "v1.37.2"}
FIVE = "cp1 cp2 cp3 cp4 cp5"


def plan_for(settings, world):
    return planned(settings, world.copy().state)


def converged(world, settings, random):
    world = world.copy()
    settings, plan = accepted(settings, world.copy().state)
    world.apply(plan, random)
    assert not plan_for(settings, world).has_work
    return world


def stops(world, settings, random):
    """The cluster after each move that changed it."""
    world, last = world.copy(), None
    for _ in world.moves(plan_for(settings, world), random):
        if world != last:
            yield (last := world.copy())


def accepted_pair(random):
    old, new = random_pair(random)
    world = converged(World(), old, random)
    try:
        plan_for(new, world)
    except Refused:
        assume(False)
    return world, old, new


@quick
@given(randoms)
def test_an_accepted_plan_runs_safely_and_leaves_no_work(random):
    world, _, new = accepted_pair(random)
    again = planned(new, outcome(plan_for(new, world)))
    assert not again.has_work
    assert not any(change.touched for change in again.changes.values())
    converged(world, new, random)


@quick
@given(randoms)
def test_a_stopped_update_can_be_finished_or_taken_back(random):
    world, old, new = accepted_pair(random)
    stopped = random.choice(list(stops(world, new, random)) or [world])
    plan_for(new, stopped)  # What was accepted once is not refused halfway.
    converged(stopped, new, random)
    converged(stopped, old, random)


@pytest.mark.parametrize(
    ("before", "after", "edits"),
    [
        ("cp1", "cp1 cp2 cp3", {}),
        ("cp1 cp2 cp3", FIVE, {}),
        ("cp1 cp2 cp3", "cp1", {}),
        ("cp1", "cp2", {}),
        ("cp1", "cp1@2 cp2", {}),
        ("cp1 cp2", "cp1@2 cp2@2", {}),
        ("cp1 cp2 cp3", "cp1@2 cp2@2 cp3@2", {}),
        ("cp1", "cp1", UPGRADE),
        ("cp1", "cp1", {"versions.etcd": "v3.6.18"}),
        ("cp1 cp2 cp3", "cp1 cp2 cp3", UPGRADE),
        ("cp1 cp2 cp3", "cp1 cp2", UPGRADE),
        ("cp1 cp2 cp3", "cp1 cp2 cp3", {"extraArgs.etcd.log-level": "warn"}),
    ],
)
def test_a_change_of_masters_can_stop_at_every_move(before, after, edits):
    random, old, new = Random(1), config(masters=before, workers=""), config(edits, masters=after, workers="")
    for stopped in stops(converged(World(), old, random), new, random):
        converged(stopped, new, random)
        converged(stopped, old, random)


def test_founding_can_stop_at_every_move():
    random, wanted = Random(1), config(workers="w1")
    for stopped in stops(World(), wanted, random):
        converged(stopped, wanted, random)


def test_a_worker_without_a_vm_does_not_keep_the_only_master_from_being_mended():
    random = Random(1)
    world = converged(World(), config(masters="cp1", workers=""), random)
    bad = config({"extraArgs.apiServer.bad": "flag"}, masters="cp1", workers="w1")
    broken = next(w for w in stops(world, bad, random) if not w.api_servers() and "w1" in w.state.nodes)
    broken.state.nodes["w1"].machine = None
    for seed in range(5):
        converged(broken, config(masters="cp1", workers="w1"), Random(seed))


@pytest.mark.parametrize("masters", ["cp1 cp2@2 cp3", "cp1 cp3 cp4"])
@pytest.mark.parametrize("vm_deleted", [False, True])
def test_a_master_that_dies_during_an_upgrade_can_be_replaced(masters, vm_deleted):
    random, upgraded = Random(1), config(UPGRADE, workers="w1")
    world = converged(World(), config(workers="w1"), random)
    for stopped in islice(stops(world, upgraded, random), 0, None, 3):
        if stopped.is_down("cp1") or stopped.is_down("cp3"):
            continue
        stopped.kill("cp2")
        if vm_deleted:
            stopped.state.nodes["cp2"].machine = stopped.state.nodes["cp2"].done = None
        wanted = config(UPGRADE, masters=masters, workers="w1")
        stopped.apply(plan_for(wanted, stopped), random)


def test_beside_a_dead_master_workers_come_and_go_but_no_master_stops():
    random = Random(1)
    world = converged(World(), config(), random)
    world.kill("cp2")
    for _ in world.moves(plan_for(config(workers="w2 w3"), world), random):
        pass
    assert sorted(world.state.nodes) == ["cp1", "cp2", "cp3", "w2", "w3"]
    with pytest.raises(Stuck, match="cp2 is already down"):
        world.apply(plan_for(config(masters="cp1@2 cp2@2 cp3@2", workers="w2 w3"), world), random)
    converged(world, config(masters="cp1 cp2@2 cp3", workers="w2 w3"), random)


def test_masters_that_are_taken_back_return_in_the_order_in_which_they_left():
    random, resized = Random(1), config({"controlPlane.cpus": 4}, workers="")
    world = converged(converged(World(), config(workers=""), random), resized, random)
    for stopped in stops(world, config({"controlPlane.cpus": 4}, masters="cp1", workers=""), random):
        converged(stopped, resized, random)


@pytest.mark.parametrize(
    ("masters", "lost"),
    [("cp1 cp2 cp3", "cp1 cp3"), ("cp1 cp2 cp3", "cp1 cp2 cp3"), ("cp1", "cp1"), (FIVE, "cp2 cp3 cp5")],
)
def test_lost_masters_get_vms_and_no_etcd_until_a_restore(masters, lost):
    random, wanted = Random(1), config(masters=masters)
    world = converged(World(), wanted, random)
    for name in lost.split():
        world.lose(name)
    assert f"make VMs for {lost.replace(' ', ', ')} and stop" in summary(plan_for(wanted, world))
    for _ in range(2):
        with pytest.raises(Stuck, match="kubewright restore"):
            world.apply(plan_for(wanted, world), random)
        assert all(node.installed for node in world.state.nodes.values())
        assert not [key for key in world.running if key[0] in lost.split()]
    world.restore()
    for stopped in islice(stops(world, wanted, random), 0, None, 4):
        assert not converged(stopped, wanted, random).state.recovering


def test_one_lost_master_of_three_is_no_recovery():
    random = Random(1)
    world = converged(World(), config(), random)
    world.lose("cp2")
    assert not plan_for(config(), world).recovering
    converged(world, config(), random)
