"""What a stack's state remembers. This is a stored format: old records must keep opening.

A new field needs a default that means "as before". Defaults are left out of what is stored, so such a
field changes no record and reruns no step.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Any

from pydantic import BaseModel, ConfigDict

from kubewright.spec.fields import DHCP
from kubewright.spec.model import YEAR_MINUTES
from kubewright.spec.versions import minor

FORMAT = 1
NODE_PORTS = "30000-32767"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def digest(self) -> str:
        return digest(self.stored())


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Adapter(Record):
    port_group: str
    address: str | None = None  # With its prefix length. None for DHCP.


class Identity(Record):
    """What a VM is given at its first boot, and keeps until it is rebuilt."""

    address: str  # or "dhcp"
    prefix_length: int
    gateway: str
    group_generation: int
    node_generation: int
    extra_adapters: list[Adapter] = []
    etcd_disk_gib: int | None = None

    @property
    def dhcp(self) -> bool:
        return self.address == DHCP

    @property
    def own_disks(self) -> int:
        return 1 + bool(self.etcd_disk_gib)

    def lease(self, reported: Sequence[str], last: str | None) -> str | None:
        """Which of a guest's addresses DHCP gave it. One that is off reports none, and a busy one many."""
        if not self.dhcp:
            return None
        subnet = ip_network(f"{self.gateway}/{self.prefix_length}", strict=False)
        own = [address for address in reported if ip_address(address) in subnet]
        return last if last in own or not own else own[0]


class Origin(Record):
    """What a VM is cloned from."""

    template: str
    content_library: str | None = None
    firmware: str | None = None  # of a library's item
    linked_clone: bool = False


class Location(Record):
    """Where a VM is, and what else vCenter can change of it while it runs."""

    compute_cluster: str
    resource_pool: str | None = None  # below the compute cluster's own
    datastore: str | None = None
    datastore_cluster: str | None = None
    port_group: str
    folder: str | None = None  # that holds the cluster's own
    storage_policy: str | None = None
    tags: list[str] = []
    cpu_reservation_mhz: int | None = None
    memory_reservation_gib: int | None = None

    @property
    def resources(self) -> tuple[str | None, ...]:
        return self.compute_cluster, self.resource_pool, self.datastore, self.datastore_cluster


class Birth(Record):
    """Kept on the VM itself, so that it tells what exists and not what was intended."""

    identity: Identity
    update: int  # The update that made the VM. Its host keys derive from this.
    origin: Origin
    mac_addresses: list[str]  # One for each adapter. cloud-init can tell adapters apart by nothing else.


class Size(Record):
    cpus: int
    memory_mib: int
    disk_gib: int


class Runtime(Record):
    containerd: str
    runc: str
    cni_plugins: str
    pause: str
    restrict_oom_score_adj: bool = False


class HostSettings(Record):
    """What the install step puts in place or stages."""

    kubernetes: str
    etcd: str | None = None
    crictl: str
    runtime: Runtime
    disk_gib: int
    dns_servers: list[str]
    ntp_servers: list[str] = []
    docker: bool = True
    flannel: bool = True
    flannel_port: int | None = 8472  # None without an overlay
    node_ports: str = NODE_PORTS
    file_mirror: str | None = None  # Only where a log-in or the proxy makes a node keep its name.
    image_mirror: str | None = None
    registry_mirrors: dict[str, str] = {}
    docker_packages: str | None = None
    mirror_user: str | None = None
    proxy: dict[str, Any] = {}  # as in the spec
    trusted_cas: str | None = None  # a digest
    selinux: str = "enforcing"
    secrets: dict[str, str] = {}  # The part of the cluster's `secrets` that concerns the step.
    keys: dict[str, int] = {}  # Here and below: the part of the cluster's `keys` that concerns the step.


class EtcdSettings(Record):
    version: str
    args: dict[str, str] = {}
    keys: dict[str, int] = {}


class ControlPlaneSettings(Record):
    version: str
    api_server_args: dict[str, str] = {}
    controller_manager_args: dict[str, str] = {}
    scheduler_args: dict[str, str] = {}
    certificate_names: list[str] = []
    log_in: str | None = None  # a digest
    certificate_minutes: int = YEAR_MINUTES
    keys: dict[str, int] = {}


class KubeletSettings(Record):
    version: str
    args: dict[str, str] = {}
    allow_cgroup_v1: bool = False
    cloud_provider: bool = False
    keys: dict[str, int] = {}

    @property
    def needs_cgroup_v2(self) -> bool:
        return minor(self.version) >= 35 and not self.allow_cgroup_v1


