"""Later runs, each with the outputs of an earlier one as its state."""

import shutil
from copy import copy, deepcopy
from datetime import timedelta

import pulumi
import pytest
from tests.program.engine import COMMAND, VM, differences, run
from tests.support.configs import config, nodes

from kubewright import job
from kubewright.spec.model import Spec

POOL = "workerPools.general"
SMALL = config({"addons": {"kubeRouter": False, "kubeDns": False}}, masters="cp1", workers="w1")


@pytest.fixture(scope="module")
def small():
    return run(SMALL)


def edit(founded, edits):
    return run(config({"addons.kured": True} | edits), after=founded)


def hooked(made):
    hooks = {r.request.name.removeprefix("k8s/"): r.request.hooks for r in made.by_urn.values()}
    # A delete hook would force `destroy --run-program`, and no other hook can stop an update.
    assert {f.name for hook in hooks.values() for f, _ in hook.ListFields()} <= {
        "before_create",
        "before_update",
    }
    return {name for name, hook in hooks.items() if hook.before_create and hook.before_update}


def tampered(made, drop=None):
    state = copy(made)
    state.by_urn = {urn: deepcopy(r) for urn, r in made.by_urn.items() if r.request.name != drop}
    return state


def test_founding_checks_only_what_it_has_built(founded):
    done = {f"{node}/done" for node in ("cp1", "cp2", "cp3", "w1", "w2")}
    assert hooked(founded) == {"founded", "serving", "ready", *done}


def test_an_update_first_looks_in_on_a_vm_that_was_never_set_up(small):
    assert "begin" not in hooked(run(SMALL, after=tampered(small, drop="k8s/ready")))
    stopped = tampered(tampered(small, drop="k8s/ready"), drop="k8s/w1/install")
    assert "begin" in hooked(run(SMALL, after=stopped))


def test_a_second_run_changes_nothing_and_has_no_hook(founded):
    second = edit(founded, {})
    assert differences(founded, second) == set()
    assert hooked(second) == set()
    assert {"extraConfig", "clone.templateUuid"} <= {*second["k8s/cp1/machine"].request.ignoreChanges}


def test_a_comment_in_every_script_changes_nothing(small, tmp_path, monkeypatch):
    scripts = shutil.copytree(job.SCRIPTS, tmp_path / "scripts")
    for path in scripts.rglob("*.*"):
        path.write_text(path.read_text() + "# A new comment.\n")
    monkeypatch.setattr(job, "SCRIPTS", scripts)
    try:
        job._sources.cache_clear(), job.static.cache_clear()
        second = run(SMALL, after=small)
    finally:
        job._sources.cache_clear(), job.static.cache_clear()
    assert second["k8s/cp1/etcd"].job["steps/etcd.sh"].endswith("# A new comment.\n")
    assert differences(small, second) == set()


def test_adding_a_worker_touches_no_other_node(small):
    grown = run(SMALL | {"workerPools": {"general": {"nodes": nodes("w1 w2")}}}, after=small)
    assert {name.partition("/")[0] for name in differences(small, grown)} == {
        "begin",
        "spec",
        "prepare",
        "w2",
        "ready",
    }


def test_an_upgrade_takes_masters_in_a_row_and_workers_in_lanes():
    four = {f"{POOL}.nodes": nodes("w1 w2 w3 w4"), f"{POOL}.maxUnavailable": 2, "addons": SMALL["addons"]}
    before = run(config(four))
    after = run(config(four | {"kubernetesVersion": "v1.37.2"}), after=before)
    assert "k8s/cp1/back" in after.waits_for("k8s/cp2/record")
    assert "k8s/cp3/back" in after.waits_for("k8s/cp1/kubelet")
    assert {name for name in after.waits_for("k8s/w3/turn") if name.endswith("/done")} == {
        f"k8s/{node}/done" for node in ("cp1", "cp2", "cp3", "w1")
    }
    assert {"prepare", "cp1/record", "cp1/turn", "cp1/back", "cp1/kubelet", "w1/turn"} <= hooked(after)
    # A hook runs only if its resource changes.
    assert hooked(after) <= differences(before, after)
    assert "cp1/etcd" not in differences(before, after)


def test_a_rebuild_reruns_the_steps_of_that_master_under_new_host_keys(founded):
    after = edit(founded, {"controlPlane.nodes.cp2.generation": 2})
    changed = {f"k8s/{name}" for name in differences(founded, after)}
    assert changed & {*after.of_type(COMMAND), *after.of_type(VM)} == {
        f"k8s/cp2/{step}" for step in ("machine", "install", "etcd", "control-plane", "kubelet", "upkeep")
    }
    assert {"cp2/record", "cp2/turn", "cp2/done"} <= hooked(after)
    assert after["k8s/cp2/etcd"].job["inputs/founders"] == ""
    old, new = (made["k8s/cp2/etcd"].inputs["connection"]["hostKey"] for made in (founded, after))
    assert old != new
    keys = [after[f"k8s/{node}/install"].inputs["connection"]["hostKey"] for node in ("cp1", "cp2")]
    assert [key.partition("-")[0] for key in keys] == ["ssh", "ecdsa"]


def test_a_leaving_node_is_not_deleted_unless_the_update_finished(small):
    with pytest.raises(pulumi.RunError, match="w1 will not be deleted"):
        run(SMALL | {"workerPools": {}}, after=small)


def test_a_volumes_disk_is_left_attached(small):
    state = tampered(small)
    state["k8s/w1/machine"].outputs["disks"].append({"label": "orphaned_disk_0", "size": 1})
    ignored = {name: vm.request.ignoreChanges for name, vm in run(SMALL, after=state).of_type(VM).items()}
    assert [name for name in ignored if "disks" in ignored[name]] == ["k8s/w1/machine"]


def test_no_new_trust_is_minted_for_nodes_that_exist(small):
    with pytest.raises(pulumi.RunError, match=r"lacks their keys \(etcd-ca\.1\)"):
        run(SMALL, after=tampered(small, drop="k8s/etcd-ca.1"))


def test_a_state_in_a_newer_format_is_refused(small):
    state = tampered(small)
    state["k8s/begin"].outputs["input"]["format"] += 1
    with pytest.raises(pulumi.RunError, match="newer Kubewright"):
        run(SMALL, after=state)


def test_a_cluster_stays_in_its_datacenter(small):
    with pytest.raises(pulumi.RunError, match="cannot move to another datacenter"):
        run(SMALL | {"placement": SMALL["placement"] | {"datacenter": "other"}}, after=small)


def test_the_kubeconfig_alone_is_reissued_near_its_expiry(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Spec, "certificate_life", timedelta(days=120))
        before = run(SMALL)
    after = run(SMALL, after=before)
    assert differences(before, after) == {"admin.1", "kubernetes"}
    assert hooked(after) == set()
