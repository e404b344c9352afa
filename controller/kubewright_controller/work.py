"""What is done to one Machine's Node and VM. Each part can be cut short, and begun again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from kubewright.live.api import is_ready
from kubewright.live.drain import drain
from kubewright.live.failure import Failure, attempts
from kubewright.live.settling import settle
from kubewright.live.site import Site
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.spec.model import Spec
from kubewright_controller.decisions import is_drained, remarks
from kubewright_controller.kube import Kube
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import Machine
from kubewright_controller.planning import owns, plan_of
from kubewright_controller.runs import Order, Runs
from kubewright_controller.settings import Settings
from kubewright_controller.vcenter import VCenter

Report = Callable[..., Awaitable[None]]
"""Takes what is being done, and fields of the status."""


@dataclass(frozen=True)
class Tools:
    settings: Settings
    kube: Kube
    vcenter: VCenter
    runs: Runs


class Work:
    def __init__(self, tools: Tools, machine: Machine, ledger: Ledger | None, report: Report) -> None:
        self.ledger, self._machine, self._name, self._report = ledger, machine, machine.name, report
        self._tools, self._kube = tools, tools.kube

    async def build(self, plan: Plan) -> None:
        """A VM that no ledger lists is never adopted: nothing says how far it came."""
        await self._drain()
        ledger = await self._keep(Ledger.new(plan.changes[self._name].wanted))
        await self._report("Cloning a VM and joining it to the cluster.", joined=False)
        await self._remove()
        await self._apply(plan, ledger)

    async def update(self, plan: Plan) -> None:
        assert self.ledger
        change = plan.changes[self._name]
        if is_drained(change):
            await self._drain()
        await self._report("Applying its settings.")
        await self._apply(plan, await self._keep(self.ledger.but(begun=change.wanted)))

    async def mark(self, plan: Plan) -> None:
        assert self.ledger
        change = plan.changes[self._name]
        await self._kube.update("node", self._name, lambda node: remarks(plan, change, node))
        if self.ledger.done != change.wanted:
            await self._keep(self.ledger.but(begun=change.wanted, done=change.wanted))

    async def delete(self) -> None:
        await self._drain()
        await self._report("Deleting its Node and its VM.")
        await self._remove()

    async def _apply(self, plan: Plan, ledger: Ledger) -> None:
        settings = self._tools.settings
        order = Order(settings=settings.folder, machine=self._machine, spec=plan.spec.stored(), ledger=ledger)
        outcome = await self._tools.runs.up(order)
        ledger = await self._keep(ledger.but(deployment=outcome.deployment))
        await self._tools.vcenter.sight(fresh=True)
        if outcome.error:
            raise Failure(outcome.error)
        # It keeps the labels and taints that were last begun, so that those are taken away.
        had = plan.changes[self._name].deployed
        deployed = replace(ledger.deployed(self._name), begun=had.begun if had else ledger.begun)
        plan = plan_of(settings, plan.spec, change := Change(self._name, ledger.begun, deployed))
        await self._report("Waiting for its Node.", address=plan.address(change))
        site = Site(plan, ledger.trust(settings.handover))
        site.api = self._kube
        try:
            await settle(site, change)
        finally:
            site.ssh.forget(site.host(change))
        await self.mark(plan)

    async def _drain(self) -> None:
        if (node := await self._kube.get("node", self._name)) and owns(self._machine, node):
            await self._report("Draining its Node.")
            spec = Spec.model_validate(self._tools.settings.handover.spec)
            then = "it is tried again"
            await drain(
                self._kube, self._name, spec.drain_timeout_seconds, silent=not is_ready(node), then=then
            )

    async def _remove(self) -> None:
        await self._delete_node()
        await self._tools.vcenter.delete(self._name)
        await self._delete_node()  # A kubelet that was just starting may have registered meanwhile.
        await self._tools.vcenter.sight(fresh=True)

    async def _delete_node(self) -> None:
        if (node := await self._kube.get("node", self._name)) and owns(self._machine, node):
            await self._kube.delete("node", self._name)

    async def _keep(self, ledger: Ledger) -> Ledger:
        """With patience, since what a run has made and the ledger lacks must be made again."""
        async for _ in attempts(60, pause=2):
            try:
                await self._kube.keep(self._machine, ledger)
            except Failure as error:
                failure = error
            else:
                self.ledger = ledger
                return ledger
        raise failure
