"""Log-in by OIDC: the API servers' settings, and the roles of the issuer's groups."""

import json

from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.spec.inside import NO_PREFIX, RESERVED_PREFIXES
from kubewright.spec.versions import minor

KUBELET_CLIENT = "kube-apiserver-kubelet-client"


def _prefix(given: str) -> str:
    return "" if given == NO_PREFIX else given


def authentication(plan: Plan) -> o.Object:
    oidc = plan.spec.oidc
    issuer = {"url": oidc.issuer_url, "audiences": [oidc.client_id]}
    reserved = json.dumps(RESERVED_PREFIXES)
    # Without a prefix, whoever can name a group at the issuer could otherwise name it system:masters.
    rules = [
        f"user.username != '{KUBELET_CLIENT}' && !{reserved}.exists(p, user.username.startsWith(p))",
        f"!has(user.groups) || user.groups.all(g, !{reserved}.exists(p, g.startsWith(p)))",
    ]
    authenticator = {
        "issuer": issuer | ({"certificateAuthority": oidc.ca} if oidc.ca else {}),
        "claimValidationRules": [
            {"claim": claim, "requiredValue": value} for claim, value in sorted(oidc.required_claims.items())
        ],
        "claimMappings": {
            "username": {"claim": oidc.username_claim, "prefix": _prefix(oidc.username_prefix)},
            "groups": {"claim": oidc.groups_claim, "prefix": _prefix(oidc.groups_prefix)},
        },
        "userValidationRules": [
            {"expression": rule, "message": "the token names one of the cluster's own users or groups"}
            for rule in rules
        ],
    }
    version = "v1" if minor(plan.cluster.kubernetes) >= 34 else "v1beta1"
    return {
        "apiVersion": f"apiserver.config.k8s.io/{version}",
        "kind": "AuthenticationConfiguration",
        "jwt": [authenticator],
    }


def environment(plan: Plan) -> list[o.Object]:
    """The proxy, without its log-in: a static pod's environment shows in the API."""
    spec = plan.spec
    if not (spec.oidc.issuer_url and spec.proxy.url):
        return []
    ranges = [spec.network.subnet, spec.network.pod_subnet, spec.network.service_subnet]
    direct = ["localhost", "127.0.0.1", ".svc", ".cluster.local", *map(str, ranges), *spec.proxy.no_proxy]
    return o.variables(HTTPS_PROXY=spec.proxy.url, NO_PROXY=",".join(direct))


def objects(plan: Plan) -> list[o.Object]:
    oidc = plan.spec.oidc
    return [
        o.binding(
            f"kubewright:oidc:{role}",
            role,
            *(
                {"apiGroup": o.RBAC, "kind": "Group", "name": _prefix(oidc.groups_prefix) + group}
                for group in sorted(set(groups))
            ),
        )
        for role, groups in sorted(oidc.roles.items())
    ]
