"""What comes right before a master stops: the lock, the live check, and handing over."""

from contextlib import suppress

from kubewright.job import Job
from kubewright.live.failure import Failure, Unreachable
from kubewright.live.master_lock import MasterLock
from kubewright.live.site import Site
from kubewright.plan import quorum


async def make_room(
    site: Site, lock: MasterLock, name: str, *, repairing: bool = False, for_good: bool = False
) -> None:
    """A repair goes on without a quorum: it may be what brings that back."""
    async with site.etcd.quorum_needed():
        with suppress(*[Unreachable] * repairing):
            await lock.take()
    await _step_down(site, name, await members_that_spare(site, name, repairing=repairing, for_good=for_good))


async def members_that_spare(
    site: Site, name: str, *, repairing: bool = False, for_good: bool = False
) -> list[quorum.Member]:
    """etcd's members, if they can spare this one."""
    members = await site.etcd.members_with_quorum(repairing=repairing)
    absent = site.plan.absent({member.name for member in members})
    if reason := quorum.objection(members, name, absent=absent, for_good=for_good):
        raise Failure(reason)
    return members


async def _step_down(site: Site, name: str, members: list[quorum.Member]) -> None:
    host = site.old_host(name)
    healthy = {member.name: member.id for member in members if member.healthy and not member.learner}
    if not host or name not in healthy or len(healthy) == 1:
        return
    others = [other for other in site.masters if other.name != name and other.name in healthy]
    try:
        heir = await site.api.masters.choose(among=others)
    except Unreachable:
        if await site.api.masters.is_fit(host):
            raise Failure(f"{name} has the only API server that is ready. Mend the others first.") from None
        heir = others[0]
    floating = site.plan.spec.api_host if site.plan.cluster.floating else ""
    await site.ssh.job(host, Job("step-down", {"successor": healthy[heir.name], "virtual-ip": floating}))
