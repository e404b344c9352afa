"""The machine controller: makes workers of Machine objects."""

import yaml

from kubewright.plan.model import Plan
from kubewright.plan.records import digest
from kubewright.render import handover
from kubewright.render.addons import machine_kinds, machine_rights
from kubewright.render.addons import objects as o
from kubewright.render.addons.machine_rights import NAME, NAMESPACE
from kubewright.render.node import taint
from kubewright.spec.fields import MASTER_ROLE
from kubewright.spec.layers import CATALOGUE

SETTINGS = "/etc/kubewright"
HEALTH_PORT = 8080
_CATALOGUE, _ACCOUNT, _HANDOVER = "named-machines", "vcenter", "handover"


def _own(kind: str, name: str, **body: o.Object) -> o.Object:
    version = "apps/v1" if kind == "Deployment" else "v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, **body}


def _pod(image: str) -> o.Object:
    health = {"httpGet": {"port": HEALTH_PORT, "path": "/healthz"}, "timeoutSeconds": 10}
    controller = {
        "name": NAME,
        "image": image,
        "env": o.from_pod(POD_NAME="metadata.name"),
        "startupProbe": health | {"periodSeconds": 2, "failureThreshold": 150},
        "livenessProbe": health | {"failureThreshold": 6},
        "resources": o.requests("100m", "256Mi"),
        "securityContext": o.UNPRIVILEGED | {"readOnlyRootFilesystem": True},
        "volumeMounts": o.mounts(settings=SETTINGS, work="/tmp"),
    }
    sources = [{"configMap": {"name": name}} for name in (_CATALOGUE, handover.NODES_FILE)]
    sources += [{"secret": {"name": name}} for name in (_ACCOUNT, _HANDOVER)]
    dead = [f"node.kubernetes.io/{taint}" for taint in ("not-ready", "unreachable")]
    return {
        "serviceAccountName": NAME,
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {MASTER_ROLE: ""},
        "tolerations": [
            {"operator": "Exists", "effect": "NoSchedule", "key": MASTER_ROLE},
            *({"operator": "Exists", "effect": "NoExecute", "key": k, "tolerationSeconds": 30} for k in dead),
        ],
        "dnsPolicy": "Default",  # CoreDNS may be on the very workers that need replacing.
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [controller],
        "volumes": [
            {"name": "settings", "projected": {"sources": sources}},
            {"name": "work", "emptyDir": {"medium": "Memory"}},  # Pulumi's files hold keys.
        ],
    }


def objects(plan: Plan, given: handover.Handover) -> list[o.Object]:
    spec, account = plan.spec, plan.spec.machine_controller
    items = [machine.model_dump(exclude_defaults=True) for machine in spec.named_machines]
    pod = _pod(str(account.image))
    pod["tolerations"] += [taint(text) for text in spec.control_plane.taints]
    pods = o.pods(NAME, pod)
    pods["template"]["metadata"]["annotations"] = {"kubewright.io/named-machines": digest(items)}
    login = {
        "server": account.server,
        "user": account.user,
        "password": spec.secrets()["machineControllerPassword"],
        "ca.pem": account.ca or spec.trusted_cas or "",
    }
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": restricted}},
        *machine_kinds.definitions(),
        *machine_rights.objects(),
        _own("ConfigMap", _CATALOGUE, data={CATALOGUE: yaml.safe_dump({"items": items}, sort_keys=False)}),
        _own("ConfigMap", handover.NODES_FILE, data={handover.NODES_FILE: "\n".join(sorted(plan.changes))}),
        _own("Secret", _ACCOUNT, stringData=login),
        _own("Secret", _HANDOVER, stringData={handover.FILE: given.model_dump_json()}),
        _own("Deployment", NAME, spec={"replicas": 1, "strategy": {"type": "Recreate"}, **pods}),
    ]
