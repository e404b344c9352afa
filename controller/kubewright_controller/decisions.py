"""What a Machine needs next, and whether it is its turn. Pure."""

from datetime import datetime
from enum import Enum, auto

from pydantic.alias_generators import to_pascal, to_snake

from kubewright.live.api import is_ready, ready_condition
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.words import listed
from kubewright.render.addons.objects import Object
from kubewright.render.node import marks
from kubewright_controller.objects import Machine, MachineStatus, World
from kubewright_controller.planning import kubelet_of


class Need(Enum):
    NOTHING = auto()
    MARK = auto()  # Only the Node object changes.
    UPDATE = auto()
    BUILD = auto()  # Whatever has its names goes first.
    REPLACEMENT = auto()  # Its VM is gone. That is for its pool to judge, or for its owner.
    VCENTER = auto()  # It must wait until vCenter tells.


def need(plan: Plan, world: World, moid: str | None) -> Need:
    """`moid` is of the VM that the ledger lists."""
    (change,) = plan.changes.values()
    node, sight = world.nodes.get(change.name), world.sight
    gone = bool(moid) and sight.shows(str(moid)) is False
    if sight.trouble or (gone and is_ready(node or {})):
        work = change.visited or gone
        return Need.VCENTER if work else _of_the_node(plan, change, node)
    if change.new or (gone and not change.applied):
        return Need.BUILD
    if gone:
        return Need.REPLACEMENT
    return Need.UPDATE if change.visited else _of_the_node(plan, change, node)


def _of_the_node(plan: Plan, change: Change, node: Object | None) -> Need:
    return Need.MARK if node and (change.touched or remarks(plan, change, node)) else Need.NOTHING


def remarks(plan: Plan, change: Change, node: Object) -> Object | None:
    """The patch that gives the Node its marks, unless it has them."""
    patch = marks(plan, change, node)
    for part in ("labels", "annotations"):
        present = node["metadata"].get(part, {})
        if any(present.get(key) != value for key, value in patch["metadata"][part].items()):
            return patch
    had, wanted = (
        {(taint["key"], taint.get("value"), taint["effect"]) for taint in spec.get("taints", [])}
        for spec in (node["spec"], patch["spec"])
    )
    return patch if had != wanted else None


def is_drained(change: Change) -> bool:
    """A volume stands in the way of any change to the VM's disks, so all such changes move the pods too."""
    moved = change.applied is not None and change.applied.location != change.wanted.location
    return change.new or change.drained or change.resized or moved


def obstacle(machine: Machine, world: World, *, disruptive: bool) -> str | None:
    """Why a Machine may not have its turn yet. Those of no pool go one at a time."""
    if machine.status.has_turn or not machine.status.joined:
        return None  # It takes nothing away.
    # One that is not Ready queues too: in an outage none is, and all would lose their VMs at once.
    siblings, pool = world.siblings(machine), world.pools.get(machine.owner.name) if machine.owner else None
    busy = sorted(other.name for other in siblings if other.status.has_turn)
    if len(busy) >= (pool.spec.max_unavailable if pool else 1):
        return f"It waits for {listed(busy)}."
    if not (pool and disruptive and is_ready(world.nodes.get(machine.name, {}))):
        return None
    if sum(other.serves for other in siblings) < (least := pool.spec.replicas - pool.spec.max_unavailable):
        return f"It waits until {least} other Machines of its pool are Ready."
    return None


def observed(machine: Machine, world: World, moid: str | None, now: datetime) -> MachineStatus:
    """The status with what vCenter and the Node say. Unreachable never means absent."""
    status, sight = machine.status, world.sight
    if sight.trouble:
        status = status.saying("Exists", None, "VCenterUnreachable", sight.trouble, now)
    elif moid and sight.shows(moid):
        status = status.saying("Exists", True, to_pascal(to_snake(sight.power[moid])), "", now)
    elif not moid and machine.name in sight.addresses:
        status = status.saying("Exists", True, "Cloned", "", now)
    else:
        status = status.saying("Exists", False, "VmGone" if moid else "NotCreated", "", now)
    node = world.nodes.get(machine.name) if status.vm_name else None
    if not node:
        status = status.saying("Ready", False, "NoNode", "", now)
    else:
        ready = is_ready(node)
        message = "" if ready else ready_condition(node).get("message", "")
        status = status.saying("Ready", ready, "NodeReady" if ready else "NodeNotReady", message, now)
    return status.model_copy(update={"kubelet_version": kubelet_of(node)})
