"""The Kubernetes objects that a stack applies: the add-ons', and the user's own."""

from collections.abc import Mapping

from kubewright.plan.model import Plan
from kubewright.problems import Problem, refuse
from kubewright.render.addons import cloud_provider, csi, flannel, kube_dns, kube_router, kured, oidc
from kubewright.render.addons.objects import Object
from kubewright.spec.identity import Identity

LABEL = "kubewright.io/addon"
MANIFESTS = "manifests"
_RENDERERS = {
    "flannel": flannel.objects,
    "kubeRouter": kube_router.objects,
    "kubeDns": kube_dns.objects,
    "kured": kured.objects,
    "vsphereCloudProvider": cloud_provider.objects,
    "vsphereCsi": csi.objects,
}


def addon_objects(plan: Plan, more: Mapping[str, list[Object]] | None = None) -> dict[str, list[Object]]:
    """By the value of their label, the user's own last. `more` are add-ons that need more than the plan."""
    addons = {addon: _RENDERERS[addon](plan) for addon in plan.cluster.addons if addon in _RENDERERS}
    addons |= {"oidc": oidc.objects(plan), **(more or {})}
    addons[MANIFESTS] = [manifest.content for manifest in plan.manifests]
    return {addon: [_labelled(item, addon) for item in items] for addon, items in addons.items() if items}


def refuse_clashes(plan: Plan, more: Mapping[str, list[Object]] | None = None) -> None:
    """Raises Refused if one of the user's objects is also an add-on's."""
    addons = addon_objects(plan, more)
    owners = {Identity.of(item): addon for addon in addons.keys() - {MANIFESTS} for item in addons[addon]}
    refuse(
        Problem(manifest.place, f"{manifest.identity} belongs to {owner}. Rename it, or switch that off.")
        for manifest in plan.manifests
        if (owner := owners.get(manifest.identity))
    )


def _labelled(item: Object, addon: str) -> Object:
    labels = item["metadata"].get("labels", {}) | {LABEL: addon}
    return item | {"metadata": item["metadata"] | {"labels": labels}}
