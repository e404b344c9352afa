"""What the machine controller may do in the cluster."""

from kubewright.render.addons import objects as o
from kubewright.render.addons.machine_kinds import GROUP
from kubewright.render.node import MACHINE_LABEL, STATUS

NAME, NAMESPACE = "machine-controller", "kubewright-machines"
JOINERS = (
    "system:bootstrappers:kubewright"  # A token is also in JOINERS:NAME, for the one node that it is for.
)
CLIENT_SIGNER, SERVING_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving"
TOKEN_TYPE = "bootstrap.kubernetes.io/token"

_ROLE = f"kubewright:{NAME}"
_ACCOUNT = {"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}
_CERTIFICATES, _LEASES = "certificates.k8s.io", "coordination.k8s.io"
_ADMISSION = "admissionregistration.k8s.io/v1"


def _in(namespace: str, *rules: o.Object) -> list[o.Object]:
    metadata = {"name": _ROLE, "namespace": namespace}
    reference = {"apiGroup": o.RBAC, "kind": "Role", "name": _ROLE}
    return [
        {"apiVersion": f"{o.RBAC}/v1", "kind": "Role", "metadata": metadata, "rules": list(rules)},
        o.binding(_ROLE, _ROLE, _ACCOUNT)
        | {"kind": "RoleBinding", "metadata": metadata, "roleRef": reference},
    ]


def _limit(name: str, resource: str, operations: list[str], rule: str, message: str) -> list[o.Object]:
    """What RBAC cannot say."""
    metadata = {"name": f"kubewright-{NAME}-{name}"}
    matched = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": operations}
    user = f"request.userInfo.username == 'system:serviceaccount:{NAMESPACE}:{NAME}'"
    policy = {
        "matchConstraints": {"resourceRules": [matched]},
        "matchConditions": [{"name": "controller", "expression": user}],
        "validations": [{"expression": rule, "message": message}],
    }
    binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    return [
        {
            "apiVersion": _ADMISSION,
            "kind": f"ValidatingAdmissionPolicy{kind}",
            "metadata": metadata,
            "spec": spec,
        }
        for kind, spec in (("", policy), ("Binding", binding))
    ]


def objects() -> list[o.Object]:
    rules = [
        o.rule(GROUP, ["machines"], [*o.READ, "create", "patch", "delete"]),
        o.rule(GROUP, ["machinepools"], [*o.READ, "patch"]),
        o.rule(GROUP, ["machines/status", "machinepools/status"], ["get", "patch"]),
        o.rule("", ["nodes"], [*o.READ, "patch", "delete"]),
        o.rule("", ["pods"], ["get", "list"]),
        o.rule("", ["pods/eviction"], ["create"]),
        o.rule("apps", ["daemonsets"], ["get"]),
        o.rule("policy", ["poddisruptionbudgets"], ["list"]),
        o.rule(_CERTIFICATES, ["certificatesigningrequests"], o.READ),
        o.rule(_CERTIFICATES, ["certificatesigningrequests/approval"], ["update"]),
        o.rule(_CERTIFICATES, ["signers"], ["approve"], CLIENT_SIGNER, SERVING_SIGNER),
    ]
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": NAME, "namespace": NAMESPACE}},
        {"apiVersion": f"{o.RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": _ROLE}, "rules": rules},
        o.binding(_ROLE, _ROLE, _ACCOUNT),
        o.binding(
            "kubewright:joining-machines", "system:node-bootstrapper", {"kind": "Group", "name": JOINERS}
        ),
        *_in(
            NAMESPACE,
            o.rule("", ["secrets"], ["get", "create", "patch"]),
            o.rule(_LEASES, ["leases"], ["get", "create", "update"]),
        ),
        *_in(
            o.NAMESPACE,
            o.rule("", ["secrets"], ["create"]),
            o.rule(_LEASES, ["leases"], ["get"], "kube-controller-manager"),
        ),
        *_in("default", o.rule("", ["events"], ["create"])),  # Where those of objects with no namespace go.
        *_limit(
            "tokens",
            "secrets",
            ["CREATE"],
            f"request.namespace == '{NAMESPACE}' || object.type == '{TOKEN_TYPE}'",
            "the machine controller makes no Secret here but a token to join with",
        ),
        *_limit(
            "nodes",
            "nodes",
            ["UPDATE", "DELETE"],
            f"oldObject.metadata.?labels[?'{MACHINE_LABEL}'].hasValue()"
            f" || !oldObject.metadata.?annotations[?'{STATUS}'].hasValue()",
            "this node is the stack's",
        ),
    ]
