"""What a stack's state remembers. This is a stored format: old records must keep opening.

A new field needs a default that means "as before". Defaults are left out of what is stored, so such a
field changes no record and reruns no step.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from kubewright.spec.model import YEAR_MINUTES
from kubewright.spec.versions import minor

FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def digest(self) -> str:
        return digest(self.stored())


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Identity(Record):
    """What a VM is given at its first boot, and keeps until it is rebuilt."""

    address: str
    prefix_length: int
    gateway: str
    group_generation: int
    node_generation: int


class Birth(Record):
    """Kept on the VM itself, so that it tells what exists and not what was intended."""

    identity: Identity
    update: int  # The update that made the VM. Its host keys derive from this.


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
    image_mirror: str | None = None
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
    certificate_minutes: int = YEAR_MINUTES
    keys: dict[str, int] = {}


class KubeletSettings(Record):
    version: str
    args: dict[str, str] = {}
    allow_cgroup_v1: bool = False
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
    location: list[str]  # compute cluster, datastore, port group
    host: HostSettings
    etcd: EtcdSettings | None = None
    control_plane: ControlPlaneSettings | None = None
    kubelet: KubeletSettings
    labels: dict[str, str] = {}
    taints: list[str] = []
    retries: int = 0  # Raising it reruns every step of the node, whatever the settings.
    turn: int = 0  # Rises with each update that touches the node. See `_places` in planner.py.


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
    template: str
    addons: list[str]
    anti_affinity: bool = True
    conntrack_max_per_core: int | None = None
    backup: dict[str, Any] = {}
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


@dataclass
class DeployedNode:
    begun: NodeRecord
    machine: Machine | None = None
    installed: bool = False  # on this very VM, which then has its lasting host key
    done: NodeRecord | None = None  # on this very VM
    lost: bool = False  # It has served, and its VM is gone though no update asked for another.


@dataclass
class Deployed:
    begun: ClusterRecord | None = None
    ready: ClusterRecord | None = None
    founded: bool = False
    nodes: dict[str, DeployedNode] = field(default_factory=dict)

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
