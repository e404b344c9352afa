"""The shapes that the add-ons share. All of them live in kube-system."""

from typing import Any

Object = dict[str, Any]

NAMESPACE = "kube-system"
READ = ["get", "list", "watch"]
RBAC = "rbac.authorization.k8s.io"


def namespaced(api_version: str, kind: str, name: str, /, *, app: str | None = None, **body: Any) -> Object:
    metadata = {"name": name, "namespace": NAMESPACE, "labels": {"k8s-app": app or name}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def rule(group: str, resources: list[str], verbs: list[str], *names: str) -> Object:
    only = {"resourceNames": list(names)} if names else {}
    return {"apiGroups": [group], "resources": resources, "verbs": verbs} | only


def binding(name: str, role: str, *subjects: dict[str, str]) -> Object:
    return {
        "apiVersion": f"{RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": list(subjects),
    }


def account(name: str, *rules: Object) -> list[Object]:
    """A service account with these rights across the cluster."""
    role = f"kubewright:{name}"
    return [
        namespaced("v1", "ServiceAccount", name),
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": "ClusterRole",
            "metadata": {"name": role},
            "rules": list(rules),
        },
        binding(role, role, {"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}),
    ]


def local_role(name: str, *rules: Object) -> list[Object]:
    """More rights for a service account, within the namespace."""
    return [
        namespaced(f"{RBAC}/v1", "Role", name, rules=list(rules)),
        namespaced(
            f"{RBAC}/v1",
            "RoleBinding",
            name,
            roleRef={"apiGroup": RBAC, "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}],
        ),
    ]


def pods(app: str, spec: Object) -> Object:
    labels = {"k8s-app": app}
    return {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}


def daemon_set(name: str, **pod: Any) -> Object:
    """On every node, whatever its taints."""
    if any("hostPath" in volume for volume in pod.get("volumes", [])):
        pod["securityContext"] = OF_THE_HOST
    spec = {
        "serviceAccountName": name,
        "priorityClassName": "system-node-critical",
        "tolerations": [{"operator": "Exists"}],
        **pod,
    }
    return namespaced("apps/v1", "DaemonSet", name, spec=pods(name, spec))


def variables(**values: str) -> list[Object]:
    return [{"name": name, "value": value} for name, value in values.items()]


def from_pod(**paths: str) -> list[Object]:
    """Environment variables, each from a field of the pod."""
    return [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in paths.items()]


def direct_to_api(api_address: str) -> list[Object]:
    """Environment for a pod that the node's network depends on.

    At boot it starts before kube-proxy has set up the API's Service. And when the API's address moves, its
    watches fall silent without an error, which by default it would not notice for half a minute.
    """
    host, _, port = api_address.partition(":")
    return variables(
        KUBERNETES_SERVICE_HOST=host, KUBERNETES_SERVICE_PORT=port, HTTP2_READ_IDLE_TIMEOUT_SECONDS="2"
    )


def host_path(name: str, path: str, kind: str = "DirectoryOrCreate") -> Object:
    return {"name": name, "hostPath": {"path": path, "type": kind}}


def mounts(**paths: str) -> list[Object]:
    return [{"name": name, "mountPath": path} for name, path in paths.items()]


def requests(cpu: str, memory: str) -> Object:
    return {"requests": {"cpu": cpu, "memory": memory}}


XTABLES_LOCK = host_path("xtables", "/run/xtables.lock", "FileOrCreate")
UNPRIVILEGED = {
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "runAsGroup": 65532,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
}
# Where SELinux enforces, an ordinary container may not touch the host's files or its network's settings.
OF_THE_HOST = {"seLinuxOptions": {"type": "spc_t"}}
NETWORK_RIGHTS = {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}}
