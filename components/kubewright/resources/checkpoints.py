"""The records in the stack's state, and the live work that must succeed before each is written."""

from functools import cached_property
from typing import Any

import pulumi

from kubewright.plan import inside, machine_controller
from kubewright.plan.change import Change
from kubewright.plan.order import Phase
from kubewright.plan.records import digest
from kubewright.resources.base import Action, After, Context, Part, checkpoint
from kubewright.resources.machines import Machines
lazy from kubewright.live.update import Update


class Checkpoints(Part):
    def __init__(self, context: Context, machines: Machines, parent: pulumi.Resource) -> None:
        super().__init__("Checkpoints", context, parent)
        self._machines = machines
        self._finished = False

    @cached_property
    def _live(self) -> Update:
        return Update(self._plan, self._context.trust, self._machines.holds_foreign_disks, pulumi.warn)

    def of_cluster(self, phase: Phase, after: After) -> pulumi.Stash:
        plan, cluster, name = self._plan, self._plan.cluster, self._context.name_of(phase)
        if phase is Phase.SPEC:
            return checkpoint(name, pulumi.Output.secret(plan.spec.stored()), self, after)
        running = not plan.founding
        departures = cluster.update if cluster.retiring else 0
        served = digest([cluster.kubernetes, cluster.conntrack_max_per_core, cluster.retries])
        table: dict[Phase, tuple[Any, bool, Action]] = {
            Phase.BEGIN: (
                cluster.stored(),
                plan.changes_members
                or inside.drops_csi(plan)
                or machine_controller.is_at_stake(plan)
                or machine_controller.keys_to_await(plan) is not None
                or bool(plan.left_blank or plan.drops_keys or self._machines.leftovers.cloning),
                self._begin,
            ),
            Phase.PREPARE: (cluster.update, running, lambda: self._live.prepare()),
            Phase.FOUNDED: (True, not running, lambda: self._live.found()),
            Phase.SERVING: (served, True, lambda: self._live.serve()),
            Phase.RETIRE_WORKERS: (
                departures,
                running and bool(plan.leaving_workers),
                lambda: self._live.retire_workers(),
            ),
            Phase.RETIRE_MASTERS: (
                departures,
                running and bool(plan.leaving_masters),
                lambda: self._live.retire_masters(),
            ),
            Phase.READY: (cluster.stored(), True, self._finish),
        }
        value, needed, action = table[phase]
        # Everything lies below the last checkpoint, so the engine can delete nothing while that is protected.
        protect = (phase is Phase.READY and plan.spec.protect) or None
        stash = checkpoint(
            name, value, self, after, action if needed and plan.has_work else None, protect=protect
        )
        if phase is Phase.READY and plan.leaving and not pulumi.runtime.is_dry_run():
            stash.urn.apply(self._guard_departures)
        return stash

    def of_node(self, phase: Phase, node: Change, after: After) -> pulumi.Stash:
        stops = self._plan.guards(node)
        record, turn = node.wanted.stored(), node.wanted.turn
        done: dict[str, Any] = {"record": record, "moid": self._context.moids.get(node.name)}
        # `up --refresh` plans from the state as it was before, so a new lease shows only in the VM's outputs.
        if leased := node.wanted.identity.dhcp:
            done["lease"] = self._context.addresses.get(node.name)
        table: dict[Phase, tuple[Any, bool, Action]] = {
            Phase.RECORD: (record, stops and node.master, lambda: self._live.turns.check(node)),
            Phase.TURN: (turn, stops, lambda: self._live.turns.begin(node, drained=node.drained)),
            Phase.BACK: (turn, node.kubelet_waits, lambda: self._live.turns.come_back(node)),
            Phase.DONE: (done, node.touched or leased, lambda: self._live.turns.finish(node)),
        }
        value, needed, action = table[phase]
        return checkpoint(self._context.name_of(phase, node), value, self, after, action if needed else None)

    def second_turn(self, master: Change) -> Action | None:
        """What comes before a master's kubelet, where that has a turn of its own."""
        return (lambda: self._live.turns.begin(master, drained=True)) if master.kubelet_waits else None

    async def _begin(self) -> None:
        await self._machines.leftovers.remove_machines()
        await self._live.check()

    async def _finish(self) -> None:
        await self._live.finish()
        self._finished = True

    def _guard_departures(self, _: str) -> None:
        # Under --continue-on-error, only a failing program keeps the engine from deleting unretired VMs.
        if not self._finished:
            raise pulumi.RunError(
                f"{', '.join(self._plan.leaving)} will not be deleted, as the update did not finish."
            )
