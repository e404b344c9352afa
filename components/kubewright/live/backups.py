"""The snapshots on the masters, and moving them."""

from itertools import takewhile

from kubewright.live.facts import Snapshot, survey
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.live.ssh import Host

FOLDER = "/var/lib/kubewright/snapshots"
INCOMING = "/var/lib/kubewright/incoming.db"
LOCAL_ONLY = {"s3-url": ""}


async def welcome(site: Site, newcomer: Host) -> None:
    others = {host.name: host for host in site.present(masters_only=True) if host.name != newcomer.name}
    for master in takewhile(lambda master: master.name != newcomer.name, site.plan.masters):
        others[master.name] = site.host(master)  # Its turn is over, so it may have a new VM.
    await _hand_on(site, [*others.values()], newcomer)


async def bequeath(site: Site, leaver: Host) -> None:
    """The newest snapshots may be on this master alone."""
    if await site.ssh.answers(leaver):
        heir = await site.etcd.masters.choose([host for host in site.masters if host.name != leaver.name])
        await _hand_on(site, [leaver], heir)


async def _hand_on(site: Site, sources: list[Host], to: Host) -> None:
    """The newest snapshot of each reason, unless the master has it or a newer one."""
    facts, _ = await survey(site, [*sources, to], "backups")
    found = sorted((item for known in facts.values() for item in known.snapshots), key=lambda item: item.name)
    for reason in sorted({snapshot.reason for snapshot in found}):
        held = max((item.name for item in found if (item.reason, item.holder) == (reason, to)), default="")
        if newer := [item for item in found if item.reason == reason and item.name > held]:
            await _first_that_arrives(site, newer[::-1], to)


async def _first_that_arrives(site: Site, snapshots: list[Snapshot], to: Host) -> None:
    for snapshot in snapshots[:3]:
        try:
            await send(site, snapshot, to)
            await site.run_task("receive", to, name=snapshot.name)
            return
        except Failure as failure:
            cause = failure
    assert snapshot.holder
    raise Failure(
        f"{to.name} cannot get the backup {snapshot.name}: {cause}\n"
        f"If it is damaged, delete it from {FOLDER} on {snapshot.holder.name}. Then run `pulumi up` again."
    )


async def send(site: Site, snapshot: Snapshot, to: Host) -> None:
    assert snapshot.holder
    await site.ssh.write(to, INCOMING, site.ssh.read(snapshot.holder, f"{FOLDER}/{snapshot.name}"))
