"""The spec: every key under `kubewright:`, with its default.

A default that reaches a node may never change, since a new release alone must not touch a cluster.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, SecretStr

from kubewright.spec import access, flags, inside
from kubewright.spec import fields as f
from kubewright.spec.machine_controller import MachineController
from kubewright.spec.placement import ClusterPlacement, NamedMachine, Shape, Zone
from kubewright.spec.section import Section

YEAR_MINUTES = 365 * 24 * 60


class Network(Section):
    port_group: f.InventoryName
    subnet: f.Range
    gateway: f.Address
    dns_servers: list[f.Address]
    ntp_servers: list[f.Host] = []
    pod_subnet: f.Range = IPv4Network("10.244.0.0/16")
    service_subnet: f.Range = IPv4Network("10.96.0.0/12")

    @property
    def cluster_dns(self) -> IPv4Address:
        return self.service_subnet[10]


class NodeEntry(Section):
    address: f.NodeAddress
    generation: f.Generation = 1
    zone: f.LabelName | None = None
    extra_addresses: dict[f.Key, f.Interface] = {}

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping) else {"address": data}


class Group(Shape):
    """What the control plane and a worker pool have in common."""

    nodes: dict[f.Name, NodeEntry] = {}
    machine: f.LabelName | None = None
    generation: f.Generation = 1
    labels: dict[f.LabelKey, f.LabelValue] = {}
    taints: list[f.Taint] = []


class ControlPlane(Group):
    virtual_ip: f.Address | None = None
    endpoint: f.Endpoint | None = None
    etcd_disk_gib: f.EtcdDisk | None = None
    anti_affinity: bool = True
    certificate_names: list[f.CertificateName] = []


class Pool(Group):
    max_unavailable: Annotated[f.Number, f.at_least(1, "no node could ever be changed")] = 1


class Addons(Section):
    flannel: bool = True
    kube_router: bool = True
    kube_dns: bool = True
    kured: bool = False
    vsphere_cloud_provider: bool = False
    vsphere_csi: bool = False
    machine_controller: bool = False


class VersionPins(Section):
    etcd: f.Release | None = None
    containerd: f.Release | None = None
    runc: f.Release | None = None
    cni_plugins: f.Release | None = None
    crictl: f.Release | None = None
    pause: f.ImageTag | None = None
    flannel: f.ImageTag | None = None
    flannel_cni_plugin: f.ImageTag | None = None
    kube_router: f.ImageTag | None = None
    coredns: f.ImageTag | None = None
    kured: f.ImageTag | None = None
    restic: f.Release | None = None
    vsphere_cloud_provider: f.ImageTag | None = None
    vsphere_csi: f.ImageTag | None = None
    csi_provisioner: f.ImageTag | None = None
    csi_attacher: f.ImageTag | None = None
    csi_resizer: f.ImageTag | None = None
    csi_registrar: f.ImageTag | None = None
    csi_liveness: f.ImageTag | None = None


class ExtraArgs(Section):
    api_server: dict[flags.ApiServer, f.FlagValue] = {}
    controller_manager: dict[flags.ControllerManager, f.FlagValue] = {}
    scheduler: dict[flags.Scheduler, f.FlagValue] = {}
    kubelet: dict[flags.Kubelet, f.FlagValue] = {}
    etcd: dict[flags.Etcd, f.FlagValue] = {}


class S3(Section):
    url: f.BucketUrl | None = None
    access_key_id: f.Word | None = None
    region: f.Word | None = None
    keep_days: Annotated[f.Number, f.at_least(1, "no copy would be left", 3650)] = 30


class Backup(Section):
    every_minutes: Annotated[f.Number, f.at_least(1, "backups cannot be switched off", 24 * 60)] = 30
    keep: Annotated[f.Number, f.at_least(2, "a snapshot needs another behind it", 1000)] = 48
    s3: S3 = Field(default_factory=S3)


class Tuning(Section):
    """For machines whose kernel is not wholly theirs, or not recent."""

    allow_cgroup_v1: bool = False
    restrict_oom_score_adj: bool = False
    conntrack_max_per_core: Annotated[f.Number, f.at_least(0, "0 leaves the limit alone")] | None = None


class Node(NamedTuple):
    """One node, with the group that it takes its settings from. A master has no pool."""

    name: str
    entry: NodeEntry
    group: Group
    pool: str | None

    @property
    def group_key(self) -> str:
        return group_key(self.pool)

    @property
    def key(self) -> str:
        return f"{self.group_key}.nodes.{self.name}"


def group_key(pool: str | None) -> str:
    return "controlPlane" if pool is None else f"workerPools.{pool}"


class Spec(Section):
    kubernetes_version: f.Release
    placement: ClusterPlacement
    zones: dict[f.ZoneKey, Zone] = {}
    named_machines: list[NamedMachine] = []
    network: Network
    control_plane: ControlPlane
    worker_pools: dict[f.Name, Pool] = {}
    addons: Addons = Field(default_factory=Addons)
    flannel: inside.Flannel = Field(default_factory=inside.Flannel)
    oidc: inside.Oidc = Field(default_factory=inside.Oidc)
    manifests: list[inside.Filled] = []
    cloud_account: inside.CloudAccount = Field(default_factory=inside.CloudAccount)
    cloud_password: Annotated[SecretStr, f.secret(1)] | None = None
    storage: inside.Storage = Field(default_factory=inside.Storage)
    machine_controller: MachineController = Field(default_factory=MachineController)
    machine_controller_password: Annotated[SecretStr, f.secret(1)] | None = None
    docker: bool = True
    versions: VersionPins = Field(default_factory=VersionPins)
    mirrors: access.Mirrors = Field(default_factory=access.Mirrors)
    mirror_password: Annotated[SecretStr, f.secret(1)] | None = None
    proxy: access.Proxy = Field(default_factory=access.Proxy)
    proxy_password: Annotated[SecretStr, f.secret(1)] | None = None
    trusted_cas: access.Certificates | None = None
    bastion: access.Bastion = Field(default_factory=access.Bastion)
    bastion_private_key: access.PrivateKey | None = None
    selinux: Literal["enforcing", "permissive"] = "enforcing"
    extra_args: ExtraArgs = Field(default_factory=ExtraArgs)
    tuning: Tuning = Field(default_factory=Tuning)
    backup: Backup = Field(default_factory=Backup)
    backup_passphrase: Annotated[SecretStr, f.secret(12)] | None = None
    backup_secret_key: Annotated[SecretStr, f.secret(1)] | None = None
    protect: bool = False
    certificate_minutes: Annotated[
        f.Number, f.at_least(3, "a kubelet would renew without a pause", 5 * YEAR_MINUTES)
    ] = YEAR_MINUTES
    drain_timeout_seconds: Annotated[f.Number, f.at_least(10, "pods need time to stop", 24 * 3600)] = 600

    def groups(self) -> Iterator[tuple[str | None, Group]]:
        yield None, self.control_plane
        yield from sorted((self.worker_pools or {}).items())

    def nodes(self) -> Iterator[Node]:
        """Masters, then workers, each by name: the order in the file means nothing."""
        for pool, group in self.groups():
            for name, entry in sorted((group.nodes or {}).items()):
                yield Node(name, entry, group, pool)

    def secrets(self) -> dict[str, str]:
        """Those that are set, by key."""
        values = {
            key: getattr(self, name) for name, key in zip(Spec.model_fields, self.known_keys(), strict=True)
        }
        return {
            key: value.get_secret_value() for key, value in values.items() if isinstance(value, SecretStr)
        }

    def stored(self) -> str:
        """With its secrets."""
        given = self.model_dump(exclude_defaults=True)
        return json.dumps(given, sort_keys=True, default=SecretStr.get_secret_value)

    @property
    def certificate_life(self) -> timedelta:
        return timedelta(minutes=self.certificate_minutes)

    @property
    def api_address(self) -> str:
        """HOST:PORT of the Kubernetes API."""
        return self.control_plane.endpoint or f"{self.control_plane.virtual_ip}:6443"

    @property
    def api_host(self) -> str:
        return self.api_address.partition(":")[0]


# Only a top-level key can be a secret: Pulumi would write a nested one to the state in clear.
SECRET_KEYS = [key for key, field in Spec.known_keys().items() if "SecretStr" in repr(field.annotation)]
