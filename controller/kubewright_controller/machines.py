"""Looks after one Machine: says how it is, and has done what it needs."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

from kubewright.live.api import is_ready
from kubewright.live.failure import Failure
from kubewright.plan.model import Plan
from kubewright.problems import Refused
from kubewright_controller import decisions, planning
from kubewright_controller.decisions import Need
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import FINALIZER, Machine, MachineStatus, Phase, World
from kubewright_controller.work import Tools, Work

_FIRST_PAUSE, _LONGEST_PAUSE = 10, 300
_LONGEST_MESSAGE = 2000
_UNSEEN = "vCenter does not show its VM, though its Node is Ready. Has the VM left the cluster's folder?"
_GONE = "Its VM is gone. A pool replaces it. Otherwise change spec.generation, or delete it."
_WARNINGS = ("Failed", "Refused", "VmGone")


class Keeper:
    """The only writer of the Machine's status and ledger. `claims` is shared by all keepers."""

    def __init__(self, tools: Tools, machine: Machine, claims: asyncio.Lock) -> None:
        self._tools, self._claims, self._machine = tools, claims, machine
        self._busy, self._writing = asyncio.Lock(), asyncio.Lock()
        self._doing: Work | None = None
        self._ledger: Ledger | None = None
        self._loaded = False
        self._failures, self._retry_at = 0, 0.0

    async def tend(self, seen: World) -> None:
        """One round. `seen` may be stale, so it only tells whether to look."""
        async with self._busy:
            if (
                not (machine := seen.machines.get(self._machine.name))
                or FINALIZER not in machine.metadata.finalizers
            ):
                return
            await self._load(machine)
            if not await self._judge(seen, claiming=False):
                return
            sight = await self._tools.vcenter.sight(fresh=True)
            async with self._claims:
                world = await self._tools.kube.world(sight)
                if not (machine := world.machines.get(machine.name)) or machine.leaving:
                    return
                await self._load(machine)
                due = await self._judge(world, claiming=True)
            if due:
                await self._do(*due)

    async def glance(self, seen: World) -> None:
        """Keeps the conditions true through work that takes minutes."""
        async with self._writing:
            if self._doing:
                self._ledger = self._doing.ledger
                await self._publish(decisions.observed(self._machine, seen, self._moid, datetime.now(UTC)))

    async def delete(self, machine: Machine) -> None:
        """Raises Failure. Not even a drain begins unless vCenter can delete the VM."""
        async with self._busy:
            await self._load(machine)
            if not self._machine.status.vm_name:
                return
            try:
                sight = await self._tools.vcenter.sight(fresh=True)
                if sight.trouble:
                    raise Failure(sight.trouble)
                node = await self._tools.kube.get("node", machine.name)
                if self._moid and not sight.shows(self._moid) and is_ready(node or {}):
                    raise Failure(_UNSEEN)
                await self._work("Deleting").delete()
            except Failure as failure:
                await self._say("Deleting", "Failed", str(failure))
                raise

    @property
    def _moid(self) -> str | None:
        vm = self._ledger.deployed(self._machine.name).machine if self._ledger else None
        return vm.moid if vm else None

    async def _load(self, machine: Machine) -> None:
        if not self._loaded:
            self._ledger, self._loaded = await self._tools.kube.ledger(machine), True
        if machine.metadata.generation > self._machine.metadata.generation:
            self._failures, self._retry_at = 0, 0.0
        self._machine = machine.model_copy(update={"status": self._machine.status})

    async def _judge(self, world: World, *, claiming: bool) -> tuple[Need, Plan] | None:
        """Returns what can be done now. Otherwise the status says why nothing is."""
        machine, settings = self._machine, self._tools.settings
        status = decisions.observed(machine, world, self._moid, datetime.now(UTC))
        try:
            claim = planning.claim(settings, machine, world)
            plan = planning.planned(settings, machine, claim, self._ledger, world.nodes.get(machine.name))
        except Refused as refusal:
            await self._rest(status, "Refused", " ".join(map(str, refusal.problems)))
            return None
        need, change = decisions.need(plan, world, self._moid), plan.changes[machine.name]
        if need is Need.NOTHING:
            served = {"joined": True, "keys": plan.cluster.keys, "address": plan.address(change)}
            await self._rest(status.model_copy(update=served | {"has_turn": False}), "UpToDate", "")
        elif need is Need.VCENTER:
            await self._rest(status, "Waiting", world.sight.trouble or _UNSEEN)
        elif need is Need.REPLACEMENT:
            await self._rest(status.model_copy(update={"has_turn": False}), "VmGone", _GONE)
        elif time.monotonic() < self._retry_at:
            await self._publish(status)
        elif need is Need.MARK:
            return need, plan
        elif reason := decisions.obstacle(machine, world, disruptive=decisions.is_drained(change)):
            await self._rest(status, "Waiting", reason)
        else:
            claimed = {
                "vm_name": settings.vm_name(machine.name),
                "zone": claim.zone,
                "address": claim.address or (None if need is Need.BUILD else status.address),
                "has_turn": status.has_turn or status.joined,
            }
            if claiming:
                await self._publish(status.model_copy(update=claimed))
            return need, plan
        return None

    async def _rest(self, status: MachineStatus, reason: str, message: str) -> None:
        phase: Phase = "Failed" if reason == "Refused" else "Pending"
        if status.joined:
            phase = "Ready" if status.holds("Ready") else "NotReady"
        await self._say(phase, reason, message, status)

    async def _do(self, need: Need, plan: Plan) -> None:
        updating = need is not Need.BUILD and self._machine.status.joined
        work = self._doing = self._work("Updating" if updating else "Creating")
        try:
            await {Need.BUILD: work.build, Need.UPDATE: work.update, Need.MARK: work.mark}[need](plan)
        except Failure as failure:
            self._retry_at = time.monotonic() + min(_FIRST_PAUSE * 2**self._failures, _LONGEST_PAUSE)
            self._failures += 1
            await self._say("Failed", "Failed", str(failure))
        else:
            self._failures = 0
        finally:
            async with self._writing:
                self._doing, self._ledger = None, work.ledger

    def _work(self, phase: Phase) -> Work:
        async def report(message: str, **fields: Any) -> None:
            await self._say(phase, phase, message, **fields)

        return Work(self._tools, self._machine, self._ledger, report)

    async def _say(
        self, phase: Phase, reason: str, message: str, status: MachineStatus | None = None, **fields: Any
    ) -> None:
        message, now = message[-_LONGEST_MESSAGE:], datetime.now(UTC)
        async with self._writing:
            machine = self._machine
            status = (status or machine.status).saying("UpToDate", reason == "UpToDate", reason, message, now)
            fields |= {"phase": phase, "observed_generation": machine.metadata.generation}
            await self._publish(status.model_copy(update=fields))
        last = machine.status.condition("UpToDate")
        if not last or (last.reason, last.message) != (reason, message):
            await self._tools.kube.event(
                machine, reason, message or "It is as its spec says.", warning=reason in _WARNINGS
            )

    async def _publish(self, status: MachineStatus) -> None:
        await self._tools.kube.publish(self._machine, status)
        self._machine = self._machine.model_copy(update={"status": status})
