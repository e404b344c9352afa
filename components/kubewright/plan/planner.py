"""`plan(deployed, spec)`: the one place that decides what an update does."""

from collections.abc import Sequence
from dataclasses import replace

from kubewright.plan import desired
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import Deployed, DeployedNode, Machine
from kubewright.plan.refusals import refusals
from kubewright.plan.zones import zones_of
from kubewright.problems import refuse
from kubewright.rotation import Progress
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Spec

_TURNS_PER_UPDATE = 100


def _unsealed(_: str) -> str:
    """Offline, where secrets cannot be read."""
    return "set"


def plan(
    deployed: Deployed,
    spec: Spec,
    name: str = "cluster",
    keys: Progress | None = None,
    seal: desired.Seal = _unsealed,
    manifests: Sequence[Manifest] | None = None,
) -> Plan:
    """Raises Refused if the change cannot be made safely.

    `name` is a new cluster's name in vCenter, `keys` moves a rotation on, and `seal` is the trust's.
    Without `manifests`, those of the last update count as unchanged.
    """
    draft = drafted(deployed, spec, name, keys, seal, manifests)
    refuse(refusals(draft))
    touched = any(change.touched for change in draft.changes.values())
    return _numbered(draft) if deployed.unfinished or draft.has_work or draft.leaving or touched else draft


def drafted(
    deployed: Deployed,
    spec: Spec,
    name: str = "cluster",
    keys: Progress | None = None,
    seal: desired.Seal = _unsealed,
    manifests: Sequence[Manifest] | None = None,
) -> Plan:
    """Unchecked, and no update of its own. With the last update's spec, it describes the cluster as it is."""
    keys = deployed.keys if keys is None else keys
    cluster = desired.cluster_record(spec, deployed, name, keys, seal, manifests)
    zones = zones_of(spec, deployed)
    has_workers = any(pool.nodes for pool in spec.worker_pools.values())
    changes = {
        node.name: Change.of(
            node.name,
            desired.node_record(spec, node, zones.get(node.name), cluster, has_workers=has_workers),
            deployed.nodes.get(node.name),
            retired=deployed.retired(node.name),
        )
        for node in spec.nodes()
    }
    return Plan(spec, deployed, cluster, changes, manifests or ())


def _numbered(draft: Plan) -> Plan:
    """The plan with this update's number, and each node's turn, in its records."""
    deployed, update = draft.deployed, draft.cluster.update + 1
    retiring = {
        name: node.begun.turn
        for name, node in deployed.nodes.items()
        if name in draft.leaving or name in draft.rebuilt_masters or deployed.retired(name)
    }
    counters = {
        "update": update,
        "retries": draft.cluster.retries + deployed.unfinished,
        "retiring": retiring,
        "recovering": deployed.recovering,
    }
    places = _places(draft)
    changes = dict(draft.changes)
    for name, change in changes.items():
        if change.touched:
            turn = update * _TURNS_PER_UPDATE + places.get(name, 0)
            changes[name] = replace(change, wanted=change.wanted.model_copy(update={"turn": turn}))
    return replace(draft, cluster=draft.cluster.model_copy(update=counters), changes=changes)


def _places(draft: Plan) -> dict[str, int]:
    """Wherever the update stops, the master at work has the highest place of those that are unfinished.

    New masters are all recorded at once and join in turn, so their places fall.
    """
    return {master.name: -place if master.new else place for place, master in enumerate(draft.masters)}


def outcome(applied: Plan) -> Deployed:
    """What is deployed once a plan has run to its end."""
    nodes = {
        name: DeployedNode(
            begun=change.wanted,
            machine=Machine(moid=name, uuid=name, birth=applied.birth(change), size=change.wanted.size),
            installed=True,
            done=change.wanted,
        )
        for name, change in applied.changes.items()
    }
    return Deployed(applied.cluster, applied.cluster, founded=True, nodes=nodes, folders=applied.folders)
