"""The controller's objects against a real API server: what the kinds refuse, and what the account may do."""

import asyncio
import json

import pytest
from tests.controller import api_server, samples
from tests.e2e.stack import eventually

from kubewright.render.node import MACHINE_LABEL, STATUS
from kubewright_controller import admission, lease
from kubewright_controller.kube import Kube
from kubewright_lab import paths

pytestmark = pytest.mark.e2e

CONTROLLER = "--as=system:serviceaccount:kubewright-machines:machine-controller"
DRY = "--dry-run=server"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with api_server.running(tmp_path_factory.mktemp("api")) as server:
        done = server.create({"apiVersion": "v1", "kind": "List", "items": samples.objects()})
        assert (done.returncode, done.stderr) == (0, "")  # Pod security would warn here.
        eventually(lambda: server.create(item("MachinePool"), DRY).returncode == 0)
        yield server


def item(kind, name="a", **spec):
    return {"apiVersion": "kubewright.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_a_pools_template_has_a_machines_defaults(api):
    machine, pool = (json.loads(api.create(item(kind), DRY).stdout) for kind in ("Machine", "MachinePool"))
    assert machine["spec"] == pool["spec"]["template"] == samples.DEFAULTS


def test_a_full_spec_is_taken(api):
    marks = {
        "labels": {"example.com/team": "a", "x": ""},
        "taints": ["a=b:NoSchedule", "example.com/c:NoExecute"],
    }
    done = api.create(item("Machine", "a" * 52, kubeletVersion="v1.36.0", cpus=2, zone="a", **marks), DRY)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (item("Machine", "a.b"), "a name has up to 52"),
        (item("Machine", "a" * 53), "a name has up to 52"),
        (item("MachinePool", "a" * 47), "a name has up to 46"),
        (item("Machine", kubeletVersion="1.36"), "spec.kubeletVersion"),
        (item("Machine", memoryGib=1), "spec.memoryGib"),
        (item("Machine", memoryGb=8), "unknown field"),
        (item("Machine", labels={"a b": "c"}), "not a label key"),
        (item("Machine", labels={MACHINE_LABEL: "c"}), "Kubewright's own"),
        (item("Machine", labels={"node-role.kubernetes.io/control-plane": ""}), "Kubewright's own"),
        (item("Machine", taints=["a=b"]), "spec.taints[0]"),
        (item("Machine", taints=["node.kubernetes.io/unreachable:NoExecute"]), "Kubernetes' own"),
        (item("MachinePool", maxUnavailable=0), "spec.maxUnavailable"),
        (item("MachinePool", template={"labels": {"a": "$(b)"}}), "spec.template.labels.a"),
    ],
)
def test_a_bad_spec_is_refused(api, bad, words):
    done = api.create(bad, DRY)
    assert done.returncode
    assert words in done.stderr


def test_a_pool_scales_and_has_columns(api):
    api.create(item("MachinePool", "web"))
    assert api.kubectl("scale", "machinepool", "web", "--replicas=3").returncode == 0
    heading, row = map(str.split, api.kubectl("get", "machinepools").stdout.splitlines())
    assert (heading[:3], row[:2]) == (["NAME", "DESIRED", "CURRENT"], ["web", "3"])


def test_in_kube_system_the_controller_makes_tokens_and_reads_no_secret(api):
    token = admission.token_secret(admission.new_token(), "m1", samples.NOW)
    other = token | {"type": "Opaque"}
    eventually(lambda: "but a token to join with" in api.create(other, CONTROLLER, DRY).stderr)
    assert api.create(token, CONTROLLER).returncode == 0
    assert (
        "Forbidden"
        in api.kubectl("get", "secret", token["metadata"]["name"], "-n", "kube-system", CONTROLLER).stderr
    )


def test_the_controller_cannot_touch_a_node_of_the_stack(api):
    marked = {"annotations": {STATUS: "{}"}}
    for name, metadata in {"w1": marked, "new": {}, "m1": marked | {"labels": {MACHINE_LABEL: "m1"}}}.items():
        api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, **metadata}})
    eventually(lambda: "is the stack's" in api.kubectl("delete", "node", "w1", CONTROLLER, DRY).stderr)
    assert "is the stack's" in api.kubectl("label", "node", "w1", f"{MACHINE_LABEL}=w1", CONTROLLER).stderr
    assert api.kubectl("delete", "node", "new", "m1", CONTROLLER).returncode == 0


def test_one_controller_holds_the_lease_and_gives_up_after_a_restore(api, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(api.config))
    monkeypatch.setenv("KUBECACHEDIR", str(api.folder))
    monkeypatch.setenv("PATH", str(paths.BIN))
    first, second = (lease.Lease(Kube(), holder) for holder in ("first", "second"))
    which = ("lease", "machine-controller", "--namespace=kubewright-machines")

    def holder():
        return api.kubectl("get", *which, "--output=jsonpath={.spec.holderIdentity}").stdout

    async def story():
        await first.take()
        waiting = asyncio.create_task(second.take())
        await asyncio.wait([waiting], timeout=3)
        assert holder() == "first"
        await first.release()
        await waiting
        assert holder() == "second"
        monkeypatch.setattr(lease, "_RENEW", 0)
        monkeypatch.setattr(lease, "_GIVE_UP", 3600)
        await first.hold()
        earlier = {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}
        api.kubectl("patch", *which, "--patch", json.dumps(earlier))
        await second.hold()

    asyncio.run(asyncio.wait_for(story(), 45))
