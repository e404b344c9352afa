"""The spec: every key under `kubewright:`, with its default.

A default that reaches a node may never change, since a new release alone must not touch a cluster.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from difflib import get_close_matches
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from kubewright.spec import fields as f
from kubewright.spec import flags

SALVAGE = "salvage"
"""The validation context in which a bad or missing value becomes None, so that the rest can be checked.

A section is never None there, but any value in it may be, and so may an item of a list.
"""

# Beyond any real machine. vCenter may allow less.
_MOST_CPUS, _MOST_MEMORY, _MOST_DISK = 1024, 16 * 1024, 62 * 1024


YEAR_MINUTES = 365 * 24 * 60
SECRET_KEYS = ("backupPassphrase", "backupSecretKey")


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, serialize_by_alias=True)

    @classmethod
    def known_keys(cls) -> dict[str, FieldInfo]:
        return {str(field.alias): field for field in cls.model_fields.values()}

    @classmethod
    def meant_by(cls, unknown: str) -> str | None:
        """The key that this one probably misspells."""
        keys = {key.lower(): key for key in cls.known_keys()}
        return next((keys[close] for close in get_close_matches(unknown.lower(), keys, n=1)), None)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: Any, info: ValidationInfo) -> Any:
        keys, salvage = cls.known_keys(), info.context == SALVAGE
        data = cls._from_shorthand(data)
        if not isinstance(data, Mapping):
            return dict.fromkeys(keys) if salvage else {} if data in (None, "") else data
        given = {key: value for key, value in data.items() if value not in (None, "") or key not in keys}
        if not salvage:
            return given
        # The default of a misspelt key is not what the user wants, so nothing may be concluded from it.
        misspelt = {cls.meant_by(key) for key in given if isinstance(key, str) and key not in keys}
        unknown = {key: None for key, field in keys.items() if field.is_required() or key in misspelt}
        return unknown | {key: value for key, value in given.items() if key in keys}

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        return data

    @field_validator("*", mode="wrap")
    @classmethod
    def _salvage(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if info.context != SALVAGE:
                raise
            bad = {found["loc"][0] for found in error.errors() if found["loc"]}
            if not (bad and isinstance(value, list)):
                return None
            return handler([item for place, item in enumerate(value) if place not in bad]) + [None] * len(bad)


class Placement(Section):
    datacenter: f.InventoryName
    compute_cluster: f.InventoryName
    datastore: f.InventoryName
    template: f.InventoryName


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
    address: f.Address
    generation: f.Generation = 1

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping) else {"address": data}


class Group(Section):
    """What the control plane and a worker pool have in common."""

    nodes: dict[f.Name, NodeEntry] = {}
    cpus: Annotated[f.Number, f.at_least(1, "a machine needs a CPU", _MOST_CPUS)] = 4
    memory_gib: Annotated[f.Number, f.at_least(2, "the system's own services need more", _MOST_MEMORY)] = 8
    disk_gib: Annotated[f.Number, f.at_least(20, "the system, its images and logs need more", _MOST_DISK)] = (
        60
    )
    generation: f.Generation = 1
    labels: dict[f.LabelKey, f.LabelValue] = {}
    taints: list[f.Taint] = []


class ControlPlane(Group):
    virtual_ip: f.Address | None = None
    endpoint: f.Endpoint | None = None
    cpus: Annotated[f.Number, f.at_least(2, "a master runs etcd and the control plane", _MOST_CPUS)] = 2
    memory_gib: Annotated[
        f.Number, f.at_least(2, "a master runs etcd and the control plane", _MOST_MEMORY)
    ] = 4
    disk_gib: Annotated[
        f.Number, f.at_least(20, "a master holds etcd, images and the audit log", _MOST_DISK)
    ] = 40
    anti_affinity: bool = True
    certificate_names: list[f.CertificateName] = []


class Pool(Group):
    max_unavailable: Annotated[f.Number, f.at_least(1, "no node could ever be changed")] = 1


class Addons(Section):
    flannel: bool = True
    kube_router: bool = True
    kube_dns: bool = True
    kured: bool = False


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


class Mirrors(Section):
    files: f.Url | None = None
    images: f.Url | None = None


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
    placement: Placement
    network: Network
    control_plane: ControlPlane
    worker_pools: dict[f.Name, Pool] = {}
    addons: Addons = Field(default_factory=Addons)
    docker: bool = True
    versions: VersionPins = Field(default_factory=VersionPins)
    mirrors: Mirrors = Field(default_factory=Mirrors)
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
