"""What a Node object shows: labels, taints and our annotations."""

import json

from kubewright.plan import inside
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.render.addons.objects import Object

PREFIX = "kubewright.io/"
CORDONED = f"{PREFIX}cordoned"  # Tells our cordon from somebody else's.
STATUS = f"{PREFIX}instance-status"
MACHINE_LABEL = f"{PREFIX}machine"  # On the nodes that are the machine controller's, and not the stack's.
# No kubelet may set a label with this prefix, so the masters can hold a certificate request against it.
ADDRESS_LABEL = "node-restriction.kubernetes.io/kubewright-address"


def is_of_machine(node: Object) -> bool:
    return MACHINE_LABEL in node["metadata"].get("labels", {})


def taint(text: str) -> dict[str, str]:
    """KEY[=VALUE]:EFFECT as the API has it."""
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "effect": effect} | ({"value": value} if value else {})


def cordon(node: Object) -> Object | None:
    if node["spec"].get("unschedulable"):
        return None
    return {"metadata": {"annotations": {CORDONED: "true"}}, "spec": {"unschedulable": True}}


def uncordon(node: Object) -> Object | None:
    if CORDONED not in node["metadata"].get("annotations", {}):
        return None
    return {"metadata": {"annotations": {CORDONED: None}}, "spec": {"unschedulable": None}}


def marks(plan: Plan, change: Change, node: Object) -> Object:
    """A merge patch that takes away what we put there before and no longer want, and nothing else."""
    wanted, deployed = change.wanted, change.deployed
    last = json.loads(node["metadata"].get("annotations", {}).get(STATUS, "{}"))
    # A kubelet registers with its taints, which may be before we have noted anything on the Node.
    our_taints = [*last.get("taints", []), *(deployed.begun.taints if deployed else []), *wanted.taints]
    ours = {(item["key"], item["effect"]) for item in map(taint, our_taints)}
    if inside.lifts_cloud_taint(plan, change):
        ours.add((inside.UNINITIALIZED, "NoSchedule"))
    foreign = [item for item in node["spec"].get("taints", []) if (item["key"], item["effect"]) not in ours]
    size = {
        "cpus": wanted.size.cpus,
        "memoryGib": wanted.size.memory_mib // 1024,
        "diskGib": wanted.size.disk_gib,
    }
    status = {
        "generation": {"group": wanted.identity.group_generation, "node": wanted.identity.node_generation},
        "containerd": wanted.host.runtime.containerd,
        "kubeletArgs": sorted(wanted.kubelet.args),
        "labels": wanted.labels,
        "taints": wanted.taints,
    } | ({"etcd": wanted.etcd.version} if wanted.etcd else {})
    annotations = {
        f"{PREFIX}master-ip": plan.spec.api_host,
        f"{PREFIX}control-plane-version": plan.cluster.kubernetes,
        f"{PREFIX}kubelet-version": wanted.kubelet.version,
        f"{PREFIX}machine-config": json.dumps({"machineName": wanted.machine_name, **size}),
        STATUS: json.dumps(status),
    }
    patch = uncordon(node) or {"metadata": {"annotations": {}}, "spec": {}}
    patch["metadata"]["annotations"] |= annotations
    labels = wanted.labels | {ADDRESS_LABEL: plan.address(change)}
    patch["metadata"]["labels"] = dict.fromkeys(last.get("labels", {})) | labels
    patch["spec"]["taints"] = foreign + [taint(text) for text in wanted.taints]
    if wanted.kubelet.cloud_provider and not node["spec"].get("providerID"):
        patch["spec"]["providerID"] = plan.provider_id(change)  # A kubelet gives it only as it registers.
    return patch
