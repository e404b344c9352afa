"""What one Machine claims and needs, and when it has its turn."""

import json
from dataclasses import replace

import pytest
from tests.controller import samples
from tests.controller.samples import NOW, machine, member, node, pool, world

from kubewright.problems import Refused
from kubewright.render.kubelet import kubelet_job
from kubewright.render.node import STATUS, marks
from kubewright_controller import decisions, planning
from kubewright_controller.decisions import Need
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import Sight

NAMED = {"namedMachines": [{"machineName": "big", "cpus": 16}, {"machineName": "rocky", "template": "rocky"}]}
BUILT = {"vm_name": "vm", "address": "198.51.100.200", "joined": True}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    return samples.settings(tmp_path_factory.mktemp("settings"), NAMED)


def test_it_takes_an_address_that_no_machine_and_no_stray_vm_has(given):
    new, other = machine("new"), machine("other", **BUILT)
    assert planning.claim(given, new, world(new, other)).address == "198.51.100.201"
    assert planning.claim(given, other, world(new, other)).address == "198.51.100.200"
    strays = Sight(addresses={"stray": ["198.51.100.201"]})
    assert planning.claim(given, new, replace(world(new, other), sight=strays)).address == "198.51.100.202"
    assert planning.claim(given, machine(spec={"dhcp": True}), world()).address is None
    with pytest.raises(Refused, match="is free"):
        planning.claim(given, new, world(*(machine(f"m{n}", address=f"198.51.100.20{n}") for n in range(3))))


def test_a_pool_is_spread_over_the_zones(tmp_path):
    zones = {"zones": {name: {"computeCluster": name} for name in "ab"}, "placement.zones": ["a", "b"]}
    given, first, new = samples.settings(tmp_path, zones), member("first", zone="a"), machine(pool="web")
    assert planning.claim(given, new, world(first, new)).zone == "b"
    assert planning.claim(given, first, world(first, member("second", zone="a"))).zone == "a"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"kubeletVersion": "v1.36.4"}, "spec.kubeletVersion: v1.36.4 is ahead of the control plane"),
        ({"kubeletVersion": "v1.32.0"}, "spec.kubeletVersion: v1.32.0 is too far behind. Use v1.33"),
        ({"machineName": "huge"}, "spec.machineName: there is no huge"),
        ({"zone": "z"}, "spec.zone: there is no zone z"),
        ({"labels": {"kubernetes.io/hostname": "x"}}, "spec.labels.kubernetes.io/hostname: the kubelet sets"),
        ({"taints": ["a=1:NoSchedule", "a=2:NoSchedule"]}, "spec.taints: a:NoSchedule is there 2 times"),
    ],
)
def test_what_the_schema_cannot_tell_is_refused(given, spec, words):
    with pytest.raises(Refused, match=words):
        planning.claim(given, machine(spec=spec), world())


def test_no_machine_takes_over_a_node_of_the_stack(given):
    stacks = node("m1", annotations={STATUS: "{}"})
    for claimant, found in [(machine(), node("m1")), (machine(), stacks), (machine(**BUILT), stacks)]:
        with pytest.raises(Refused, match="has a node of this name"):
            planning.claim(given, claimant, world(nodes=[found]))
    assert planning.owns(machine(**BUILT), node("m1"))
    assert given.vm_name("w1") == "cluster-machine.w1"


@pytest.mark.parametrize("name", ["cp1", "w1"])
def test_a_name_stays_the_stacks_while_a_rebuild_has_deleted_its_node(given, name):
    with pytest.raises(Refused, match="has a node of this name"):
        planning.claim(given, machine(name), world(nodes=[]))


def judged(
    given, before, after, *, later=None, running=None, done=True, gone=False, ready=True, trouble=None
):
    """The need and the change of a Machine that was built as `before`."""
    was, now = machine(spec=before, **BUILT), machine(spec=after, **BUILT)
    ledger = Ledger.unpacked(samples.ledger(given, was, done=done).packed())
    its_node = node("m1", ready=ready, version=running or ledger.begun.kubelet.version)
    first = samples.plan(given, was)
    patch = marks(first, first.changes["m1"], its_node)
    its_node["metadata"] |= patch["metadata"]
    its_node["spec"] |= patch["spec"]
    seen = world(now, nodes=[its_node], trouble=trouble)
    plan = samples.plan(later or given, now, ledger, its_node)
    return decisions.need(plan, replace(seen, sight=Sight()) if gone else seen, "vm-m1"), plan.changes["m1"]


