"""The spec: every key under `kubewright:`, with its default.

A default that reaches a node may never change, since a new release alone must not touch a cluster.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, SecretStr

from kubewright.spec import access, flags, inside
from kubewright.spec import fields as f
from kubewright.spec.backup import Backup
from kubewright.spec.machine_controller import MachineController
from kubewright.spec.network import Network
from kubewright.spec.pins import VersionPins
from kubewright.spec.placement import ClusterPlacement, NamedMachine, Shape, Zone
from kubewright.spec.section import Section

YEAR_MINUTES = 365 * 24 * 60


class NodeEntry(Section):
    address: f.NodeAddress
    """Its static address, or for a worker `dhcp`. To change it, also raise `generation`."""
    generation: f.Generation = 1
    """Raising it rebuilds this node alone."""
    zone: f.LabelName | None = None
    """Pins it to one of the top-level `zones`. Default: dealt."""
    extra_addresses: dict[f.Key, f.Interface] = {}
    """`PORTGROUP: ADDRESS/PREFIX` for its extra adapters, which take no default route and no DNS server. To
    change them, also raise `generation`. Default: DHCP."""

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping) else {"address": data}


class Group(Shape):
    """What the control plane and a worker pool have in common."""

    nodes: dict[f.Name, NodeEntry] = {}
    """`NAME: ADDRESS`, or `NAME: {address: ADDRESS, generation: N}`. The order means nothing. Required for
    masters, none in a pool."""
    machine: f.LabelName | None = None
    """A [named machine](#named-machines), which gives the defaults of the five keys above. Default:
    `standard-master` for masters, `standard-node` in a pool."""
    generation: f.Generation = 1
    """Raising it rebuilds every node of the group from the template."""
    labels: dict[f.LabelKey, f.LabelValue] = {}
    """`KEY: VALUE`, put on each Node."""
    taints: list[f.Taint] = []
    """A list of `KEY[=VALUE]:EFFECT`, with `NoSchedule`, `PreferNoSchedule` or `NoExecute`."""


class ControlPlane(Group):
    virtual_ip: f.Address | None = None
    """An unused address in `subnet`. keepalived holds it on a master whose API server is ready."""
    endpoint: f.Endpoint | None = None
    """`HOST` or `HOST:PORT` (6443 if left out) of your own load balancer, which forwards TCP to port 6443 of
    the masters. A master's own address works too, but ties the cluster to that master."""
    etcd_disk_gib: f.EtcdDisk | None = None
    """A disk of its own for etcd, 8 or more. To change it, also raise `generation`."""
    anti_affinity: bool = True
    """A DRS rule keeps the masters on different hosts. Switch it off if there is no DRS, or fewer hosts than
    masters."""
    certificate_names: list[f.CertificateName] = []
    """More DNS names (`*.` is allowed) and addresses for the API server's certificate."""


class Pool(Group):
    max_unavailable: Annotated[f.Number, f.at_least(1, "no node could ever be changed")] = 1
    """How many of its nodes an update may take out of service at once."""


class Tuning(Section):
    """For machines whose kernel is not wholly theirs, or not recent."""

    allow_cgroup_v1: bool = False
    """From Kubernetes 1.35, lets the kubelet run on a machine with cgroup v1."""
    restrict_oom_score_adj: bool = False
    """containerd gives no container a lower OOM score than its own. For machines that may not lower it."""
    conntrack_max_per_core: Annotated[f.Number, f.at_least(0, "0 leaves the limit alone")] | None = None
    """kube-proxy's `conntrack.maxPerCore`. `0` leaves the kernel's limit alone. Default: kube-proxy's."""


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
    """A full version from 1.33 to 1.38, such as `v1.37.2`. The `v` is optional."""
    placement: ClusterPlacement
    """[Where the VMs go](#placement)."""
    zones: dict[f.ZoneKey, Zone] = {}
    """[Compute clusters to spread nodes over](#placement), by name."""
    named_machines: list[NamedMachine] = []
    """Only [as a library](#as-a-library): the items of the [catalogue](#named-machines)."""
    network: Network
    """[Addresses and ranges](#network)."""
    control_plane: ControlPlane
    """[The masters and the API's address](#controlplane-and-workerpools)."""
    worker_pools: dict[f.Name, Pool] = {}
    """[Pools of workers](#controlplane-and-workerpools), by name. With no workers, the masters take pods."""
    addons: inside.Addons = Field(default_factory=inside.Addons)
    """[Which add-ons are applied](#addons)."""
    flannel: inside.Flannel = Field(default_factory=inside.Flannel)
    """[The pod network's backend and port](#flannel-oidc-cloudaccount-and-storage)."""
    oidc: inside.Oidc = Field(default_factory=inside.Oidc)
    """[Log-in by OIDC](#flannel-oidc-cloudaccount-and-storage)."""
    manifests: list[inside.Filled] = []
    """Files and folders of [your own Kubernetes objects](addons.md#your-own-manifests)."""
    cloud_account: inside.CloudAccount = Field(default_factory=inside.CloudAccount)
    """[The vCenter account of the cloud provider and the CSI
    driver](#flannel-oidc-cloudaccount-and-storage)."""
    cloud_password: Annotated[SecretStr, f.secret(1)] | None = None
    """A secret, for `cloudAccount.user`."""
    storage: inside.Storage = Field(default_factory=inside.Storage)
    """[The StorageClass of the CSI driver](#flannel-oidc-cloudaccount-and-storage)."""
    machine_controller: MachineController = Field(default_factory=MachineController)
    """[Workers that are Kubernetes objects](#machinecontroller)."""
    machine_controller_password: Annotated[SecretStr, f.secret(1)] | None = None
    """A secret, for `machineController.user`."""
    docker: bool = True
    """Installs and starts Docker Engine on every node. `false` removes it. Kubernetes uses containerd either
    way."""
    versions: VersionPins = Field(default_factory=VersionPins)
    """[Versions of the other parts](#versions)."""
    mirrors: access.Mirrors = Field(default_factory=access.Mirrors)
    """[Where nodes download from](#mirrors-proxy-and-bastion)."""
    mirror_password: Annotated[SecretStr, f.secret(1)] | None = None
    """A secret, for `mirrors.user`."""
    proxy: access.Proxy = Field(default_factory=access.Proxy)
    """[An HTTP proxy for the nodes](#mirrors-proxy-and-bastion)."""
    proxy_password: Annotated[SecretStr, f.secret(1)] | None = None
    """A secret, for `proxy.user`."""
    trusted_cas: access.Certificates | None = None
    """PEM certificates of private CAs, which every node trusts for mirrors, registries and S3."""
    bastion: access.Bastion = Field(default_factory=access.Bastion)
    """[An SSH host in front of the nodes](#mirrors-proxy-and-bastion)."""
    bastion_private_key: access.PrivateKey | None = None
    """A secret: the SSH key of `bastion.user`, without a passphrase."""
    selinux: Literal["enforcing", "permissive"] = "enforcing"
    """Or `permissive`. It concerns only systems that have SELinux."""
    extra_args: flags.ExtraArgs = Field(default_factory=flags.ExtraArgs)
    """[Flags for each component](#extraargs)."""
    tuning: Tuning = Field(default_factory=Tuning)
    """[Settings for unusual kernels](#tuning)."""
    backup: Backup = Field(default_factory=Backup)
    """[Snapshots of etcd, and their copies in S3](#backup)."""
    backup_passphrase: Annotated[SecretStr, f.secret(12)] | None = None
    """A secret of 12 characters or more, which encrypts the copies in S3. Keep it outside the stack too:
    nothing opens them without it."""
    backup_secret_key: Annotated[SecretStr, f.secret(1)] | None = None
    """A secret: the S3 key that goes with `backup.s3.accessKeyId`."""
    protect: bool = False
    """`pulumi destroy` is refused. To lift that, set it to `false` and run `pulumi up`."""
    certificate_minutes: Annotated[
        f.Number, f.at_least(3, "a kubelet would renew without a pause", 5 * YEAR_MINUTES)
    ] = YEAR_MINUTES
    """The life of the certificates of Kubernetes, etcd and the exported kubeconfig, from 3 minutes to five
    years. The default is a year. A change restarts each master's control plane in turn.
    [Security](security.md) says what renews them."""
    drain_timeout_seconds: Annotated[f.Number, f.at_least(10, "pods need time to stop", 24 * 3600)] = 600
    """How long a drain may take, from 10 to 86400. After that the node is uncordoned and the update stops."""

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
