"""What an update of the stack must not do to the machine controller's workers."""

from collections.abc import Iterator
from contextlib import suppress

from kubewright.live.api import Api
from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.plan.machine_controller import is_at_stake, keys_to_await, leaves_folder
from kubewright.plan.model import Plan
from kubewright.plan.words import listed
from kubewright.problems import Problem
from kubewright.render.addons.machine_kinds import MACHINES, POOLS
from kubewright.render.addons.objects import Object
from kubewright.spec.machine_controller import ADDON
from kubewright.spec.versions import KUBELET_SKEW, minor

_STALLED_SECONDS = 600


def objections(plan: Plan, objects: list[Object]) -> Iterator[Problem]:
    """`objects` are the Machines and their pools."""
    if ADDON not in plan.cluster.addons:
        if names := [f"{item['kind']} {item['metadata']['name']}" for item in objects]:
            yield Problem(
                f"addons.{ADDON}",
                f"cannot be switched off, as nothing would look after {listed(names)}. "
                "Run `kubectl delete machinepools,machines --all` first.",
            )
        return
    machines = [item for item in objects if item["kind"] == "Machine"]
    if machines and leaves_folder(plan):
        yield Problem(
            "controlPlane.placement.folder",
            f"the masters would leave the folder of {listed([m['metadata']['name'] for m in machines])}, "
            "and the controller could no longer delete those Machines. Delete them first, "
            "or move the masters along with every node of their folder, and no other.",
        )
    for item in machines:
        name, status = item["metadata"]["name"], item.get("status", {})
        for node in plan.changes.values():
            # One that waits could claim its name at any moment, unless the stack had it first.
            if node.name == name and (status.get("vmName") or not node.deployed):
                yield Problem(node.key, "a Machine has this name. Choose another.")
            elif status.get("address") and node.wanted.identity.address == status["address"]:
                yield Problem(node.key, f"the Machine {name} has this address. Choose another.")
        version = status.get("kubeletVersion")
        if version and minor(plan.cluster.kubernetes) - minor(version) > KUBELET_SKEW:
            yield Problem(
                "kubernetesVersion",
                f"is more than {KUBELET_SKEW} minor versions ahead of the Machine {name}, at {version}. "
                "Raise its kubeletVersion first.",
            )


async def problems(plan: Plan, api: Api) -> list[Problem]:
    """An update that keeps the controller goes on without the API, since it may be what mends that."""
    if is_at_stake(plan):
        with suppress(*[Unreachable] * (ADDON in plan.cluster.addons)):
            return list(objections(plan, await _objects(api)))
    return []


async def await_keys(plan: Plan, api: Api) -> None:
    """For as long as there is progress, since Machines take turns."""
    if (keys := keys_to_await(plan)) is None:
        return
    behind = lagging(await _objects(api), keys)
    while before := behind:
        async for _ in attempts(_STALLED_SECONDS, pause=2):
            if len(behind := lagging(await _objects(api), keys)) < len(before):
                break
        else:
            raise Failure(
                f"The Machines {listed(behind)} have not finished the rotation's last phase. "
                "`kubectl describe machines` says why. Mend or delete them, and go on."
            )


def lagging(objects: list[Object], keys: dict[str, int]) -> list[str]:
    """One that has yet to join will do so with the keys of that day."""
    states = {
        item["metadata"]["name"]: item.get("status", {}) for item in objects if item["kind"] == "Machine"
    }
    return [
        name for name, status in states.items() if status.get("joined") and status.get("keys", {}) != keys
    ]


async def _objects(api: Api) -> list[Object]:
    """A failed update may have left the kinds undefined."""
    defined = [kind for kind in (MACHINES, POOLS) if await api.get("customresourcedefinition", kind)]
    return await api.items(",".join(defined)) if defined else []
