"""What nodes and the cluster are given for log-in, the cloud provider and volumes."""

import asyncio
import json
import subprocess
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from tests.support.configs import built, config, planned
from tests.support.golden import assert_golden
from tests.support.inside import CA, CLOUD, CSI, OIDC, PASSWORD

from kubewright.live import claims
from kubewright.live.failure import Failure
from kubewright.live.readiness import shortfalls, system_workloads
from kubewright.operations import catching_up
from kubewright.operations.needs import needs
from kubewright.plan.inside import UNINITIALIZED
from kubewright.render import control_plane, kubelet
from kubewright.render.addons import addon_objects, flannel, oidc
from kubewright.render.node import marks
from kubewright.render.text import yaml
from kubewright.spec.parse import parse

WAITING = {"key": UNINITIALIZED, "value": "true", "effect": "NoSchedule"}


def only(plan, addon, kind):
    (found,) = [item for item in addon_objects(plan)[addon] if item["kind"] == kind]
    return found


@pytest.mark.parametrize("addon", ["vsphereCloudProvider", "vsphereCsi", "oidc"])
def test_objects(addon):
    more = {
        "oidc.roles": {"view": ["b", "a"]},
        "storage": {"storagePolicy": "gold", "topologyCategories": ["z"]},
    }
    text = yaml(*addon_objects(planned(config(CSI | OIDC | more)))[addon])
    assert_golden(__file__, f"{addon}.yaml", text.replace(json.dumps(CA), '"CA"'))


def test_authentication():
    plan = planned(config(OIDC | {"oidc.usernamePrefix": "-", "oidc.requiredClaims": {"hd": "example.com"}}))
    assert_golden(__file__, "authentication.yaml", yaml(oidc.authentication(plan)))


def test_the_api_server_gets_the_proxy_without_its_log_in(trust):
    proxy = {"proxy": {"url": "http://198.51.100.3:3128", "user": "k8s"}, "proxyPassword": "hunter2"}
    plan = planned(config(OIDC | proxy))
    files = control_plane.control_plane_job(plan, plan.masters[0], trust).files
    server = json.loads(files["/etc/kubernetes/kubeadm.yaml"].split("---")[1])["apiServer"]
    environment = {variable["name"]: variable["value"] for variable in server["extraEnvs"]}
    assert environment["HTTPS_PROXY"] == "http://198.51.100.3:3128"
    assert {"198.51.100.0/24", "10.244.0.0/16", "10.96.0.0/12", ".svc"} < {
        *environment["NO_PROXY"].split(",")
    }
    assert "hunter2" not in str(files)


@pytest.mark.parametrize(
    ("settings", "backend", "hint"),
    [
        ({"port": 8475}, {"Type": "vxlan", "Port": 8475}, "UDP port 8475"),
        ({"backend": "host-gw"}, {"Type": "host-gw"}, "host-gw"),
    ],
)
def test_flannels_backend_reaches_its_settings_its_pods_and_the_message(settings, backend, hint):
    plan = planned(config({"flannel": settings}))
    assert json.loads(only(plan, "flannel", "ConfigMap")["data"]["net-conf.json"])["Backend"] == backend
    assert only(plan, "flannel", "DaemonSet") != only(planned(config()), "flannel", "DaemonSet")
    assert hint in flannel.needs(plan)


def test_the_drivers_config_keeps_any_password_and_user():
    """The driver's format is Git's."""
    plan = planned(config(CSI | {"cloudAccount.user": "corp\\cloud"}))
    text = only(plan, "vsphereCsi", "Secret")["stringData"]["csi.conf"]
    done = subprocess.run(["git", "config", "--file=-", "--list"], input=text, capture_output=True, text=True)
    prefix = "virtualcenter.vcenter.example.com"
    assert {f"{prefix}.password={PASSWORD}", f"{prefix}.user=corp\\cloud"} < {*done.stdout.splitlines()}


def test_a_kubelet_names_its_vm(trust):
    plan = planned(config(CLOUD))
    plan.uuids["w1"] = "4210-ab"
    files = kubelet.kubelet_job(plan, plan.changes["w1"], trust).files
    flags = files["/etc/systemd/system/kubelet.service.d/flags.conf"]
    assert '"--cloud-provider=external"' in flags
    assert '"--provider-id=vsphere://4210-ab"' in flags


