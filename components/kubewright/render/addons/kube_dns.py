"""CoreDNS, behind the Service kube-dns."""

from kubewright.plan.change import Change
from kubewright.plan.desired import MASTER_TAINT
from kubewright.plan.inside import UNINITIALIZED
from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.render.software import image
from kubewright.spec.fields import MASTER_ROLE

_APP = "kube-dns"
_PORTS = [("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP")]


def _corefile(plan: Plan) -> str:
    return f"""\
.:53 {{
    errors
    health {{
        lameduck 5s
    }}
    ready
    prometheus :9153
    kubernetes cluster.local in-addr.arpa ip6.arpa {{
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    forward . {" ".join(map(str, plan.spec.network.dns_servers))}
    cache 30 {{
        disable success cluster.local
        disable denial cluster.local
    }}
    loop
    reload
    loadbalance
}}
"""


def _takes_dns(node: Change) -> bool:
    return all(taint == MASTER_TAINT or taint.endswith(":PreferNoSchedule") for taint in node.wanted.taints)


def objects(plan: Plan) -> list[o.Object]:
    selector = {"matchLabels": {"k8s-app": _APP}}
    server = {
        "name": "coredns",
        "image": image("coredns", plan.cluster.versions),
        "args": ["-conf", "/etc/coredns/Corefile"],
        "ports": [{"name": name, "containerPort": port, "protocol": kind} for name, port, kind in _PORTS],
        "readinessProbe": {
            "httpGet": {"path": "/ready", "port": 8181},
            "periodSeconds": 2,
            "timeoutSeconds": 2,
        },
        "livenessProbe": {
            "httpGet": {"path": "/health", "port": 8080},
            "timeoutSeconds": 5,
            "failureThreshold": 9,
        },
        "resources": o.requests("100m", "70Mi"),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
        },
        "volumeMounts": o.mounts(config="/etc/coredns"),
    }
    spread = {
        "topologyKey": "kubernetes.io/hostname",
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": selector,
        "nodeTaintsPolicy": "Honor",
        # Or both would start on the first node to become Ready.
        "minDomains": 2 if sum(map(_takes_dns, plan.changes.values())) > 1 else 1,
    }
    # The cluster's DNS does not wait for vCenter.
    tolerated = [MASTER_ROLE, UNINITIALIZED] if plan.spec.addons.vsphere_cloud_provider else [MASTER_ROLE]
    pod = {
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "tolerations": [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in tolerated],
        "topologySpreadConstraints": [spread],
        "containers": [server],
        "volumes": [{"name": "config", "configMap": {"name": "coredns"}}],
    }
    service = {
        "clusterIP": str(plan.spec.network.cluster_dns),
        "selector": selector["matchLabels"],
        "ports": [{"name": name, "port": port, "protocol": kind} for name, port, kind in _PORTS],
    }
    budget = {"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    replicas = {"replicas": 2, "strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    return [
        *o.account(
            "coredns",
            o.rule("", ["endpoints", "namespaces", "pods", "services"], ["list", "watch"]),
            o.rule("discovery.k8s.io", ["endpointslices"], ["list", "watch"]),
        ),
        o.namespaced("v1", "ConfigMap", "coredns", app=_APP, data={"Corefile": _corefile(plan)}),
        o.namespaced("v1", "Service", _APP, spec=service),
        o.namespaced("policy/v1", "PodDisruptionBudget", "coredns", app=_APP, spec=budget),
        o.namespaced("apps/v1", "Deployment", "coredns", app=_APP, spec=replicas | o.pods(_APP, pod)),
    ]
