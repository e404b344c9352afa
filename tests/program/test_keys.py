"""Rotations, the backups' secrets and `protect`, as the engine sees them."""

import json
from dataclasses import replace

import pulumi
import pytest
from tests.program.engine import COMMAND, VM, differences, run, without_secrets
from tests.support.configs import S3, config, edited

from kubewright.operations.stack import Stack
from kubewright.plan.planner import plan
from kubewright.problems import Refused
from kubewright.request import Request
from kubewright.spec.parse import parse

NO_ADDONS = {"addons": {"flannel": False, "kubeRouter": False, "kubeDns": False}}
SETTINGS = config(NO_ADDONS | S3, masters="cp1", workers="w1")
MASTER, KUBELETS = {"cp1/control-plane", "cp1/upkeep"}, {"cp1/kubelet", "w1/kubelet"}


@pytest.fixture(scope="module")
def first():
    return run(SETTINGS)


def redone(before, after):
    """The steps that run again, and the VMs that change."""
    remote = {name.removeprefix("k8s/") for name in after.of_type(COMMAND) | after.of_type(VM)}
    return differences(before, after) & remote


@pytest.mark.parametrize(
    ("kind", "phases"),
    [
        ("ca", [MASTER | KUBELETS | {"cp1/etcd"}] * 3),
        ("service-account", [MASTER, MASTER | KUBELETS, MASTER]),
        ("secrets", [MASTER] * 3),
        ("ssh", [{"cp1/install", "w1/install"}] * 3),
    ],
)
def test_a_rotation_reruns_the_steps_that_hold_the_key_and_drains_no_node(first, kind, phases):
    before = first
    for count, steps in enumerate(phases, 1):
        planned = plan(Stack(before.export()).deployed, parse(SETTINGS), "k8s", {kind: count})
        assert not [name for name, change in planned.changes.items() if change.drained]
        after = run(SETTINGS, after=before, request=Request(cluster="k8s", keys={kind: count}))
        assert redone(before, after) == steps
        before = after
    assert differences(before, run(SETTINGS, after=before)) == set()


@pytest.mark.parametrize(
    ("asked", "finished", "allowed"),
    [
        ({"ca": 2}, True, True),
        ({"ca": 1}, False, True),
        ({"ca": 2}, False, False),
        ({"ca": 3}, True, False),
        ({"ca": 0}, True, False),
        ({"ssh": 1}, True, False),
    ],
    ids=["next", "again", "next too early", "skipping", "backwards", "forgetting"],
)
def test_a_request_moves_a_finished_update_on_by_one_phase(first, asked, finished, allowed):
    deployed = Stack(first.export()).deployed
    begun = deployed.begun.model_copy(update={"keys": {"ca": 1}})
    deployed = replace(deployed, begun=begun, ready=begun if finished else deployed.ready)
    request = Request(cluster="k8s", keys=asked)
    if allowed:
        assert request.resolved(deployed) == (asked, {})
    else:
        with pytest.raises(Refused, match="not ready for this phase"):
            request.resolved(deployed)


def test_a_request_for_another_cluster_changes_nothing(first):
    assert not differences(first, run(SETTINGS, after=first, request=Request(cluster="b", keys={"ca": 1})))


def test_only_a_new_stack_is_founded_on_the_trust_beside_a_backup(first, tmp_path):
    (file := tmp_path / "trust.json").write_text(first["k8s/cp1/upkeep"].job["inputs/trust.json"])
    request = Request(cluster="k8s", trust_file=file)
    old, new = (Stack(made.export()).trust for made in (first, run(SETTINGS, request=request)))
    assert (new.cluster_id, new.bundle("kubernetes-ca")) == (old.cluster_id, old.bundle("kubernetes-ca"))
    assert new.bundle("ssh") != old.bundle("ssh")
    with pytest.raises(pulumi.RunError, match="has nodes already"):
        run(SETTINGS, after=first, request=request)


def test_protect_guards_the_last_checkpoint_and_reruns_nothing(first):
    after = run(SETTINGS | {"protect": True}, after=first)
    protected = [
        [r.request.name for r in made.by_urn.values() if r.request.protect] for made in (first, after)
    ]
    assert protected == [[], ["k8s/ready"]]
    assert {*after.of_type(VM)} <= after.waits_for("k8s/ready")
    assert redone(first, after) == set()


@pytest.mark.parametrize(
    "edit", [{"backupPassphrase": "another passphrase"}, {"backupSecretKey": "another"}, {"backup.keep": 5}]
)
def test_a_change_to_the_backups_reruns_only_the_upkeep(first, edit):
    assert redone(first, run(edited(SETTINGS, edit), after=first)) == {"cp1/upkeep"}


@pytest.mark.parametrize("key", ["backupPassphrase", "backupSecretKey"])
def test_a_backup_secret_travels_only_as_a_secret_and_to_no_worker(first, key):
    clear = json.dumps([without_secrets(r.marked, lambda _: None) for r in first.by_urn.values()])
    assert S3[key] not in clear
    given = [name for name, step in first.of_type(COMMAND).items() if S3[key] in "".join(step.job.values())]
    assert given == ["k8s/cp1/upkeep"]
