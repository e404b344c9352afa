"""Moves a node's pods elsewhere, within their disruption budgets."""

from kubewright.live.api import Api, is_ready
from kubewright.live.failure import Failure, attempts
from kubewright.render.addons.objects import Object
from kubewright.render.node import cordon, uncordon

_NOTICING_SECONDS = 70  # Kubernetes waits 50 for a heartbeat, and its controller may first have to move.


async def drain(
    api: Api, name: str, seconds: int, *, silent: bool, then: str = "run `pulumi up` again"
) -> None:
    """Raises Failure, with the node uncordoned, if pods or their volumes remain at the deadline.

    A `silent` node does not answer over SSH, and may have died too recently for Kubernetes to know.
    """
    nodes = {node["metadata"]["name"]: node for node in await api.items("nodes")}
    if name not in nodes or len(nodes) == 1:
        return  # There is nothing to move, or nowhere to move it.
    await api.update("node", name, cordon)
    async for _ in attempts(_NOTICING_SECONDS * silent, pause=2):
        if not is_ready(await api.get("node", name) or {}):
            return  # A dead kubelet never confirms that a pod has stopped.
    if any(map(_must_move, await _pods(api, name))):
        await _wait_for_controllers(api)
    flags = ["--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={seconds}s"]
    result = await api.kubectl("drain", name, *flags, seconds=seconds + 60)
    causes = await _volumes_left(api, name, seconds) if result.ok else await _blockers(api, name)
    if causes or not result.ok:
        await api.update("node", name, uncordon)
        raise Failure(
            f"{name} cannot be drained, and is uncordoned again: "
            f"{'; '.join(causes) or result.stderr.strip()}. "
            f"Mend that, or raise drainTimeoutSeconds, and {then}."
        )


async def _wait_for_controllers(api: Api) -> None:
    """After a master restarts they may lack a leader, and Services would go on using evicted pods."""
    renewals = set()
    async for _ in attempts(60):
        lease = await api.get("lease", "kube-controller-manager") or {}
        renewals.add(lease.get("spec", {}).get("renewTime"))
        if len(renewals) > 1:
            return


async def _pods(api: Api, name: str) -> list[Object]:
    return await api.items("pods", "--all-namespaces", f"--field-selector=spec.nodeName={name}")


def _owners(pod: Object) -> set[str]:
    return {owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])}


def _must_move(pod: Object) -> bool:
    return not _owners(pod) & {"DaemonSet", "Node"} and pod["status"].get("phase") not in (
        "Succeeded",
        "Failed",
    )


async def _volumes_left(api: Api, name: str, seconds: int) -> list[str]:
    volumes: list[Object] = []
    async for _ in attempts(seconds, pause=2):
        node = await api.get("node", name) or {}
        if not (volumes := node.get("status", {}).get("volumesAttached", [])):
            break
    return [f"volume {volume['name']} is still attached" for volume in volumes]


async def _blockers(api: Api, name: str) -> list[str]:
    pods = await _pods(api, name)
    budgets = await api.items("poddisruptionbudgets", "--all-namespaces")
    return [cause for pod in pods if (cause := blocker(pod, budgets))]


def blocker(pod: Object, budgets: list[Object]) -> str | None:
    """Why a pod is still on its node."""
    metadata = pod["metadata"]
    title = f"pod {metadata['namespace']}/{metadata['name']}"
    if not _must_move(pod):
        return None
    if not _owners(pod):
        return f"{title} has no controller that would start it elsewhere"
    if "deletionTimestamp" in metadata:
        return f"{title} has not finished stopping"
    covering = [
        budget["metadata"]["name"]
        for budget in budgets
        if budget["metadata"]["namespace"] == metadata["namespace"]
        and _selects(budget["spec"].get("selector"), metadata.get("labels", {}))
    ]
    return f"{title} is held by the disruption budget {', '.join(covering)}" if covering else None


def _selects(selector: Object | None, labels: dict[str, str]) -> bool:
    if selector is None:
        return False
    for term in selector.get("matchExpressions", []):
        present = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        if present != (term["operator"] in ("In", "Exists")):
            return False
    return bool(selector.get("matchLabels", {}).items() <= labels.items())
