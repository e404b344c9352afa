"""The control-plane step, and what is done once for the cluster when the API serves."""

from collections.abc import Mapping
from typing import Any

from kubewright.job import Job, static
from kubewright.pki import Pair
from kubewright.plan.change import Change
from kubewright.plan.inside import log_in
from kubewright.plan.model import Plan
from kubewright.plan.records import digest
from kubewright.render import etcd, keepalived
from kubewright.render.addons import oidc
from kubewright.render.addons.objects import NAMESPACE, OF_THE_HOST, binding, direct_to_api
from kubewright.render.kubelet import CIPHERS
from kubewright.render.text import yaml
from kubewright.trust import ADMINS, Trust

_PKI = "/etc/kubernetes/pki"
_POLICIES = "/etc/kubernetes/policies"
_PATCHES = "/etc/kubernetes/patches"
_AUDIT_LOGS = "/var/log/kubernetes/audit"
ENCRYPTION = f"{_POLICIES}/encryption.yaml"
_AUTHENTICATION = f"{_POLICIES}/authentication.yaml"
_KUBEADM = "kubeadm.k8s.io/v1beta4"


def _flags(flags: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in sorted(flags.items())]


def _api_server(plan: Plan) -> dict[str, Any]:
    flags = {
        "encryption-provider-config": ENCRYPTION,
        "kubelet-certificate-authority": f"{_PKI}/ca.crt",
        "profiling": "false",
        "tls-cipher-suites": ",".join(CIPHERS),
        "audit-policy-file": f"{_POLICIES}/audit.yaml",
        "audit-log-path": f"{_AUDIT_LOGS}/audit.log",
        "audit-log-maxage": "30",
        "audit-log-maxbackup": "10",
        "audit-log-maxsize": "100",
        # Otherwise open watches, or one connection that lingers, hold a stopping server for a minute.
        "shutdown-watch-termination-grace-period": "2s",
        "shutdown-send-retry-after": "true",
    }
    if plan.spec.oidc.issuer_url:
        flags["authentication-config"] = _AUTHENTICATION
    if not plan.cluster.floating:
        flags["shutdown-delay-duration"] = "15s"  # Time for a load balancer to see /readyz fail.
    volumes = [("policies", _POLICIES, True), ("audit-logs", _AUDIT_LOGS, False)]
    return {
        "certSANs": sorted({"127.0.0.1", "localhost", *plan.spec.control_plane.certificate_names}),
        "extraArgs": _flags(flags | plan.spec.extra_args.api_server),
        "extraVolumes": [
            {
                "name": name,
                "hostPath": path,
                "mountPath": path,
                "readOnly": read_only,
                "pathType": "DirectoryOrCreate",
            }
            for name, path, read_only in volumes
        ],
    } | ({"extraEnvs": environment} if (environment := oidc.environment(plan)) else {})


def _controller_manager(plan: Plan) -> dict[str, str]:
    return {
        # In a rotation ca.crt holds two certificates, and the signer takes only a file with one.
        "cluster-signing-cert-file": f"{_PKI}/signing-ca.crt",
        "cluster-signing-duration": f"{plan.spec.certificate_minutes}m",
        "profiling": "false",
        "terminated-pod-gc-threshold": "2500",
    } | plan.spec.extra_args.controller_manager


def kubeadm_config(plan: Plan, name: str, address: str) -> str:
    cluster, args = plan.cluster, plan.spec.extra_args
    node = {
        "apiVersion": _KUBEADM,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": 6443},
        "nodeRegistration": {"name": name, "criSocket": "unix:///run/containerd/containerd.sock"},
        "patches": {"directory": _PATCHES},
    }
    member = {
        "endpoints": [etcd.client_url("127.0.0.1")],
        "caFile": f"{_PKI}/etcd-ca.crt",
        "certFile": f"{_PKI}/apiserver-etcd-client.crt",
        "keyFile": f"{_PKI}/apiserver-etcd-client.key",
    }
    shared = {
        "apiVersion": _KUBEADM,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": cluster.kubernetes,
        "controlPlaneEndpoint": cluster.api_address,
        "encryptionAlgorithm": "ECDSA-P256",
        "certificateValidityPeriod": f"{plan.spec.certificate_minutes}m",
        "certificatesDir": _PKI,  # lib/certificates.sh replaces this line.
        "networking": {"podSubnet": cluster.pod_subnet, "serviceSubnet": cluster.service_subnet},
        "etcd": {"external": member},
        "dns": {"disabled": True},
        "apiServer": _api_server(plan),
        "controllerManager": {"extraArgs": _flags(_controller_manager(plan))},
        "scheduler": {"extraArgs": _flags({"profiling": "false"} | args.scheduler)},
    }
    return yaml(node, shared)


