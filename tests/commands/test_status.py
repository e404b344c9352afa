"""What `kubewright status` makes of the nodes' facts."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from tests.spec.samples import assert_begin_with

from kubewright.live.facts import Facts
from kubewright.operations.stack import Stack
from kubewright.operations.status import judged

NOW = datetime.now(UTC).replace(microsecond=0)
MASTERS = ["cp1", "cp2", "cp3"]


def stamp(**distance):
    return str(int((NOW + timedelta(**distance)).timestamp()))


def snapshot(minutes_ago):
    return f"{NOW - timedelta(minutes=minutes_ago):%Y%m%dT%H%M%SZ}_cp1_scheduled.db 4128"


def member(number, *errors):
    status = {"header": {"member_id": number, "revision": 9}, "leader": 1, "version": "3.6.17"}
    return json.dumps([{"Status": status | {"errors": errors}}])


def listing(*workers):
    return {"node": [*(f"{name} v1.36.3 True" for name in MASTERS), *workers]}


@pytest.fixture
def judge(export):
    stack = Stack(export)

    def run(edits, vms=None):
        """`edits` replace facts, by node. None silences a node, and in `vms` deletes its VM."""
        sound = {name: {"expires": [f"/a.crt {stamp(days=200)}"]} for name in [*MASTERS, "w1"]}
        for number, name in enumerate(MASTERS, 1):
            sound[name] |= {"etcd": [member(number)], "quorum": [""], "serving": [""]}
            sound[name] |= {"snapshot": [snapshot(600), snapshot(60)], **listing("w1 v1.36.3 True")}
        sound["cp1"] |= {"floating": [""], "uploaded": [stamp(minutes=-60)]}
        facts = {}
        for name, known in sound.items():
            if (edit := edits.get(name, {})) is not None:
                lines = [f"{key} {value}" for key, values in (known | edit).items() for value in values]
                facts[name] = Facts(None, "\n".join(lines))
        states = dict.fromkeys(sound, "poweredOn") | (vms or {})
        power = {stack.deployed.nodes[name].machine.moid: state for name, state in states.items() if state}
        return judged(stack, facts, power, [], NOW)

    return run


def test_a_sound_cluster_needs_no_attention(judge):
    status = judge({})
    assert status.attention == []
    assert [(node.name, node.vm, node.ready, node.etcd, node.holds_address) for node in status.nodes] == [
        ("cp1", "on", True, "leader", True),
        ("cp2", "on", True, "healthy", False),
        ("cp3", "on", True, "healthy", False),
        ("w1", "on", True, None, False),
    ]
    assert status.nodes[0].newest_backup == status.newest_upload == NOW - timedelta(hours=1)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (
            {"w1": {"drifted": ["/etc/a"]}},
            "w1: changed since Kubewright wrote it: /etc/a. Run `kubewright rep",
        ),
        ({"w1": {"stopped": ["kubelet"]}}, "w1: stopped: kubelet. Run `kubewright repair w1`"),
        ({"cp1": listing("w1 v1.36.3 Unknown")}, "w1: is not Ready"),
        ({"cp1": listing()}, "w1: is not registered"),
        ({"cp1": listing("w1 v1.35.0 True")}, "w1: runs kubelet v1.35.0"),
        ({"cp2": {"etcd": []}}, "cp2: etcd: down"),
        ({"cp2": {"quorum": []}}, "cp2: etcd: no quorum"),
        ({"cp2": {"etcd": [member(2, "memberID:2 alarm:NOSPACE ")]}}, "cp2: etcd is out of space"),
        ({"cp1": {"serving": [], "node": []}}, "cp1: its API server is not ready"),
        ({"cp2": {"snapshot": [snapshot(70)]}}, "cp2: has no recent backup"),
        ({"cp1": {"uploaded": []}}, "No recent backup has reached S3"),
        ({"cp1": {"floating": []}}, "The floating address is held by no master"),
        ({"cp3": {"floating": [""]}}, "The floating address is held by cp1 and cp3"),
        ({"w1": {"expires": [f"/a.crt {stamp(days=9)}"]}}, "w1: /a.crt expires on"),
        ({"w1": {"expires": [f"/a.crt {stamp(days=9)}", "/b.crt 0"]}}, "w1: /b.crt has expired"),
    ],
)
def test_one_fault_gives_one_line(judge, edits, expected):
    assert_begin_with(judge(edits).attention, expected)


@pytest.mark.parametrize(
    ("vm", "expected"),
    [("poweredOn", "does not answer"), ("poweredOff", "its VM is off"), (None, "its VM is gone")],
)
def test_a_silent_node_is_explained_by_its_vm(judge, vm, expected):
    assert_begin_with(judge({"cp3": None}, {"cp3": vm}).attention, f"cp3: {expected}")


def test_with_every_node_silent_readiness_is_unknown(judge):
    status = judge(dict.fromkeys([*MASTERS, "w1"]))
    assert [(node.ssh, node.ready) for node in status.nodes] == [(False, None)] * 4
