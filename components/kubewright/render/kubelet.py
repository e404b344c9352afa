"""The kubelet step, which is also how a node joins."""

from typing import Any

from kubewright.job import Inputs, Job, static
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.render.node import taint
from kubewright.render.text import exec_start, kubeconfig, yaml
from kubewright.trust import Trust

# Those of TLS 1.2 with forward secrecy and authenticated encryption. TLS 1.3 has no others.
CIPHERS = [
    f"TLS_ECDHE_{signature}_WITH_{cipher}"
    for signature in ("ECDSA", "RSA")
    for cipher in ("AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305")
]
_JOIN = "/etc/kubernetes/join.conf"
_OWN_CREDENTIAL = "/var/lib/kubelet/pki/kubelet-client-current.pem"


def config(plan: Plan, node: Change) -> str:
    settings: dict[str, Any] = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"},
        },
        "authorization": {"mode": "Webhook"},
        "cgroupDriver": "systemd",
        "clusterDNS": [str(plan.spec.network.cluster_dns)],
        "clusterDomain": "cluster.local",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "failCgroupV1": node.wanted.kubelet.needs_cgroup_v2,
        "podPidsLimit": 65536,
        "registerWithTaints": [taint(text) for text in node.wanted.taints],
        "rotateCertificates": True,
        "serializeImagePulls": False,
        "serverTLSBootstrap": True,
        "staticPodPath": "/etc/kubernetes/manifests",
        "tlsCipherSuites": CIPHERS,
    }
    return yaml(settings)


def credentials(plan: Plan, node: Change, trust: Trust) -> dict[str, str]:
    """The files that lib/kubelet.sh reads. A worker's hold one that lasts minutes, so make them late."""
    address, authority = plan.address(node), trust.bundle("kubernetes-ca")
    # A master's own API server is never older than it is, and needs no floating address to be reached.
    server = f"{address}:6443" if node.master else plan.cluster.api_address
    files = {
        "/etc/kubernetes/kubelet.conf": kubeconfig("kubelet", server, authority, _OWN_CREDENTIAL),
        "/etc/kubernetes/pki/ca.crt": authority,
        "/serving.pem": trust.serving_chain(node.name, address, plan.spec.certificate_life),
    }
    if not node.master:
        files[_JOIN] = kubeconfig("kubelet", server, authority, trust.join_credential(node.name))
    return files


def kubelet_job(plan: Plan, node: Change, trust: Trust) -> Job:
    flags = node.wanted.kubelet.args | {
        "config": "/etc/kubernetes/kubelet-config.yaml",
        "kubeconfig": "/etc/kubernetes/kubelet.conf",
        "hostname-override": node.name,
        "node-ip": plan.address(node),
    }
    if node.wanted.kubelet.cloud_provider:
        flags |= {"cloud-provider": "external", "provider-id": plan.provider_id(node)}
    if not node.master:
        flags["bootstrap-kubeconfig"] = _JOIN
    files = credentials(plan, node, trust) | {
        "/etc/kubernetes/kubelet-config.yaml": config(plan, node),
        "/etc/systemd/system/kubelet.service": static("kubelet.service"),
        "/etc/systemd/system/kubelet.service.d/flags.conf": exec_start("/usr/local/bin/kubelet", flags),
    }
    settings = {"version": node.wanted.kubelet.version, "keys": yaml(node.wanted.kubelet.keys)}
    return Job("kubelet", _inputs(plan, node) | settings, files)


def renewal_job(plan: Plan, node: Change, trust: Trust) -> Job:
    return Job("renew-kubelet", _inputs(plan, node), credentials(plan, node, trust))


def _inputs(plan: Plan, node: Change) -> Inputs:
    minutes = str(plan.spec.certificate_minutes)
    return {"master": node.master, "address": plan.address(node), "certificate-minutes": minutes}
