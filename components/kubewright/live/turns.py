"""One node's turn: what comes right before it is changed or retired, and right after."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from kubewright.job import Job
from kubewright.live import backups, lock
from kubewright.live.drain import drain
from kubewright.live.failure import Failure, Unreachable
from kubewright.live.making_room import make_room, members_that_spare
from kubewright.live.master_lock import MasterLock
from kubewright.live.settling import mark, settle
from kubewright.live.site import Site
from kubewright.plan.change import Change
from kubewright.plan.records import Machine
from kubewright.render import node as node_object

DiskCheck = Callable[[Machine], Awaitable[bool]]


class Turns:
    def __init__(self, site: Site, holds_foreign_disks: DiskCheck) -> None:
        self.master_lock = MasterLock(site.etcd, "update")
        self._site, self._plan, self._holds_foreign_disks = site, site.plan, holds_foreign_disks

    async def check(self, node: Change) -> None:
        """Refuses before anything is recorded, so that the edit can simply be taken back."""
        await members_that_spare(self._site, node.name, repairing=node.retried and not node.rebuilt)

    async def begin(self, node: Change, *, drained: bool) -> None:
        if node.rebuilt:
            return await self.retire(node.name, for_good=False)
        try:
            await self._empty(node.name, drained=drained)
        except Unreachable:
            if not (node.master and node.retried):  # Mending this master may be what brings the API back.
                raise
        if node.master:
            await make_room(self._site, self.master_lock, node.name, repairing=node.retried)
        return self._site.ssh.forget(self._site.host(node))

    async def retire(self, name: str, *, for_good: bool) -> None:
        """Takes a node out of Kubernetes and etcd, whether or not it answers."""
        site, node = self._site, self._plan.deployed.nodes[name]
        master = node.begun.pool is None
        if master:
            await members_that_spare(site, name, for_good=True)
            if node.done and (leaver := site.old_host(name)):
                await backups.bequeath(site, leaver)
        await self._empty(name, drained=True)
        if node.machine and await self._holds_foreign_disks(node.machine):
            await site.api.update("node", name, node_object.uncordon)
            raise Failure(
                f"{name} holds disks that are not its own, and deleting the VM would delete them. "
                "Detach them in vCenter, and run `pulumi up` again."
            )
        if node.machine and node.machine.foreign_disks:
            # The provider would fail to detach them, and that after the node had left the cluster.
            raise Failure(
                f"{name} is drained, but the state still lists its volumes. "
                "Run `pulumi refresh`, and then `pulumi up`."
            )
        if master:
            await make_room(site, self.master_lock, name, for_good=for_good)
        if node.installed and (host := site.old_host(name)):
            with suppress(Unreachable):
                await site.ssh.job(host, Job("stop"))
        if master:
            await site.etcd.remove(name)
        await site.api.delete("node", name)
        if host := site.old_host(name):
            site.ssh.forget(host)

    async def come_back(self, node: Change) -> None:
        """Ends a master's first turn, when its kubelet has one of its own."""
        await settle(self._site, node)
        await self._site.api.update("node", node.name, node_object.uncordon)

    async def finish(self, node: Change) -> None:
        if node.visited:
            await settle(self._site, node)
        if node.master and not (node.applied or self._plan.founding):
            await backups.welcome(self._site, self._site.host(node))
        await mark(self._site, node)

    async def _empty(self, name: str, *, drained: bool) -> None:
        await lock.take(self._site.api)
        if drained and (host := self._site.old_host(name)):
            silent = not await self._site.ssh.answers(host)
            await drain(self._site.api, name, self._plan.spec.drain_timeout_seconds, silent=silent)
