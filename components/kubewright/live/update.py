"""The parts of an update that belong to the whole cluster."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from kubewright.live import claims, keys, lock, machines, settling
from kubewright.live.backups import LOCAL_ONLY
from kubewright.live.failure import Failure, Unreachable
from kubewright.live.readiness import system_workloads, wait_until_ready
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.live.turns import DiskCheck, Turns
from kubewright.plan import inside, quorum
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.render import control_plane, keepalived, software
from kubewright.rotation import PHASES, Kind
from kubewright.trust import Trust


class Update:
    def __init__(
        self, plan: Plan, trust: Trust, holds_foreign_disks: DiskCheck, warn: Callable[[str], None]
    ) -> None:
        self._plan, self._warn = plan, warn
        self._site = Site(plan, trust)
        self.turns = Turns(self._site, holds_foreign_disks)

    async def check(self) -> None:
        """Stops an update before anything is recorded, so that it can simply be taken back."""
        plan = self._plan
        await asyncio.gather(*map(self._look_in_on, plan.left_blank))
        if plan.changes_members and (reason := quorum.first_objection(plan, await self._members())):
            raise Failure(reason)
        if inside.drops_csi(plan):
            await claims.require_none(self._site.api)
        if problems := await machines.problems(plan, self._site.api):
            raise Failure("\n".join(map(str, problems)))
        await machines.await_keys(plan, self._site.api)
        await keys.stop_needing_old(self._site, plan.drops_keys)

    async def prepare(self) -> None:
        plan = self._plan
        if plan.recovering:
            await self._await_restore()
        staged = [node for node in plan.changes.values() if _needs_downloads(node)]
        await asyncio.gather(*map(self._stage, staged))
        if plan.begins_upgrade:
            await self._snapshot()
        if doomed := plan.leaving_masters + plan.rebuilt_masters:
            await self._remove_dead_members(doomed)
        if plan.masters_change:
            running = [
                name for name, node in plan.deployed.nodes.items() if node.begun.etcd and node.installed
            ]
            await self._announce(filter(None, map(self._site.old_host, running)), plan.master_addresses)

    async def found(self) -> None:
        site = self._site
        try:
            missing = await site.etcd.wait_for_founders([master.name for master in self._plan.masters])
        except Unreachable:
            missing = [master.name for master in self._plan.masters]
        if missing:
            host = next(host for host in site.masters if host.name == missing[0])
            journal = await site.ssh.run(host, ["journalctl", "-u", "etcd", "-n", "10", "-o", "cat"])
            raise Failure(
                f"{journal.stdout}etcd is not healthy on {', '.join(missing)}. "
                "Are TCP ports 2379 and 2380 open between the masters?"
            )

    async def serve(self) -> None:
        site = self._site
        if self._plan.founding:  # The others are awaited while the workers join and the add-ons start.
            await settling.healthy(site, self._plan.masters[0])
        await site.ssh.job(
            await site.api.masters.choose(site.staying_masters),
            control_plane.cluster_job(self._plan, site.trust),
        )
        if self._plan.upgrade:
            # A kube-proxy that restarts during a drain would miss that pods have moved.
            await wait_until_ready(
                site.api, [], ["kube-proxy"], network="flannel" in self._plan.cluster.addons
            )

    async def retire_workers(self) -> None:
        """Each pool within its own `maxUnavailable`. One that has left the config goes one node at a time."""
        plan = self._plan
        for pool in sorted({str(plan.leaving[name].begun.pool) for name in plan.leaving_workers}):
            waiting = iter([name for name in plan.leaving_workers if plan.leaving[name].begun.pool == pool])
            lanes = plan.spec.worker_pools[pool].max_unavailable if pool in plan.spec.worker_pools else 1
            await asyncio.gather(*(self._retire(waiting) for _ in range(min(lanes, len(plan.leaving)))))

    async def retire_masters(self) -> None:
        await self._retire(self._plan.leaving_masters)
        staying = self._site.staying_masters
        await self._announce(staying, [host.address for host in staying])

    async def finish(self) -> None:
        plan, site = self._plan, self._site
        addons, visited = plan.cluster.addons, [node for node in plan.changes.values() if node.visited]
        if plan.rotates.get(Kind.CA) == len(PHASES):
            await keys.forget_old_authorities(site)
        await wait_until_ready(
            site.api, [node.name for node in visited], system_workloads(addons), network="flannel" in addons
        )
        if {"flannel", "kubeDns"} <= {*addons}:
            hosts = [site.host(node) for node in visited] or [await site.api.masters.choose()]
            await asyncio.gather(*(settling.resolve_names(site, host) for host in hosts))
        await lock.release(site.api)
        await self.turns.master_lock.release()

    async def _await_restore(self) -> None:
        try:
            await self._site.etcd.members()
        except Unreachable:
            raise Failure(
                "The masters' VMs are ready, and etcd has no quorum. Nothing was started on the new ones. "
                "Find a snapshot with `kubewright backup list`, run `kubewright restore SNAPSHOT`, "
                "and then `pulumi up` again."
            ) from None

    async def _retire(self, names: Iterable[str]) -> None:
        for name in names:
            await self.turns.retire(name, for_good=True)

    async def _stage(self, node: Change) -> None:
        try:
            await self._site.ssh.job(self._site.host(node), software.stage_job(self._plan, node))
        except Unreachable as error:
            self._warn(f"{error}. The update will stop at this node unless it is back by then.")

    async def _look_in_on(self, name: str) -> None:
        """It may be booting still, or may never answer."""
        host = self._site.reachable_host(name)
        assert host
        try:
            await self._site.ssh.run(host, ["true"])
        except Unreachable as error:
            self._warn(
                f"{error}. It was never set up, and this update waits ten minutes for it. "
                "Look at its console. If its first boot failed, raise its generation to rebuild it."
            )

    async def _snapshot(self) -> None:
        site = self._site
        kept = [site.host(master) for master in self._plan.masters if master.applied]
        async with site.etcd.quorum_needed():
            host = await site.etcd.masters.choose(kept or None)
        await site.run_task("backup", host, reason="before-upgrade", **LOCAL_ONLY)

    async def _members(self) -> list[quorum.Member]:
        repairing = any(master.retried and not master.rebuilt for master in self._plan.masters)
        return await self._site.etcd.members_with_quorum(repairing=repairing)

    async def _remove_dead_members(self, doomed: list[str]) -> None:
        """etcd takes no new member while it has a dead one."""
        for member in await self._members():
            if member.name in doomed and not member.healthy:
                await self._site.etcd.remove(member.name)

    async def _announce(self, hosts: Iterable[Host], masters: list[str]) -> None:
        """Gives keepalived on each of these that answers the list of its peers."""
        plan, site = self._plan, self._site

        async def tell(host: Host) -> None:
            with suppress(Unreachable):
                await site.ssh.job(host, keepalived.peers_job(plan.spec.api_host, host.address, masters))

        if plan.cluster.floating:
            await asyncio.gather(*map(tell, hosts))


def _needs_downloads(node: Change) -> bool:
    return node.applied is not None and software.releases(node.applied.host) != software.releases(
        node.wanted.host
    )
