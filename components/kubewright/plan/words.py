"""A plan in plain words, for the preview."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from kubewright import rotation
from kubewright.plan import inside
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.problems import Problem

_MOST_NAMES = 8


def summary(plan: Plan) -> str:
    if not plan.has_work:
        return "nothing to change"
    if plan.founding:
        return "; ".join([*_founding(plan), *_departures(plan)])
    parts = [
        *_recovery(plan),
        *_cluster(plan),
        *_keys(plan),
        *_masters(plan),
        *_pools(plan),
        *_addons(plan),
        *_departures(plan),
    ]
    return "; ".join(parts) or "check that the cluster is ready"


def cautions(plan: Plan, *, rotating: bool = False) -> Iterator[Problem]:
    begun = plan.deployed.begun
    if "s3" not in plan.cluster.backup and (not begun or "s3" in begun.backup):
        yield Problem(
            "backup.s3", "is not set, so backups do not leave the cluster, and are lost with the masters."
        )
    if not rotating and (kinds := rotation.under_way(plan.cluster.keys)):
        yield Problem(
            "keys", f"the rotation of {listed(kinds)} is under way. Finish it: `kubewright rotate`."
        )
    if plan.founding:
        return
    if len(plan.masters) < 3 and (stopped := [m.name for m in plan.masters if m.applied and m.disruptive]):
        yield Problem(
            "controlPlane.nodes",
            f"with fewer than three masters, the API is away while {listed(stopped)} restarts.",
        )
    was = plan.deployed.ready or plan.cluster
    if was.datacenter != plan.cluster.datacenter:
        # Only vCenter can tell a new name from another datacenter.
        yield Problem("placement.datacenter", f"is refused unless this is {was.datacenter} under a new name.")
    if "flannel" in was.addons and "flannel" not in plan.cluster.addons:
        yield Problem("addons.flannel", "nodes will have no pod network until you install another one.")
    yield from inside.cautions(was, plan.cluster)


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def _founding(plan: Plan) -> Iterator[str]:
    masters, workers = [m.name for m in plan.masters], [w.name for w in plan.workers]
    yield f"found a Kubernetes {plan.cluster.kubernetes} cluster on {listed(masters)}"
    yield f"add {listed(workers)}" if workers else "the masters will take pods, as there are no workers"


def _recovery(plan: Plan) -> Iterator[str]:
    if plan.recovering and (
        blank := [m.name for m in filter(plan.awaits_data, plan.masters) if not m.machine]
    ):
        yield f"most masters are lost, so make VMs for {listed(blank)} and stop for `kubewright restore`"
    elif plan.recovering:
        yield "go on only once `kubewright restore` has brought etcd back"


def _keys(plan: Plan) -> Iterator[str]:
    for phase, kinds in groupby(sorted(plan.rotates, key=plan.rotates.__getitem__), plan.rotates.__getitem__):
        yield f"rotate {listed([*kinds])}: {rotation.PHASES[phase - 1]}"


def _verb(change: Change) -> str:
    applied, wanted = change.applied, change.wanted
    if change.new:
        return "add"
    if change.rebuilt:
        return "rebuild"
    if not applied:
        return "finish adding"
    if change.only_marked:
        return "relabel"
    verbs = {
        "upgrade": change.upgraded or applied.host.etcd != wanted.host.etcd,
        "resize": change.resized,
        "reboot": change.rebooted,
        "move": change.migrated or applied.location.folder != wanted.location.folder,
    }
    counters = wanted.model_dump(include={"retries", "turn"})
    plain = "repair" if applied.model_copy(update=counters) == wanted else "reconfigure"
    return " and ".join(verb for verb, applies in verbs.items() if applies) or plain


def _cluster(plan: Plan) -> Iterator[str]:
    was = plan.deployed.ready or plan.cluster
    versions = {"Kubernetes": (was.kubernetes, plan.cluster.kubernetes)}
    versions |= {part: (was.versions.get(part, now), now) for part, now in plan.cluster.versions.items()}
    if inside.CLOUD_PROVIDER not in plan.cluster.addons:
        del versions[inside.CLOUD_PROVIDER]
    if moves := [f"{part} {old} -> {new}" for part, (old, new) in versions.items() if old != new]:
        yield ", ".join(moves)
    if new := [origin.template for origin in plan.cluster.origins if origin not in was.origins]:
        yield f"only new and rebuilt nodes are cloned from {listed(new)}"
    if changed := [key for key, seal in plan.cluster.secrets.items() if was.secrets.get(key, seal) != seal]:
        yield f"use the new {listed(changed)}"
    if was.backup != plan.cluster.backup:
        yield "change the backups' settings"
    if was.conntrack_max_per_core != plan.cluster.conntrack_max_per_core:
        yield "restart kube-proxy"
    if was.anti_affinity != plan.cluster.anti_affinity:
        yield (
            "keep the masters on separate hosts" if plan.cluster.anti_affinity else "let masters share a host"
        )
    if plan.begins_upgrade:
        yield "take a snapshot of etcd"


def _masters(plan: Plan) -> Iterator[str]:
    for verb, group in groupby((m for m in plan.masters if m.touched), key=_verb):
        names = [master.name for master in group]
        yield f"{verb} {listed(names)}" + " in turn" * (len(names) > 1)


def _pools(plan: Plan) -> Iterator[str]:
    by_kind: dict[tuple[str, str], list[Change]] = {}
    for worker in plan.workers:
        if worker.touched:
            by_kind.setdefault((str(worker.wanted.pool), _verb(worker)), []).append(worker)
    for (pool, verb), workers in sorted(by_kind.items(), key=lambda item: item[0][1] != "add"):
        text = f"{verb} {listed([worker.name for worker in workers])} in pool {pool}"
        if workers[0].drained and not workers[0].new:
            text += ", drained first"
            if len(workers) > 1:
                text += f", {plan.spec.worker_pools[pool].max_unavailable} at a time"
        yield text


def _addons(plan: Plan) -> Iterator[str]:
    was, wanted = (plan.deployed.ready or plan.cluster).addons, plan.cluster.addons
    if added := [addon for addon in wanted if addon not in was]:
        yield f"switch on {listed(added)}"
    if removed := [addon for addon in was if addon not in wanted]:
        yield f"switch off {listed(removed)}"
    for verb, names in inside.changes(plan.deployed.ready or plan.cluster, plan.cluster):
        if names:
            yield f"{verb} {listed(names)}"


def _departures(plan: Plan) -> Iterator[str]:
    if plan.leaving_workers:
        yield f"{listed(plan.leaving_workers)} will be drained and deleted"
    if plan.leaving_masters:
        yield f"{listed(plan.leaving_masters)} will be drained, removed from etcd and deleted"
