"""The add-ons' Kubernetes objects."""

from kubewright.plan.model import Plan
from kubewright.render.addons import flannel, kube_dns, kube_router, kured
from kubewright.render.addons.objects import Object

LABEL = "kubewright.io/addon"
_RENDERERS = {
    "flannel": flannel.objects,
    "kubeRouter": kube_router.objects,
    "kubeDns": kube_dns.objects,
    "kured": kured.objects,
}


def addon_objects(plan: Plan) -> dict[str, list[Object]]:
    """For each add-on that is on, its objects, with the one that runs pods last."""
    return {
        addon: [_labelled(item, addon) for item in _RENDERERS[addon](plan)] for addon in plan.cluster.addons
    }


def _labelled(item: Object, addon: str) -> Object:
    labels = item["metadata"].get("labels", {}) | {LABEL: addon}
    return item | {"metadata": item["metadata"] | {"labels": labels}}
