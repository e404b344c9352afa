"""Every file and image that a plan's nodes download, read off what is rendered for them. Some repeat."""

from collections.abc import Iterator
from typing import Any

from kubewright.plan.model import Plan
from kubewright.render import software
from kubewright.render.addons import addon_objects

# A container's image, or that of a volume.
_NAMED_BY = {"containers": "image", "initContainers": "image", "image": "reference"}


def files(plan: Plan) -> Iterator[tuple[str, str, str]]:
    for node in plan.changes.values():
        yield from software.releases(node.wanted.host).values()
    if plan.spec.backup.s3.url:
        yield software.restic_release(plan.cluster.versions["restic"])


def images(plan: Plan) -> Iterator[str]:
    for node in plan.changes.values():
        yield from software.pulled_ahead(plan, node)
    yield from _of_pods(addon_objects(plan))
    if (
        image := plan.spec.machine_controller.image
    ):  # Its objects cannot be rendered without the stack's keys.
        yield image


def _of_pods(value: Any, within: str = "") -> Iterator[str]:
    """At any depth, since each kind of object nests its pods differently."""
    if isinstance(value, list):
        for item in value:
            yield from _of_pods(item, within)
    elif isinstance(value, dict):
        name = value.get(_NAMED_BY[within]) if within in _NAMED_BY else None
        if isinstance(name, str):
            yield name
        for key, item in value.items():
            yield from _of_pods(item, key)
