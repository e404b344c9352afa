"""What vSphere cannot do with a template, or to a VM that exists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic.alias_generators import to_camel

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import Origin
from kubewright.problems import Problem
from kubewright.spec.layers import Settings, settings_of


def _settings(plan: Plan, change: Change) -> Settings:
    pool = change.wanted.pool
    return settings_of(plan.spec, pool, dict(plan.spec.groups())[pool], change.wanted.zone)


def key_of(plan: Plan, change: Change, field: str) -> str:
    """The config key that gives a node this setting, or would."""
    if field == "port_group":
        return "network.portGroup"
    return _settings(plan, change).keys.get(field, f"placement.{to_camel(field)}")


def with_new_origin(plan: Plan, change: Change) -> Change | None:
    """The node as a rebuild would clone it, if this update names a new origin, to be checked at once."""
    known = plan.deployed.ready.origins if plan.deployed.ready else []
    origin = Origin.model_validate(_settings(plan, change).values)
    if not change.kept_machine or origin in (*known, change.wanted.origin):
        return None
    return replace(change, wanted=change.wanted.model_copy(update={"origin": origin}))


def template_problems(node: Change, *, vapp: bool, disks_gib: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Each with the field to blame."""
    if vapp:
        yield (
            "template",
            "has vApp options, which cloud-init would read instead of ours. Turn them off in the template.",
        )
    if len(disks_gib) != 1:
        yield "template", f"has {len(disks_gib)} disks. Use a template with one."
        return
    size, wanted = disks_gib[0], node.wanted.size.disk_gib
    if node.wanted.origin.linked_clone and wanted != size:
        yield (
            "disk_gib",
            f"a linked clone's disk is as large as its template's. Use {size}, or no linkedClone.",
        )
    elif wanted < size:
        yield "disk_gib", f"is smaller than the template's disk. Use {size} or more."


def refusals(plan: Plan, change: Change) -> Iterator[Problem]:
    if not (machine := change.machine):
        return
    was, wanted = machine.birth.identity.etcd_disk_gib, change.wanted.identity.etcd_disk_gib
    if change.rebuilt and was and wanted and wanted < was:
        yield Problem(
            key_of(plan, change, "etcd_disk_gib"),
            f"a disk cannot shrink from {was} to {wanted} GiB, even in a rebuild. "
            f"Keep {was}, or give the masters new names and addresses.",
        )
    if change.rebuilt:
        return
    rebuild = f"raise {change.group_key}.generation to rebuild its nodes"
    if machine.birth.origin.linked_clone and change.wanted.size.disk_gib > machine.size.disk_gib:
        yield Problem(
            key_of(plan, change, "disk_gib"),
            f"a linked clone's disk cannot grow. Keep {machine.size.disk_gib}, "
            f"or switch linkedClone off and {rebuild}.",
        )
    if change.migrated and machine.foreign_disks:
        yield _holds_volumes(change.key, change, "a move would take them along")
    policy = change.wanted.location.storage_policy
    if not change.applied or (had := change.applied.location.storage_policy) == policy:
        return
    if not policy:
        yield Problem(
            key_of(plan, change, "storage_policy"),
            f"a VM keeps its policy ({had}) until it is given another. Name one, or {rebuild}.",
        )
    elif machine.foreign_disks:
        yield _holds_volumes(key_of(plan, change, "storage_policy"), change, "a new policy would detach them")


def _holds_volumes(key: str, change: Change, harm: str) -> Problem:
    return Problem(
        key,
        f"{change.name} holds disks that are not its own, and {harm}. "
        "Drain it, run `pulumi refresh`, and try again.",
    )
