"""The order of an update. Each task becomes a resource, and each edge a `depends_on`.

Founding and running declare the same tasks, so that moving from one to the other shows no difference.
"""

from enum import StrEnum, auto
from itertools import groupby
from typing import NamedTuple

from kubewright.plan.change import Change
from kubewright.plan.model import Plan


class Phase(StrEnum):
    BEGIN = auto()  # The cluster's record is written.
    SPEC = auto()  # So is the spec, for the `kubewright` command.
    PREPARE = auto()  # Snapshot, downloads, dead members out. A recovery stops here until etcd is restored.
    FOUNDED = auto()  # Every etcd member is healthy.
    SERVING = auto()  # Every API server is at the new version.
    ADDONS = auto()
    RETIRE_MASTERS = auto()
    RETIRE_WORKERS = auto()
    READY = auto()

    RECORD = auto()  # The node's record is written.
    TURN = auto()  # Check, drain, step down.
    MACHINE = auto()
    INSTALL = auto()
    ETCD = auto()
    CONTROL_PLANE = auto()
    BACK = auto()  # A master whose kubelet must wait is healthy again.
    KUBELET = auto()
    DONE = auto()  # Healthy, labelled, uncordoned.
    UPKEEP = auto()  # A master's timers.


class Task(NamedTuple):
    phase: Phase
    node: str | None = None


class Order(dict[Task, list[Task]]):
    """Each task with those that it waits for, which come earlier."""

    def chain(self, after: list[Task], node: Change | None, *phases: Phase) -> list[Task]:
        for phase in phases:
            task = Task(phase, node.name if node else None)
            self[task], after = after, [task]
        return after


_BUILD = (Phase.RECORD, Phase.TURN, Phase.MACHINE, Phase.INSTALL)
_SERVE = (Phase.CONTROL_PLANE, Phase.BACK)
_JOIN = (Phase.KUBELET, Phase.DONE)


def order(plan: Plan) -> Order:
    return _founding(plan) if plan.founding else _running(plan)


def _founding(plan: Plan) -> Order:
    tasks = Order()
    start = row = tasks.chain([], None, Phase.BEGIN, Phase.SPEC, Phase.PREPARE)
    built = {name: tasks.chain(start, node, *_BUILD) for name, node in plan.changes.items()}
    for master in plan.masters:
        row = tasks.chain(row + built[master.name], master, Phase.ETCD)
    row = tasks.chain(row, None, Phase.FOUNDED)
    for master in plan.masters:
        row = tasks.chain(row, master, *_SERVE, Phase.KUBELET)
    serving = tasks.chain(row, None, Phase.SERVING)
    ends = tasks.chain(serving, None, Phase.ADDONS) + _upkeep(tasks, serving, plan)
    for master in plan.masters:
        ends = ends + tasks.chain(serving, master, Phase.DONE)
    for worker in plan.workers:
        ends = ends + tasks.chain(serving + built[worker.name], worker, *_JOIN)
    tasks.chain(ends, None, Phase.RETIRE_WORKERS, Phase.RETIRE_MASTERS, Phase.READY)
    return tasks


def _running(plan: Plan) -> Order:
    tasks = Order()
    begun = tasks.chain([], None, Phase.BEGIN, Phase.SPEC)
    blank = [
        task
        for master in filter(plan.awaits_data, plan.masters)
        for task in tasks.chain(begun, master, *_BUILD)
    ]
    start = tasks.chain(begun + blank, None, Phase.PREPARE, Phase.FOUNDED)
    row = _masters_in_turn(tasks, start, plan.masters)
    # No new kubelet may meet an old API server, so in an upgrade the leaving masters go before the workers.
    late = [] if plan.upgrade else [Phase.RETIRE_MASTERS]
    row = tasks.chain(row, None, *([Phase.RETIRE_MASTERS] if plan.upgrade else []), Phase.SERVING)
    joined: list[Task] = []
    for worker in filter(_serves_nothing, plan.workers):
        # Live checks need the API, which the masters' turns may have to mend first.
        built = tasks.chain(row if plan.guards(worker) else start, worker, *_BUILD)
        joined += tasks.chain(row + built, worker, *_JOIN)
    # New workers take the pods of drained ones. If no other changes, the engine walks the pools meanwhile.
    if any(worker.touched and not _serves_nothing(worker) for worker in plan.workers):
        row, joined = row + joined, []
    for lanes in pool_lanes(plan).values():
        row = [end for lane in lanes for end in _in_turn(tasks, row, lane)]
    row = tasks.chain(row + joined, None, Phase.ADDONS, Phase.RETIRE_WORKERS, *late)
    # Last, so that trouble with S3 holds up no other work.
    tasks.chain(_upkeep(tasks, row, plan), None, Phase.READY)
    return tasks


def _upkeep(tasks: Order, row: list[Task], plan: Plan) -> list[Task]:
    """It stops nothing. With S3 it goes in turn, as the first may have to set up the shared repository."""
    ends: list[Task] = []
    for master in plan.masters:
        ends += tasks.chain(ends[-1:] if ends and plan.spec.backup.s3.url else row, master, Phase.UPKEEP)
    return ends


def _masters_in_turn(tasks: Order, row: list[Task], masters: list[Change]) -> list[Task]:
    """So that a retry knows where to resume, the last master to be recorded is the first to be done."""
    cloning = row
    for master in masters:
        if Task(Phase.INSTALL, master.name) not in tasks:
            built = tasks.chain(cloning if master.new else row, master, *_BUILD)
            row = row + built if master.new else built
        row = tasks.chain(row, master, Phase.ETCD, *_SERVE)
        if not master.kubelet_waits:
            row = tasks.chain(row, master, *_JOIN)
        if not master.new:
            cloning = row
    for master in reversed(masters):
        if master.kubelet_waits:
            row = tasks.chain(row, master, *_JOIN)
    return row


def _in_turn(tasks: Order, row: list[Task], workers: list[Change]) -> list[Task]:
    for worker in workers:
        row = tasks.chain(row, worker, *_BUILD, *_JOIN)
    return row


def _serves_nothing(worker: Change) -> bool:
    """It takes nothing away from its pool, so it waits for no lane."""
    return worker.deployed is None or worker.deployed.done is None


def pool_lanes(plan: Plan) -> dict[str, list[list[Change]]]:
    """Each pool's workers, dealt into `maxUnavailable` lanes: the unfinished first, the unchanged last."""
    lanes = {}
    serving = (worker for worker in plan.workers if not _serves_nothing(worker))
    for pool, members in groupby(serving, key=lambda worker: str(worker.wanted.pool)):
        workers = sorted(members, key=lambda w: (not w.unfinished, not w.retried, not w.disruptive))
        count = min(plan.spec.worker_pools[pool].max_unavailable, len(workers))
        lanes[pool] = [workers[lane::count] for lane in range(count)]
    return lanes
