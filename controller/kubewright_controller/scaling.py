"""What a pool does next. Pure."""

from datetime import datetime, timedelta
from typing import NamedTuple

from kubewright.live.api import is_ready
from kubewright.plan.desired import POOL_LABEL
from kubewright.plan.words import listed
from kubewright.spec.fields import MASTER_ROLE
from kubewright_controller.objects import Machine, Pool, PoolStatus, World

_UNHEALTHY_PERCENT = 40


class Moves(NamedTuple):
    create: int
    respecify: list[Machine]
    delete: list[tuple[Machine, str]]  # each with the reason
    status: PoolStatus


def moves(pool: Pool, world: World, now: datetime, watching_since: datetime) -> Moves:
    """A changed template goes to all Machines at once. They take turns to apply it."""
    spec, members = pool.spec, world.members(pool.metadata.uid)
    staying = [machine for machine in members if not machine.leaving]
    stop = _stop(pool, staying, world)
    status = pool.status.saying("Healing", not stop, *(stop or ("On", "")), now)
    delete = [] if world.sight.trouble else _surplus(pool, members)
    if not stop and (healing := status.condition("Healing")):
        # Nodes come back from an outage one by one, and the last gets as long as the first.
        earliest = max(watching_since, healing.last_transition_time)
        limit, going = timedelta(seconds=spec.not_ready_seconds), [machine for machine, _ in delete]
        dead = ((m, _death(m, world, now, earliest, limit)) for m in staying if m not in going)
        delete += [(machine, reason) for machine, reason in dead if reason]
    return Moves(
        create=max(0, spec.replicas - len(staying)),
        respecify=[machine for machine in staying if machine.spec != spec.template],
        delete=delete,
        status=_counted(pool, members, status, now),
    )


def _is_down(machine: Machine, world: World) -> bool:
    return machine.status.joined and not is_ready(world.nodes.get(machine.name, {}))


def _stop(pool: Pool, staying: list[Machine], world: World) -> tuple[str, str] | None:
    """Why nothing may be replaced. Many failures at once have a cause that new machines would meet too."""
    if world.sight.trouble:
        return "VCenterUnreachable", f"{world.sight.trouble} Nothing is deleted until it answers."
    most = pool.spec.max_unhealthy
    most = max(1, pool.spec.replicas * _UNHEALTHY_PERCENT // 100) if most is None else most
    unborn = [m.name for m in staying if m.status.phase == "Failed" and not m.status.joined]
    if len(unhealthy := sorted([m.name for m in staying if _is_down(m, world)] + unborn)) > most:
        return "TooManyUnhealthy", (
            f"{listed(unhealthy)} are unhealthy, and maxUnhealthy is {most}, so none is replaced. "
            "Mend the cause, or delete those that are lost."
        )
    joining = {
        name for name, machine in world.machines.items() if not machine.status.joined or machine.leaving
    }
    nodes = [node for name, node in world.nodes.items() if name not in joining]
    # Masters use their own API servers, so they stay Ready through an outage that cuts off every worker.
    workers = [node for node in nodes if MASTER_ROLE not in node["metadata"].get("labels", {})]
    for kind, group in {"nodes": nodes, "workers": workers}.items():
        ready = [*map(is_ready, group)]
        if ready.count(False) > max(1, ready.count(True)):
            return "ClusterUnhealthy", f"Most of the cluster's {kind} are not Ready, so none is replaced."
    return None


def _death(machine: Machine, world: World, now: datetime, earliest: datetime, limit: timedelta) -> str | None:
    """A Ready Node is never replaced, whatever vCenter says: the account may have lost sight of its VM."""
    exists, ready = machine.status.condition("Exists"), machine.status.condition("Ready")
    if not (_is_down(machine, world) and exists and ready) or ready.status == "True":
        return None
    if machine.status.phase in ("Creating", "Updating"):
        return None
    if exists.reason == "VmGone" and machine.name not in world.sight.addresses:
        return "its VM is gone"
    if now - max(earliest, ready.last_transition_time) > limit:
        return f"its Node has not been Ready for {limit.total_seconds():.0f} seconds"
    return None


def _surplus(pool: Pool, members: list[Machine]) -> list[tuple[Machine, str]]:
    """Those that serve nothing go first and at once, and then the newest, by maxUnavailable."""
    staying = [machine for machine in members if not machine.leaving]
    staying.sort(
        key=lambda m: (m.serves, m.status.joined, -m.metadata.creation_timestamp.timestamp(), m.name)
    )
    extra = staying[: max(0, len(staying) - pool.spec.replicas)]
    busy = sum(machine.leaving or machine.status.has_turn for machine in members)
    serving = [machine for machine in extra if machine.serves][: max(0, pool.spec.max_unavailable - busy)]
    return [(m, "the pool has too many") for m in extra if not m.serves or m in serving]


def _counted(pool: Pool, members: list[Machine], status: PoolStatus, now: datetime) -> PoolStatus:
    staying = [machine for machine in members if not machine.leaving]
    ready = sum(machine.status.joined and machine.status.holds("Ready") for machine in staying)
    updated = sum(
        machine.spec == pool.spec.template
        and machine.status.observed_generation == machine.metadata.generation
        and machine.status.holds("UpToDate")
        for machine in staying
    )
    if len(members) == ready == updated == pool.spec.replicas:
        status = status.saying("Ready", True, "Ready", "", now)
    elif failed := sorted(machine.name for machine in members if machine.status.phase == "Failed"):
        status = status.saying("Ready", False, "MachinesFailed", f"See {listed(failed)}.", now)
    else:
        status = status.saying("Ready", False, "Progressing", "", now)
    counts = {"replicas": len(staying), "ready_replicas": ready, "updated_replicas": updated}
    seen = {"observed_generation": pool.metadata.generation, "selector": f"{POOL_LABEL}={pool.name}"}
    return status.model_copy(update=counts | seen)
