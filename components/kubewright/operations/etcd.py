"""etcd's size and alarms, and getting its space back."""

from typing import NamedTuple

from kubewright.live.facts import Facts, survey
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.operations.stack import Report
from kubewright.render.etcd import CTL


class Member(NamedTuple):
    name: str
    healthy: bool
    leader: bool
    alarms: list[str]
    version: str | None = None
    revision: int | None = None
    size: int | None = None
    in_use: int | None = None
    quota: int | None = None


def member(name: str, facts: Facts | None) -> Member:
    if not facts or not (status := facts.etcd):
        return Member(name, False, False, [])
    sizes = [status.get(key) for key in ("dbSize", "dbSizeInUse", "dbSizeQuota")]
    healthy = bool(facts["quorum"]) and not facts.alarms
    return Member(
        name, healthy, facts.leads, facts.alarms, status["version"], status["header"]["revision"], *sizes
    )


async def members(site: Site) -> list[Member]:
    facts, _ = await survey(site, site.present(masters_only=True), "etcd_member", "etcd_quorum")
    nodes = sorted(site.plan.deployed.nodes.items())
    return [member(name, facts.get(name)) for name, node in nodes if node.begun.pool is None]


async def defragment(site: Site, report: Report) -> None:
    """One member at a time, the leader last. Under the space alarm, it also compacts, and then disarms it."""
    before = await members(site)
    if down := [item.name for item in before if not (item.healthy or item.alarms == ["NOSPACE"])]:
        raise Failure(
            f"etcd is not healthy on {', '.join(down)}, and can spare no other member. Mend that first."
        )
    hosts = {host.name: host for host in site.present(masters_only=True)}
    if full := any(item.alarms for item in before):
        revision = min(item.revision or 0 for item in before)
        report(f"Compacting the history up to revision {revision}")
        argv = [CTL, "--command-timeout", "10m", "compact", "--physical", str(revision)]
        done = await site.etcd.masters.run(argv, seconds=660)
        if not done.ok and "has been compacted" not in done.stderr:
            raise Failure(f"etcd cannot compact: {done.complaint}")
    for item in sorted(before, key=lambda item: item.leader):
        report(f"Defragmenting {item.name}")
        await site.run_task("defrag", hosts[item.name], forced=True)
    if not full:
        return
    await site.etcd.masters.output([CTL, "alarm", "disarm"])
    # The first write raises the alarm again if the data itself is too large.
    if not (await site.etcd.masters.run([CTL, "put", "/kubewright/cluster", site.trust.cluster_id])).ok:
        raise Failure(
            "etcd is still full: its data is larger than its quota. Delete what has filled it, "
            "with kubectl or with `kubewright-etcdctl del --prefix` on a master, and run this again."
        )
    report("The space alarm is cleared")
