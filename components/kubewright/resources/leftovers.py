"""When to look for what a killed update made in vCenter and never wrote to the state."""

import asyncio
from collections.abc import Callable

import pulumi

from kubewright.live.failure import Failure
from kubewright.plan.order import Phase, Task
from kubewright.resources.base import Action, Context
from kubewright.resources.login import login_of
from kubewright.resources.teardown import stored_estate
from kubewright.state import resource_name
lazy from kubewright.live import clones
lazy from kubewright.live.clones import Suspect
lazy from kubewright.live.leftovers import remove_folder, remove_rule
lazy from kubewright.live.site import Site


class Leftovers:
    """Imports its live work lazily, since an update with nothing to do needs no vCenter library."""

    def __init__(
        self,
        context: Context,
        parent: pulumi.Resource,
        datacenter_id: str,
        vm_name: Callable[[str], str],
    ) -> None:
        self._context, self._parent, self._vm_name = context, parent, vm_name
        self._datacenter_id = datacenter_id
        # By id, since this update may be moving them. No VM is cloned before the step knows its folder.
        self._folder_ids = stored_estate(context).get("folder_ids", [])
        self.cloning = [
            name
            for name, node in context.plan.deployed.nodes.items()
            if not node.machine or node.machine.birth.identity != node.begun.identity
        ]

    async def remove_machines(self) -> None:
        """Must come before `begin` is written, which holds the number of the update that made them."""
        if not self.cloning:
            return
        plan, trust, login = self._context.plan, self._context.trust, await login_of(self._parent)
        deployed = plan.deployed
        update = deployed.begun.update if deployed.begun and deployed.begun != deployed.ready else None
        sweep = clones.Sweep(login, self._folder_ids, update, Site(plan, trust).ssh, trust)
        for name in await sweep.remove([self._suspect(name) for name in self.cloning]):
            pulumi.info(f"Deleted the VM {name}, which an interrupted update had begun.", self._parent)

    def before_folder(self, name: str, path: str) -> pulumi.ResourceHookBinding | None:
        async def remove() -> None:
            await asyncio.to_thread(remove_folder, await login_of(self._parent), self._datacenter_id, path)

        return self._before_create(name, remove)

    def before_rule(self, name: str, cluster_id: str, rule: str) -> pulumi.ResourceHookBinding | None:
        async def remove() -> None:
            await asyncio.to_thread(
                remove_rule, await login_of(self._parent), cluster_id, rule, self._folder_ids
            )

        return self._before_create(name, remove)

    def _before_create(self, name: str, remove: Action) -> pulumi.ResourceHookBinding | None:
        if self._context.state.outputs(name) and not self._context.plan.has_work:
            return None

        async def run(_: pulumi.ResourceHookArgs) -> None:
            try:
                await remove()
            except Failure as error:  # Most likely nothing is in the way. If it is, the create says so.
                pulumi.warn(f"Cannot clear the way for {name}: {error}", self._parent)

        return pulumi.ResourceHookBinding(before_create=[pulumi.ResourceHook(name, run)])

    def _suspect(self, name: str) -> Suspect:
        context, node = self._context, self._context.plan.deployed.nodes[name]
        install, done = (
            context.state.outputs(resource_name(context.name, Task(phase, name)))
            for phase in (Phase.INSTALL, Phase.DONE)
        )
        return Suspect(
            node=name,
            vm_name=self._vm_name(name),
            identity=node.begun.identity,
            listed=node.machine.moid if node.machine else None,
            installed=[*install.get("triggers", [])[:1], done.get("input", {}).get("moid")],
        )
