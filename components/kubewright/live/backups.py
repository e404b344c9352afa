"""The snapshots on the masters, and moving them."""

from contextlib import suppress
from itertools import takewhile

from kubewright.live.facts import Snapshot, survey
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.live.ssh import Host

FOLDER = "/var/lib/kubewright/snapshots"
INCOMING = "/var/lib/kubewright/incoming.db"
LOCAL_ONLY = {"s3-url": ""}


async def hand_on(site: Site, newcomer: Host) -> None:
    """Gives a new master the newest snapshot. One that is damaged or out of reach is passed over."""
    others = {host.name: host for host in site.present(masters_only=True) if host.name != newcomer.name}
    for master in takewhile(lambda master: master.name != newcomer.name, site.plan.masters):
        others[master.name] = site.host(master)  # Its turn is over, so it may have a new VM.
    facts, _ = await survey(site, [*others.values()], "backups")
    snapshots = [snapshot for found in facts.values() for snapshot in found.snapshots]
    for snapshot in sorted(snapshots, key=lambda snapshot: snapshot.name, reverse=True)[:3]:
        with suppress(Failure):
            await send(site, snapshot, newcomer)
            await site.run_task("receive", newcomer, name=snapshot.name)
            return


async def send(site: Site, snapshot: Snapshot, to: Host) -> None:
    assert snapshot.holder
    await site.ssh.write(to, INCOMING, site.ssh.read(snapshot.holder, f"{FOLDER}/{snapshot.name}"))
