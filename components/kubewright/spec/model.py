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
    """The network of each VM's first adapter, which Kubernetes uses."""
    subnet: f.Range
    """The range that holds the nodes, the gateway and `virtualIp`."""
    gateway: f.Address
    """The nodes' default route. To change it or the prefix length, also raise `generation`."""
    dns_servers: list[f.Address]
    """One to three addresses. They go into each node's `/etc/resolv.conf`, and CoreDNS forwards to them."""
    ntp_servers: list[f.Host] = []
    """Names or addresses, given to chrony if the template has it, and otherwise to systemd-timesyncd.
    Default: the template's."""
    pod_subnet: f.Range = IPv4Network("10.244.0.0/16")
    """A /8 to a /22. Each node takes a /24, so the default has room for 256. Fixed once the cluster
    exists."""
    service_subnet: f.Range = IPv4Network("10.96.0.0/12")
    """A /12 to a /27. The cluster's DNS is at its start plus ten. Fixed once the cluster exists."""

    @property
    def cluster_dns(self) -> IPv4Address:
        return self.service_subnet[10]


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


class Addons(Section):
    flannel: bool = True
    """The pod network."""
    kube_router: bool = True
    """Enforces NetworkPolicy, and does nothing else."""
    kube_dns: bool = True
    """CoreDNS, behind the Service `kube-dns`."""
    kured: bool = False
    """Drains and reboots nodes that ask for a reboot, one at a time, and no master while etcd lacks a
    member."""
    vsphere_cloud_provider: bool = False
    """[Holds each Node against its VM](addons.md#the-vsphere-cloud-provider). Needs `cloudAccount` and
    `cloudPassword`."""
    vsphere_csi: bool = False
    """[Volumes on vSphere's datastores](addons.md#volumes). Needs `vsphereCloudProvider`."""
    machine_controller: bool = False
    """[Makes and heals workers that `kubectl` asks for](machines.md). Cannot be switched off while there are
    any."""


class VersionPins(Section):
    etcd: f.Release | None = None
    """v3.5.24 or a later v3."""
    containerd: f.Release | None = None
    """At least v2.0.4 for Kubernetes 1.33, v2.1.3 for 1.34, v2.1.5 for 1.35, v2.2.0 for 1.36, and v2.3.0
    after that."""
    runc: f.Release | None = None
    """A release of runc."""
    cni_plugins: f.Release | None = None
    """A release of the standard CNI plugins."""
    crictl: f.Release | None = None
    """A release of cri-tools. For Kubernetes before 1.37, the default has the same minor."""
    pause: f.ImageTag | None = None
    """Tag of `registry.k8s.io/pause`."""
    flannel: f.ImageTag | None = None
    """Tag of `ghcr.io/flannel-io/flannel`."""
    flannel_cni_plugin: f.ImageTag | None = None
    """Tag of `ghcr.io/flannel-io/flannel-cni-plugin`."""
    kube_router: f.ImageTag | None = None
    """Tag of `docker.io/cloudnativelabs/kube-router`."""
    coredns: f.ImageTag | None = None
    """Tag of `registry.k8s.io/coredns/coredns`."""
    kured: f.ImageTag | None = None
    """Tag of `ghcr.io/kubereboot/kured`."""
    restic: f.Release | None = None
    """A release of restic, v0.17.1 or later. Masters download it only if `backup.s3` is set."""
    vsphere_cloud_provider: f.ImageTag | None = None
    """Tag of `registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere`, of Kubernetes' minor or the one
    before. For Kubernetes before 1.37, the default has the same minor."""
    vsphere_csi: f.ImageTag | None = None
    """Tag of `registry.k8s.io/csi-vsphere/driver` and `syncer`."""
    csi_provisioner: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-provisioner`."""
    csi_attacher: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-attacher`."""
    csi_resizer: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-resizer`."""
    csi_registrar: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-node-driver-registrar`."""
    csi_liveness: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/livenessprobe`."""


class ExtraArgs(Section):
    api_server: dict[flags.ApiServer, f.FlagValue] = {}
    """For kube-apiserver. Refused: `anonymous-auth`, its addresses, port and certificates, its etcd
    connection, the service range, `encryption-provider-config`, `service-account-key-file`,
    `service-account-signing-key-file` and `requestheader-client-ca-file`. The `audit-*` defaults can be
    overridden."""
    controller_manager: dict[flags.ControllerManager, f.FlagValue] = {}
    """For kube-controller-manager. Refused: the pod and service ranges and their allocation, `secure-port`,
    `kubeconfig`, `cluster-signing-cert-file`, `cluster-signing-key-file` and `cluster-signing-duration`."""
    scheduler: dict[flags.Scheduler, f.FlagValue] = {}
    """For kube-scheduler. Refused: `secure-port` and `kubeconfig`."""
    kubelet: dict[flags.Kubelet, f.FlagValue] = {}
    """For every node's kubelet. Refused: its config files, name, address, labels, taints, runtime, cgroup
    driver, health port, `cert-dir`, `pod-manifest-path`, `rotate-certificates`, `rotate-server-certificates`,
    `tls-cert-file` and `tls-private-key-file`."""
    etcd: dict[flags.Etcd, f.FlagValue] = {}
    """For every etcd member. Refused: its name, directories, URLs and certificates, `initial-cluster*`,
    `config-file` and `force-new-cluster`."""


class S3(Section):
    url: f.BucketUrl | None = None
    """`http(s)://HOST[:PORT]/BUCKET[/FOLDER]`, with no credentials. The masters make a restic repository
    there. Required."""
    access_key_id: f.Word | None = None
    """The id of a key that may list, read, write and delete there. Required."""
    region: f.Word | None = None
    """The bucket's region, for a server that needs to be told. Default: restic's."""
    keep_days: Annotated[f.Number, f.at_least(1, "no copy would be left", 3650)] = 30
    """For how many days one copy a day is kept, from 1 to 3650. Every copy of the last day is kept too, and
    always the last three."""


class Backup(Section):
    every_minutes: Annotated[f.Number, f.at_least(1, "backups cannot be switched off", 24 * 60)] = 30
    """The time between a master's snapshots, from 1 to 1440."""
    keep: Annotated[f.Number, f.at_least(2, "a snapshot needs another behind it", 1000)] = 48
    """How many scheduled snapshots each master keeps, from 2 to 1000. The oldest go sooner, down to two,
    while snapshots take over 15% of the disk or under 20% of it is free."""
    s3: S3 = Field(default_factory=S3)
    """Where encrypted copies go. Without it, backups are lost with the masters, and the first preview warns
    of that."""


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
    addons: Addons = Field(default_factory=Addons)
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
    extra_args: ExtraArgs = Field(default_factory=ExtraArgs)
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
