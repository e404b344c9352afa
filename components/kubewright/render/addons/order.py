"""In which order an add-on's objects are applied."""

from collections.abc import Iterator

from kubewright.render.addons.objects import Object
from kubewright.spec.identity import Identity

WORKLOADS = ("CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet")
# These have the API server call a pod, and refuse requests until it answers.
_CALLERS = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_FOUNDATION, _SUPPORT, _WORKLOAD, _CALLER = range(4)


def _stage(item: Object) -> int:
    if item["kind"] in ("Namespace", "CustomResourceDefinition"):
        return _FOUNDATION
    return _CALLER if item["kind"] in _CALLERS else _WORKLOAD if item["kind"] in WORKLOADS else _SUPPORT


def in_order(items: list[Object]) -> Iterator[tuple[Object, list[Identity]]]:
    """Each object, with the earlier ones that it needs."""
    earlier: list[tuple[int, Identity]] = []
    for item in sorted(items, key=_stage):
        stage, own = _stage(item), Identity.of(item)
        yield (
            item,
            [other for before, other in earlier if before < stage and _needs(stage, own, before, other)],
        )
        earlier.append((stage, own))


def _needs(stage: int, own: Identity, before: int, other: Identity) -> bool:
    """Not simply all of an earlier stage, since the state lists every edge."""
    if stage == _CALLER:
        return True
    if other.kind == "Namespace":
        return other.name == own.namespace
    if before == _FOUNDATION:
        return other.name.partition(".")[2] == own.group  # A CRD is named PLURAL.GROUP.
    return other.namespace in ("", own.namespace)