class UpkeepSettings(Record):
    """What the masters' timers work with. The records hold it in parts, so only its digest is stored."""

    kubernetes: str  # The timers' scripts are replaced at an upgrade, and not by a new Kubewright alone.
    backup: dict[str, Any]
    restic: str | None
    secrets: str
    certificate_minutes: int
    keys: dict[str, int]


class NodeRecord(Record):
    """One node's settings. Stored twice: just before the node is changed, and once that is done."""

    pool: str | None = None  # None for a master
    identity: Identity
    size: Size
    machine_name: str
    origin: Origin  # Of the VM that the node ends up with, so a new template changes no record.
    location: Location
    zone: str | None = None
    host: HostSettings
    etcd: EtcdSettings | None = None
    control_plane: ControlPlaneSettings | None = None
    kubelet: KubeletSettings
    labels: dict[str, str] = {}
    taints: list[str] = []
    retries: int = 0  # Raising it reruns every step of the node, whatever the settings.
    turn: int = 0  # Rises with each update that touches the node. See `_places` in planner.py.


class Inside(Record):
    """What runs inside the cluster, as far as a later plan must compare it."""

    flannel: dict[str, Any] = {}  # as in the spec
    topology: list[str] = []  # vCenter's tag categories
    settings: dict[str, str] = {}  # A digest for each add-on that has some.
    manifests: dict[str, str] = {}  # A digest for each object, or a seal for a Secret.
    volumes: dict[str, str] = {}  # For each claim and volume among them, a digest of what cannot change.


class ClusterRecord(Record):
    """The cluster's own settings. Stored twice: as an update begins, and once the cluster is ready."""

    format: int
    name: str  # in vCenter
    kubernetes: str
    default_versions: dict[str, str]
    versions: dict[str, str]
    api_address: str
    floating: bool
    pod_subnet: str
    service_subnet: str
    datacenter: str
    origins: list[Origin]  # that new nodes would have
    addons: list[str]
    inside: Inside = Inside()
    anti_affinity: bool = True
    conntrack_max_per_core: int | None = None
    backup: dict[str, Any] = {}
    secrets: dict[str, str] = {}  # For each secret key that is set, a seal that changes with its value.
    keys: dict[str, int] = {}  # See rotation.py.
    recovering: bool = False  # The update began without a quorum of masters.
    retiring: dict[str, int] = {}  # Nodes whose retiring may have begun, with their `turn` at the time.
    update: int = 0  # Counts the updates that had work to do.
    retries: int = 0


class Machine(Record):
    """A VM as the state last saw it."""

    moid: str
    uuid: str
    birth: Birth
    size: Size
    foreign_disks: bool = False
    lease: str | None = None  # The address that DHCP gave it, if that is known.

    @property
    def address(self) -> str | None:
        return self.lease if self.birth.identity.dhcp else self.birth.identity.address


@dataclass
class DeployedNode:
    begun: NodeRecord
    machine: Machine | None = None
    installed: bool = False  # on this very VM, which then has its lasting host key
    done: NodeRecord | None = None  # on this very VM
    readdressed: bool = False  # DHCP has given it another address than its kubelet has.
    lost: bool = False  # It has served, and its VM is gone though no update asked for another.


@dataclass
class Deployed:
    begun: ClusterRecord | None = None
    ready: ClusterRecord | None = None
    founded: bool = False
    nodes: dict[str, DeployedNode] = field(default_factory=dict)
    folders: frozenset[str | None] = frozenset()  # that hold one of the cluster's own

    @property
    def may_be_running(self) -> list[NodeRecord]:
        """A half-changed node may run what it had, or what it was about to get."""
        return [record for node in self.nodes.values() for record in (node.begun, node.done) if record]

    @property
    def unfinished(self) -> bool:
        return self.begun != self.ready

    @property
    def keys(self) -> dict[str, int]:
        return self.begun.keys if self.begun else {}

    @property
    def recovering(self) -> bool:
        """From the loss of etcd's quorum for good, until an update has finished."""
        masters = [node for node in self.nodes.values() if node.begun.pool is None]
        lost, left = sum(node.lost for node in masters), sum(bool(node.done) for node in masters)
        return lost >= max(left, 1) or bool(self.unfinished and self.begun and self.begun.recovering)

    def retired(self, name: str) -> bool:
        """Whether the node may have been taken out of the cluster, and nothing has put it back."""
        node = self.nodes.get(name)
        return bool(self.begun and node and self.begun.retiring.get(name) == node.begun.turn)
