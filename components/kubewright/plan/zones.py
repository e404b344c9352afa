"""Deals each group's nodes to its zones. A node stays where it is, whatever becomes of the others."""

from collections import Counter

from kubewright.plan.records import Deployed
from kubewright.spec.layers import settings_of
from kubewright.spec.model import Spec


def zones_of(spec: Spec, deployed: Deployed) -> dict[str, str]:
    """By node, for those that have one."""
    dealt: dict[str, str] = {}
    for pool, group in spec.groups():
        zones = settings_of(spec, pool, group)["zones"] or []
        own = {
            name: entry.zone or _present(spec, deployed, name, zones) for name, entry in group.nodes.items()
        }
        counts = Counter(own.values())
        for name, zone in sorted(own.items()):
            if zones and not zone:
                zone = min(zones, key=counts.__getitem__)
                counts[zone] += 1
            if zone:
                dealt[name] = zone
    return dealt


def _present(spec: Spec, deployed: Deployed, name: str, zones: list[str]) -> str | None:
    if not (node := deployed.nodes.get(name)):
        return None
    if node.begun.zone in zones:
        return node.begun.zone
    here = node.begun.location.compute_cluster
    return next((zone for zone in zones if spec.zones[zone].compute_cluster == here), None)