@pytest.mark.parametrize(
    ("before", "after", "stays"),
    [
        (CLOUD, CLOUD, True),
        ({}, CLOUD, False),
        (CLOUD, CLOUD | {"cloudAccount.user": "b@c"}, False),
        (CLOUD, {}, False),
        ({}, {}, True),  # It is the taint of a cloud provider of the user's own.
    ],
)
def test_a_node_waits_only_for_a_cloud_provider_that_can_come(before, after, stays):
    plan = planned(config(after), built(config(before)))
    patch = marks(plan, plan.changes["w1"], {"metadata": {}, "spec": {"taints": [WAITING]}})
    assert patch["spec"]["taints"] == [WAITING] * stays


def test_switching_the_provider_off_mends_a_founding_that_it_held_up():
    plan = planned(config(), replace(built(config(CLOUD)), ready=None))
    patch = marks(plan, plan.changes["w1"], {"metadata": {}, "spec": {"taints": [WAITING]}})
    assert patch["spec"]["taints"] == []


def test_a_running_node_gets_its_provider_id_once():
    plan = planned(config(CLOUD), built(config()))
    patches = [
        marks(plan, plan.changes["w1"], {"metadata": {}, "spec": spec}) for spec in ({}, {"providerID": "a"})
    ]
    assert [patch["spec"].get("providerID") for patch in patches] == ["vsphere://w1", None]


def test_the_cluster_is_ready_once_masters_run_the_provider_and_it_has_admitted_every_node():
    plan = planned(config(CLOUD))
    provider = only(plan, "vsphereCloudProvider", "DaemonSet")
    provider["metadata"]["annotations"] = {"deprecated.daemonset.template.generation": "1"}

    def node(name, *taints):
        metadata = {"name": name, "labels": plan.changes[name].wanted.labels}
        return {"kind": "Node", "metadata": metadata, "spec": {"taints": taints}}

    objects = [provider, node("cp1"), node("w1", WAITING), node("w2")]
    first, second = shortfalls(objects, [], system_workloads(plan.cluster.addons), network=True)
    assert first.startswith("node w1: the cloud provider has not found its VM")
    assert second == "vsphere-cloud-provider is not ready on cp1 (no pod)"


def test_the_driver_stays_while_it_has_volumes():
    class Api:
        def __init__(self, *drivers):
            self.specs = [{"nfs": {}}, *({"csi": {"driver": driver}} for driver in drivers)]

        async def items(self, _):
            return [{"metadata": {"name": f"pv{n}"}, "spec": spec} for n, spec in enumerate(self.specs)]

    asyncio.run(claims.require_none(Api("other")))
    with pytest.raises(Failure, match="PersistentVolumes pv2 need"):
        asyncio.run(claims.require_none(Api("other", "csi.vsphere.vmware.com")))


def test_a_mirror_gets_every_image_of_the_provider_and_the_driver():
    added = {*needs(parse(config(CSI))).images} - {*needs(parse(config())).images}
    assert {image.removeprefix("registry.k8s.io/").partition(":")[0] for image in added} == {
        "cloud-pv-vsphere/cloud-provider-vsphere",
        *("csi-vsphere/driver", "csi-vsphere/syncer", "sig-storage/livenessprobe"),
        *(
            f"sig-storage/csi-{name}"
            for name in ("provisioner", "attacher", "resizer", "node-driver-registrar")
        ),
    }


def test_a_restore_deletes_the_node_of_a_vm_that_has_been_rebuilt_since():
    nodes = [{"metadata": {"name": name}, "spec": {"providerID": "vsphere://w1"}} for name in ("w1", "w2")]
    api = AsyncMock(**{"items.return_value": nodes})
    site = SimpleNamespace(plan=planned(config(CLOUD), built(config(CLOUD))), api=api, present=list)
    asyncio.run(catching_up._nodes(site, print))
    api.delete.assert_awaited_once_with("node", "w2")
