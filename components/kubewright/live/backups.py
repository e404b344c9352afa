"""The snapshots on the masters, and moving them."""

from itertools import takewhile

from kubewright.live.facts import Snapshot, survey
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.live.ssh import Host

FOLDER = "/var/lib/kubewright/snapshots"
INCOMING = "/var/lib/kubewright/incoming.db"
LOCAL_ONLY = {"s3-url": ""}


async def hand_on(site: Site, newcomer: Host) -> None:
    """Gives a new master the newest snapshot of each reason, before the next master may go."""
    others = {host.name: host for host in site.present(masters_only=True) if host.name != newcomer.name}
    for master in takewhile(lambda master: master.name != newcomer.name, site.plan.masters):
        others[master.name] = site.host(master)  # Its turn is over, so it may have a new VM.
    facts, _ = await survey(site, [*others.values()], "backups")
    found = sorted((item for known in facts.values() for item in known.snapshots), key=lambda item: item.name)
    for reason in sorted({snapshot.reason for snapshot in found}):
        await _first_that_arrives(site, [item for item in found if item.reason == reason][::-1], newcomer)


async def _first_that_arrives(site: Site, snapshots: list[Snapshot], newcomer: Host) -> None:
    for snapshot in snapshots[:3]:
        try:
            await send(site, snapshot, newcomer)
            await site.run_task("receive", newcomer, name=snapshot.name)
            return
        except Failure as failure:
            cause = failure
    assert snapshot.holder
    raise Failure(
        f"{newcomer.name} cannot get the backup {snapshot.name}: {cause}\n"
        f"If it is damaged, delete it from {FOLDER} on {snapshot.holder.name}. Then run `pulumi up` again."
    )


async def send(site: Site, snapshot: Snapshot, to: Host) -> None:
    assert snapshot.holder
    await site.ssh.write(to, INCOMING, site.ssh.read(snapshot.holder, f"{FOLDER}/{snapshot.name}"))
