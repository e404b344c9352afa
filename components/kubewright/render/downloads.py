"""Every file and image that a plan's nodes download, read off what is rendered for them. Some repeat."""

from collections.abc import Iterator
from typing import Any

from kubewright.plan.model import Plan
from kubewright.render import software
from kubewright.render.addons import addon_objects


def files(plan: Plan) -> Iterator[tuple[str, str, str]]:
    for node in plan.changes.values():
        yield from software.releases(node.wanted.host).values()
    if plan.spec.backup.s3.url:
        yield software.restic_release(plan.cluster.versions["restic"])


def images(plan: Plan) -> Iterator[str]:
    for node in plan.changes.values():
        yield from software.pulled_ahead(plan, node)
    yield from _of_containers(addon_objects(plan))


def _of_containers(value: Any, within: str = "") -> Iterator[str]:
    """At any depth, since each kind of object nests its pods differently."""
    if isinstance(value, list):
        for item in value:
            yield from _of_containers(item, within)
    elif isinstance(value, dict):
        if within in ("containers", "initContainers") and isinstance(value.get("image"), str):
            yield value["image"]
        for key, item in value.items():
            yield from _of_containers(item, key)
