"""Makes a pool's moves."""

import secrets
from datetime import UTC, datetime

from kubewright.plan.desired import POOL_LABEL
from kubewright.render.addons.machine_kinds import MACHINES, SUFFIX_LENGTH
from kubewright.render.addons.objects import Object
from kubewright_controller import scaling
from kubewright_controller.objects import Pool, World
from kubewright_controller.work import Tools

_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # They spell no word.


async def tend(tools: Tools, name: str, seen: World, watching_since: datetime) -> None:
    """`seen` may be stale, so it only tells whether to look."""

    def moves(world: World) -> tuple[Pool, scaling.Moves] | None:
        if not (pool := world.pools.get(name)) or pool.leaving:
            return None
        due = scaling.moves(pool, world, datetime.now(UTC), watching_since)
        return (pool, due) if due.create or due.respecify or due.delete or due.status != pool.status else None

    if not (guess := moves(seen)):
        return
    kube, doomed = tools.kube, {machine.name for machine, _ in guess[1].delete}
    if not (sure := moves(await kube.world(await tools.vcenter.sight(fresh=bool(doomed))))):
        return
    pool, due = sure
    await kube.publish(pool, due.status)
    before, healing = pool.status.condition("Healing"), due.status.condition("Healing")
    if healing and healing.reason != (before.reason if before else "On"):
        stopped = healing.status != "True"
        await kube.event(
            pool,
            healing.reason if stopped else "Healing",
            healing.message or "It heals again.",
            warning=stopped,
        )
    for machine in due.respecify:
        await kube.replace(machine, "spec", pool.spec.template)
    for machine, reason in due.delete:
        if machine.name in doomed:  # Any other has not been held against a fresh answer from vCenter.
            await kube.delete(MACHINES, machine.name)
            await kube.event(pool, "Deleted", f"Machine {machine.name}, as {reason}.")
    for _ in range(due.create):
        await kube.create(member := _member(pool))
        await kube.event(pool, "Created", f"Machine {member['metadata']['name']}.")


def _member(pool: Pool) -> Object:
    metadata = {
        "name": f"{pool.name}-{''.join(secrets.choice(_LETTERS) for _ in range(SUFFIX_LENGTH))}",
        "labels": {POOL_LABEL: pool.name},
        "ownerReferences": [pool.reference | {"controller": True, "blockOwnerDeletion": True}],
    }
    version = pool.reference["apiVersion"]
    return {"apiVersion": version, "kind": "Machine", "metadata": metadata, "spec": pool.spec.template}