def encryption_config(keys: Mapping[int, Pair]) -> str:
    """By generation. The first encrypts."""
    named = [{"name": f"key{generation}", "secret": pair.private} for generation, pair in keys.items()]
    providers = [{"secretbox": {"keys": named}}]
    return yaml(
        {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": providers}],
        }
    )


def control_plane_job(plan: Plan, master: Change, trust: Trust) -> Job:
    address = master.wanted.identity.address
    files = {
        "/etc/kubernetes/kubeadm.yaml": kubeadm_config(plan, master.name, address),
        ENCRYPTION: encryption_config(trust.accepted("secrets-key")),
        f"{_POLICIES}/audit.yaml": static("audit-policy.yaml"),
        f"{_PKI}/ca.crt": trust.bundle("kubernetes-ca"),
        f"{_PKI}/signing-ca.crt": trust.in_use("kubernetes-ca").public,
        f"{_PKI}/bridge.pem": trust.bridge,
        f"{_PKI}/ca.key": trust.in_use("kubernetes-ca").private,
        f"{_PKI}/front-proxy-ca.crt": trust.bundle("front-proxy-ca"),
        f"{_PKI}/front-proxy-ca.key": trust.in_use("front-proxy-ca").private,
        f"{_PKI}/sa.pub": trust.bundle("service-account"),
        f"{_PKI}/sa.key": trust.in_use("service-account").private,
        f"{_PKI}/etcd-ca.crt": trust.bundle("etcd-ca"),
    }
    if plan.spec.oidc.issuer_url:
        files[_AUTHENTICATION] = yaml(oidc.authentication(plan))
    # The label restarts the pods whenever their settings change, and tells the new ones from the old.
    revision = digest([files, log_in(plan.spec)])
    for component in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        files[f"{_PATCHES}/{component}.json"] = yaml(
            {
                "metadata": {"labels": {"kubewright.io/revision": revision}},
                "spec": {"securityContext": OF_THE_HOST},
            }
        )
    floating = plan.cluster.floating
    inputs = {
        "version": plan.cluster.kubernetes,
        "address": address,
        "revision": revision,
        "certificate-minutes": str(plan.spec.certificate_minutes),
        "keepalived": keepalived.config(plan.spec.api_host, address, plan.master_addresses)
        if floating
        else "",
    }
    return Job("control-plane", inputs, files)


def cluster_job(plan: Plan, trust: Trust) -> Job:
    proxy: dict[str, Any] = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        # kube-router rewrites the whole filter table of iptables, and can erase the chains of others.
        "mode": "nftables",
    }
    if plan.cluster.conntrack_max_per_core is not None:
        proxy["conntrack"] = {"maxPerCore": plan.cluster.conntrack_max_per_core}
    bindings = [
        binding(ADMINS, "cluster-admin", {"kind": "Group", "name": ADMINS}),
        binding(
            "kubewright:renew-kubelet-certificates",
            "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient",
            {"kind": "Group", "name": "system:nodes"},
        ),
        binding(
            "kubewright:api-server-to-kubelet",
            "system:kubelet-api-admin",
            {"kind": "User", "name": oidc.KUBELET_CLIENT},
        ),
    ]
    pod = {
        "metadata": {"annotations": {"kubewright.io/revision": digest(proxy)}},
        "spec": {"containers": [{"name": "kube-proxy", "env": direct_to_api(plan.cluster.api_address)}]},
    }
    patch = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "kube-proxy", "namespace": NAMESPACE},
        # A node's rules stay while its proxy restarts. One at a time is too slow for a large cluster.
        "spec": {"template": pod, "updateStrategy": {"rollingUpdate": {"maxUnavailable": "25%"}}},
    }
    return Job(
        "cluster",
        {
            "api-address": plan.cluster.api_address,
            "cluster-id": trust.cluster_id,
            "proxy-settings": yaml(proxy),
            "bindings.yaml": yaml(*bindings),
            "kustomization.yaml": yaml(
                {"resources": ["bindings.yaml", "kube-proxy.yaml"], "patches": [{"patch": yaml(patch)}]}
            ),
        },
    )
