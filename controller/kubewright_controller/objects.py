"""Machines and their pools, as the API has them. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from kubewright.render.addons.machine_kinds import GROUP, VERSION
from kubewright.render.addons.objects import Object

FINALIZER = f"{GROUP}/machine-controller"

Phase = Literal["Pending", "Creating", "Ready", "NotReady", "Updating", "Failed", "Deleting"]


class _Fields(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, validate_by_name=True, serialize_by_alias=True
    )


class Condition(_Fields):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str = ""
    last_transition_time: datetime


class _Status(_Fields):
    observed_generation: int = 0
    conditions: list[Condition] = []

    def condition(self, kind: str) -> Condition | None:
        return next((found for found in self.conditions if found.type == kind), None)

    def holds(self, kind: str) -> bool:
        return bool((found := self.condition(kind)) and found.status == "True")

    def saying(self, kind: str, holds: bool | None, reason: str, message: str, now: datetime) -> Self:
        """None is for what cannot be known."""
        status, last = "Unknown" if holds is None else str(holds), self.condition(kind)
        since = last.last_transition_time if last and last.status == status else now.replace(microsecond=0)
        fields = {"status": status, "reason": reason, "message": message, "lastTransitionTime": since}
        others = [found for found in self.conditions if found.type != kind]
        conditions = [*others, Condition.model_validate({"type": kind, **fields})]
        return self.model_copy(update={"conditions": sorted(conditions, key=lambda found: found.type)})


class MachineStatus(_Status):
    phase: Phase = "Pending"
    vm_name: str | None = None  # Set once the Machine has claimed its name, address and zone.
    address: str | None = None
    zone: str | None = None
    kubelet_version: str | None = None
    joined: bool = False
    has_turn: bool = False  # From before it is drained until it works again, however many tries that takes.
    keys: dict[str, int] = {}


class PoolStatus(_Status):
    replicas: int = 0
    ready_replicas: int = 0
    updated_replicas: int = 0
    selector: str = ""


class _Owner(_Fields):
    kind: str
    name: str
    uid: str


class _Metadata(_Fields):
    name: str
    uid: str
    generation: int
    creation_timestamp: datetime
    deletion_timestamp: datetime | None = None
    finalizers: list[str] = []
    owner_references: list[_Owner] = []


class _Item(_Fields):
    kind: str
    metadata: _Metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def leaving(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def reference(self) -> Object:
        return {"apiVersion": f"{GROUP}/{VERSION}", "kind": self.kind} | self.metadata.model_dump(
            include={"name", "uid"}
        )


class Machine(_Item):
    spec: dict[str, Any]
    status: MachineStatus = MachineStatus()

    @property
    def owner(self) -> _Owner | None:
        return next((owner for owner in self.metadata.owner_references if owner.kind == "MachinePool"), None)

    @property
    def serves(self) -> bool:
        return self.status.holds("Ready") and not (self.status.has_turn or self.leaving)


class PoolSpec(_Fields):
    replicas: int
    max_unavailable: int
    not_ready_seconds: int
    max_unhealthy: int | None = None
    template: dict[str, Any]


class Pool(_Item):
    spec: PoolSpec
    status: PoolStatus = PoolStatus()


@dataclass(frozen=True)
class Sight:
    """What vCenter last said of the VMs that the controller has made."""

    trouble: str | None = None  # Why it could not be asked.
    power: Mapping[str, str] = field(default_factory=dict)  # by moid
    addresses: Mapping[str, list[str]] = field(default_factory=dict)  # that each guest reports, by Machine

    def shows(self, moid: str) -> bool | None:
        return None if self.trouble else moid in self.power


@dataclass(frozen=True)
class World:
    """Each by name."""

    machines: Mapping[str, Machine] = field(default_factory=dict)
    pools: Mapping[str, Pool] = field(default_factory=dict)
    nodes: Mapping[str, Object] = field(default_factory=dict)
    sight: Sight = Sight()

    @property
    def strays(self) -> list[str]:
        """The VMs that have no Machine, as after a restore, by the name that it had."""
        return sorted(self.sight.addresses.keys() - self.machines.keys())

    def addresses_beside(self, name: str) -> set[str | None]:
        """Those that other Machines have claimed, or that their VMs still use."""
        claimed = {machine.status.address for machine in self.machines.values() if machine.name != name}
        reported = self.sight.addresses
        return claimed | {address for other in reported.keys() - {name} for address in reported[other]}

    def members(self, pool_uid: str | None) -> list[Machine]:
        """Of a pool, or of none."""
        return [m for m in self.machines.values() if (m.owner and m.owner.uid) == pool_uid]

    def siblings(self, machine: Machine) -> list[Machine]:
        owner = machine.owner
        return [other for other in self.members(owner.uid if owner else None) if other.name != machine.name]
