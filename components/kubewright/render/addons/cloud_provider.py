"""vSphere's cloud provider: holds each Node against its VM."""

import json

from kubewright.plan.inside import vcenter_cas
from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.render.software import image
from kubewright.spec.fields import MASTER_ROLE

NAME = "vsphere-cloud-provider"
_ACCOUNT = f"{NAME}-account"
_SETTINGS, _CREDENTIALS = "/etc/vsphere/settings", "/etc/vsphere/account"


def _settings(plan: Plan) -> o.Object:
    spec = plan.spec
    host, port = spec.cloud_account.host_and_port
    # From a folder, the password needs no right to read the cluster's Secrets.
    common = {"secretsDirectory": _CREDENTIALS} | (
        {"caFile": f"{_SETTINGS}/ca.pem"} if vcenter_cas(spec) else {}
    )
    nodes = {"internalNetworkSubnetCidr": str(spec.network.subnet)}
    if floating := spec.control_plane.virtual_ip:
        # It takes the first address that the guest reports, and rejects the node if that is not `node-ip`.
        nodes["excludeInternalNetworkSubnetCidr"] = f"{floating}/32"
    return {
        "global": common,
        "vcenter": {host: {"server": host, "port": port, "datacenters": [spec.placement.datacenter]}},
        "nodes": nodes,
    }


def objects(plan: Plan) -> list[o.Object]:
    spec = plan.spec
    assert spec.cloud_password
    host, _ = spec.cloud_account.host_and_port
    files = {"vsphere.conf": json.dumps(_settings(plan), ensure_ascii=False)}
    files |= {"ca.pem": cas} if (cas := vcenter_cas(spec)) else {}
    account = {
        f"{host}.username": spec.cloud_account.user,
        f"{host}.password": spec.cloud_password.get_secret_value(),
    }
    health = {"httpGet": {"host": "127.0.0.1", "port": 10258, "path": "/healthz", "scheme": "HTTPS"}}
    manager = {
        "name": NAME,
        "image": image("vsphereCloudProvider", plan.cluster.versions),
        "args": [
            "--cloud-provider=vsphere",
            f"--cloud-config={_SETTINGS}/vsphere.conf",
            "--controllers=cloud-node-controller,cloud-node-lifecycle-controller",
            "--bind-address=127.0.0.1",
            "--authentication-skip-lookup=true",
            "--profiling=false",
        ],
        # Or a lost permission would have it delete Nodes, as it no longer finds their VMs.
        "env": o.variables(SKIP_NODE_DELETION="true") + o.direct_to_api(plan.cluster.api_address),
        "readinessProbe": health | {"periodSeconds": 2},
        "livenessProbe": health | {"timeoutSeconds": 5, "failureThreshold": 9},
        "resources": o.requests("50m", "64Mi"),
        "securityContext": o.UNPRIVILEGED | {"readOnlyRootFilesystem": True},
        "volumeMounts": o.mounts(settings=_SETTINGS, account=_CREDENTIALS),
    }
    return [
        *o.account(
            NAME,
            o.rule("", ["nodes"], [*o.READ, "update", "patch"]),
            o.rule("", ["nodes/status"], ["patch"]),
            o.rule("", ["events"], ["create", "patch", "update"]),
        ),
        *o.local_role(
            NAME,
            o.rule("coordination.k8s.io", ["leases"], ["create"]),
            o.rule("coordination.k8s.io", ["leases"], ["get", "update"], "cloud-controller-manager"),
        ),
        o.namespaced("v1", "ConfigMap", NAME, data=files),
        o.namespaced("v1", "Secret", _ACCOUNT, app=NAME, stringData=account),
        o.daemon_set(
            NAME,
            hostNetwork=True,
            nodeSelector={MASTER_ROLE: ""},
            containers=[manager],
            volumes=[
                {"name": "settings", "configMap": {"name": NAME}},
                {"name": "account", "secret": {"secretName": _ACCOUNT}},
            ],
        ),
    ]