@pytest.mark.parametrize(
    ("before", "after", "need", "drained"),
    [
        ({}, {}, Need.NOTHING, False),
        ({}, {"kubeletVersion": "v1.36.3"}, Need.NOTHING, False),
        ({"labels": {"a": "b"}}, {"taints": ["a:NoSchedule"]}, Need.MARK, False),
        ({"kubeletVersion": "v1.35.0"}, {}, Need.UPDATE, True),
        ({}, {"machineName": "big"}, Need.UPDATE, True),
        ({}, {"diskGib": 100}, Need.UPDATE, True),
        ({}, {"diskGib": 30}, Need.BUILD, True),
        ({}, {"kubeletVersion": "v1.35.0"}, Need.BUILD, True),
        ({}, {"machineName": "rocky"}, Need.BUILD, True),
        ({}, {"generation": 2}, Need.BUILD, True),
        ({}, {"dhcp": True}, Need.BUILD, True),
    ],
)
def test_what_an_edit_takes(given, before, after, need, drained):
    found, change = judged(given, before, after)
    assert (found, decisions.is_drained(change)) == (need, drained)


@pytest.mark.parametrize(
    ("edits", "spec", "need"),
    [
        ({"placement.template": "newer", "backup.keep": 3}, {}, Need.NOTHING),
        ({"network.dnsServers": ["198.51.100.3"]}, {}, Need.UPDATE),
        ({"kubernetesVersion": "v1.36.4"}, {}, Need.UPDATE),
        ({"kubernetesVersion": "v1.36.4"}, {"kubeletVersion": "v1.36.3"}, Need.MARK),
        ({"placement.datastore": "other"}, {}, Need.BUILD),
    ],
)
def test_what_an_edit_of_the_stack_takes(given, tmp_path, edits, spec, need):
    assert judged(given, spec, spec, later=samples.settings(tmp_path, NAMED | edits))[0] is need


def test_half_done_work_runs_again_on_the_same_vm(given):
    need, change = judged(given, {}, {}, done=False)
    assert (need, change.retried) == (Need.UPDATE, True)
    assert judged(given, {}, {}, done=False, gone=True, ready=False)[0] is Need.BUILD


def test_a_node_that_is_ahead_of_a_restored_ledger_is_not_downgraded_in_place(given):
    old = {"kubeletVersion": "v1.35.0"}
    assert judged(given, old, old, running="v1.36.3")[0] is Need.BUILD


def test_unreachable_or_unseen_never_means_absent(given):
    assert judged(given, {}, {"generation": 2}, trouble="No answer.")[0] is Need.VCENTER
    assert judged(given, {}, {"generation": 2}, gone=True)[0] is Need.VCENTER
    assert judged(given, {}, {}, gone=True, ready=False)[0] is Need.REPLACEMENT
    assert judged(given, {}, {"generation": 2}, gone=True, ready=False)[0] is Need.BUILD
    status = decisions.observed(machine(**BUILT), world(trouble="No answer."), "vm-m1", NOW)
    assert status.condition("Exists").status == "Unknown"


def waits(*members, disruptive=True, **spec):
    seen = world(*members, of=pool(len(members), **spec))
    return bool(decisions.obstacle(members[0], seen, disruptive=disruptive))


def test_machines_take_turns_within_max_unavailable():
    a, b, busy, down = member("a"), member("b"), member("busy", has_turn=True), member("down", ready=False)
    assert not waits(a, b)
    assert waits(a, b, busy)
    assert not waits(a, b, busy, maxUnavailable=2)
    assert waits(a, busy, down, maxUnavailable=2)
    assert waits(a, b, machine("unborn", pool="web"))
    assert not waits(a, down, disruptive=False)
    assert not waits(down, a, member("also-down", ready=False))
    assert not waits(machine("unborn", pool="web"), a, busy)
    assert not waits(busy, a, down)


def test_an_outage_during_a_roll_gives_no_more_machines_their_turn():
    assert waits(member("a", ready=False), member("busy", ready=False, has_turn=True))


def test_machines_of_no_pool_go_one_at_a_time():
    first, second = machine("a", **BUILT), machine("b", has_turn=True, **BUILT)
    seen = world(first, second, member("c", has_turn=True), nodes=[node("a")])
    assert decisions.obstacle(first, seen, disruptive=True) == "It waits for b."


def test_a_kubelet_gets_a_token_and_no_key(given):
    plan = samples.plan(given, machine())
    trust = Ledger.new(plan.changes["m1"].wanted).trust(given.handover, "abcdef.0123456789abcdef")
    files = kubelet_job(plan, plan.changes["m1"], trust).files
    assert json.loads(files["/etc/kubernetes/join.conf"])["users"][0]["user"] == {
        "token": "abcdef.0123456789abcdef"
    }
    assert (files["/serving.pem"], files["/etc/kubernetes/pki/ca.crt"]) == (
        "",
        samples.TRUST.bundle("kubernetes-ca"),
    )
