"""vSphere's CSI driver and its StorageClass. csi_pods.py has what runs."""

from kubewright.plan.inside import vcenter_cas
from kubewright.plan.model import Plan
from kubewright.render.addons import csi_pods
from kubewright.render.addons import objects as o
from kubewright.render.addons.csi_pods import CONTROLLER, DRIVER, NODE

_STORAGE, _OWN = "storage.k8s.io", "cns.vmware.com"


def _quoted(text: object) -> str:
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _config(plan: Plan) -> str:
    """In Git's config format. With no cluster-id, the driver makes one that no other cluster has."""
    spec = plan.spec
    assert spec.cloud_password
    host, port = spec.cloud_account.host_and_port
    sections: dict[str, dict[str, object]] = {
        "Global": {"ca-file": vcenter_cas(spec) and f"{csi_pods.SETTINGS}/ca.pem"},
        f"VirtualCenter {_quoted(host)}": {
            "port": port,
            "user": spec.cloud_account.user,
            "password": spec.cloud_password.get_secret_value(),
            "datacenters": spec.placement.datacenter,
        },
        "Labels": {"topology-categories": ",".join(plan.cluster.inside.topology)},
    }
    return "".join(
        f"[{heading}]\n" + "".join(f"{key} = {_quoted(value)}\n" for key, value in values.items() if value)
        for heading, values in sections.items()
    )


def _storage_class(plan: Plan) -> o.Object:
    storage = plan.spec.storage
    parameters = {
        "csi.storage.k8s.io/fstype": "ext4",
        "storagepolicyname": storage.storage_policy,
        "datastoreurl": storage.datastore_url,
    }
    default = {"storageclass.kubernetes.io/is-default-class": str(storage.default_class).lower()}
    return {
        "apiVersion": f"{_STORAGE}/v1",
        "kind": "StorageClass",
        "metadata": {"name": "vsphere", "annotations": default},
        "provisioner": DRIVER,
        "parameters": {key: value for key, value in parameters.items() if value},
        "reclaimPolicy": storage.reclaim_policy,
        "allowVolumeExpansion": True,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def _rights() -> list[o.Object]:
    return [
        *o.account(
            CONTROLLER,
            o.rule("", ["nodes", "pods"], o.READ),
            o.rule("", ["persistentvolumes"], [*o.READ, "create", "update", "patch", "delete"]),
            o.rule("", ["persistentvolumeclaims"], [*o.READ, "update"]),
            o.rule("", ["persistentvolumeclaims/status"], ["patch"]),
            o.rule("", ["events"], [*o.READ, "create", "update", "patch"]),
            o.rule(_STORAGE, ["csinodes", "storageclasses"], o.READ),
            o.rule(_STORAGE, ["volumeattachments"], [*o.READ, "patch"]),
            o.rule(_STORAGE, ["volumeattachments/status"], ["patch"]),
            o.rule("snapshot.storage.k8s.io", ["volumesnapshots", "volumesnapshotcontents"], ["get", "list"]),
            # It defines its own kinds as it starts.
            o.rule("apiextensions.k8s.io", ["customresourcedefinitions"], ["get", "create", "update"]),
            o.rule(_OWN, ["csinodetopologies"], [*o.READ, "update"]),
            o.rule(
                _OWN,
                ["cnsvolumeinfoes", "cnsvolumeoperationrequests", "cnsvspherevolumemigrations"],
                [*o.READ, "create", "update", "delete"],
            ),
        ),
        *o.local_role(
            CONTROLLER,
            o.rule("", ["configmaps"], [*o.READ, "create"]),
            o.rule("coordination.k8s.io", ["leases"], [*o.READ, "create", "update"]),
        ),
        *o.account(
            NODE,
            o.rule("", ["nodes"], ["get"]),
            o.rule(_OWN, ["csinodetopologies"], ["get", "watch", "create", "patch"]),
        ),
        *o.local_role(NODE, o.rule("", ["configmaps"], o.READ)),
    ]


def objects(plan: Plan) -> list[o.Object]:
    files = {csi_pods.CONFIG: _config(plan)} | ({"ca.pem": cas} if (cas := vcenter_cas(plan.spec)) else {})
    # The driver fails without this map, and logs each switch that the map lacks.
    switches = ("high-pv-node-density", "pv-to-backingdiskobjectid-mapping", "trigger-csi-fullsync")
    return [
        {
            "apiVersion": f"{_STORAGE}/v1",
            "kind": "CSIDriver",
            "metadata": {"name": DRIVER},
            "spec": {"attachRequired": True, "podInfoOnMount": False},
        },
        _storage_class(plan),
        *_rights(),
        o.namespaced("v1", "ConfigMap", csi_pods.FEATURES, data=dict.fromkeys(switches, "false")),
        o.namespaced("v1", "Secret", csi_pods.SECRET, app=CONTROLLER, stringData=files),
        csi_pods.controller(plan),
        csi_pods.node(plan),
    ]
