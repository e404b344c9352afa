"""`extraArgs`. The flags that it may not set hold the cluster together, or follow from another key."""

from typing import Annotated

from pydantic import AfterValidator

from kubewright.spec.fields import FlagName, FlagValue, reserved
from kubewright.spec.section import Section


def _other_than(*flags: str) -> AfterValidator:
    return reserved("|".join(flags), "Kubewright sets this flag itself. Remove it.")


ApiServer = Annotated[
    FlagName,
    _other_than(
        "anonymous-auth",  # The probes of kubeadm and keepalived ask /readyz without a credential.
        "advertise-address|bind-address|secure-port|service-cluster-ip-range|client-ca-file",
        "etcd-(servers|cafile|certfile|keyfile)|encryption-provider-config|tls-(cert|private-key)-file",
        "service-account-(signing-)?key-file|requestheader-client-ca-file",
    ),
]
ControllerManager = Annotated[
    FlagName,
    _other_than(
        "cluster-cidr|service-cluster-ip-range|allocate-node-cidrs|node-cidr-mask-size.*",
        "secure-port|kubeconfig|cluster-signing-(cert-file|key-file|duration)",
    ),
]
Scheduler = Annotated[FlagName, _other_than("secure-port|kubeconfig")]
Kubelet = Annotated[
    FlagName,
    _other_than(
        "config|(bootstrap-)?kubeconfig|hostname-override|node-ip|node-labels|register-with-taints",
        "container-runtime-endpoint|cgroup-driver|healthz-port|cert-dir|pod-manifest-path",
        "rotate-(server-)?certificates|tls-(cert|private-key)-file",
    ),
]
Etcd = Annotated[
    FlagName,
    _other_than(
        "name|data-dir|wal-dir|config-file|force-new-cluster|initial-(cluster.*|advertise-peer-urls)",
        "(listen-(peer|client)|advertise-client)-urls",
        "(peer-)?(cert-file|key-file|trusted-ca-file|client-cert-auth)",
    ),
]


class ExtraArgs(Section):
    api_server: dict[ApiServer, FlagValue] = {}
    """For kube-apiserver. Refused: `anonymous-auth`, its addresses, port and certificates, its etcd
    connection, the service range, `encryption-provider-config`, `service-account-key-file`,
    `service-account-signing-key-file` and `requestheader-client-ca-file`. The `audit-*` defaults can be
    overridden."""
    controller_manager: dict[ControllerManager, FlagValue] = {}
    """For kube-controller-manager. Refused: the pod and service ranges and their allocation, `secure-port`,
    `kubeconfig`, `cluster-signing-cert-file`, `cluster-signing-key-file` and `cluster-signing-duration`."""
    scheduler: dict[Scheduler, FlagValue] = {}
    """For kube-scheduler. Refused: `secure-port` and `kubeconfig`."""
    kubelet: dict[Kubelet, FlagValue] = {}
    """For every node's kubelet. Refused: its config files, name, address, labels, taints, runtime, cgroup
    driver, health port, `cert-dir`, `pod-manifest-path`, `rotate-certificates`, `rotate-server-certificates`,
    `tls-cert-file` and `tls-private-key-file`."""
    etcd: dict[Etcd, FlagValue] = {}
    """For every etcd member. Refused: its name, directories, URLs and certificates, `initial-cluster*`,
    `config-file` and `force-new-cluster`. In a new cluster, leave `snapshot-count` at 500: that avoids
    a fault in etcd 3.6."""
