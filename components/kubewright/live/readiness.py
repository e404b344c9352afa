"""Whether the cluster works: its nodes, and the system's pods on them."""

import asyncio
import time
from collections.abc import Collection, Iterator

from kubewright.live.api import Api, is_ready, ready_condition
from kubewright.live.failure import Failure
from kubewright.plan.inside import UNINITIALIZED
from kubewright.render.addons import cloud_provider, csi_pods
from kubewright.render.addons.objects import NAMESPACE, Object
from kubewright.render.node import is_of_machine

_STALLED_SECONDS = 300
_WORKLOADS = {
    "flannel": ["flannel"],
    "kubeRouter": ["kube-router"],
    "kubeDns": ["coredns"],
    "vsphereCloudProvider": [cloud_provider.NAME],
    "vsphereCsi": [csi_pods.CONTROLLER, csi_pods.NODE],
}


def system_workloads(addons: Collection[str]) -> list[str]:
    """Those that a cluster does not work without."""
    return ["kube-proxy", *(name for addon in addons for name in _WORKLOADS.get(addon, []))]


async def wait_until_ready(
    api: Api, touched: Collection[str], workloads: Collection[str], *, network: bool
) -> None:
    """Waits for as long as there is progress, since a rollout takes longer the more nodes there are."""
    fewest, deadline = None, 0.0
    while True:
        objects = await api.items("nodes,daemonsets,deployments,pods", "-n", NAMESPACE)
        if not (open_points := list(shortfalls(objects, touched, workloads, network=network))):
            return
        if fewest is None or len(open_points) < fewest:
            fewest, deadline = len(open_points), time.monotonic() + _STALLED_SECONDS
        if time.monotonic() > deadline:
            raise Failure(f"the cluster is not ready: {'; '.join(open_points[:10])}")
        await asyncio.sleep(1)


def shortfalls(
    objects: list[Object], touched: Collection[str], workloads: Collection[str], *, network: bool
) -> Iterator[str]:
    """Dead nodes that the update did not touch are ignored. Without a pod network no node is Ready."""
    nodes = {item["metadata"]["name"]: item for item in objects if item["kind"] == "Node"}
    signs = ("Unknown", "False") if network else ("Unknown",)
    dead = {name for name, node in nodes.items() if ready_condition(node).get("status") in signs} - {*touched}
    for name in touched:
        if name not in nodes:
            yield f"node {name} has not registered"
        elif network and not is_ready(nodes[name]):
            yield f"node {name} is not Ready ({ready_condition(nodes[name]).get('message')})"
    # The machine controller's nodes come and go as an update waits, and it waits for them itself.
    alive = {name: node for name, node in nodes.items() if name not in dead and not is_of_machine(node)}
    if cloud_provider.NAME in workloads:
        yield from _not_admitted(alive)
    pods = [item for item in objects if item["kind"] == "Pod" and "deletionTimestamp" not in item["metadata"]]
    for item in objects:
        if item["kind"] == "DaemonSet" and item["metadata"]["name"] in workloads:
            yield from _daemon_set(item, pods, alive, rolls=not dead)
        elif item["kind"] == "Deployment" and item["metadata"]["name"] in workloads and network:
            yield from _deployment(item, pods, whole=not dead)


def _not_admitted(nodes: dict[str, Object]) -> Iterator[str]:
    for name, node in nodes.items():
        if any(taint["key"] == UNINITIALIZED for taint in node["spec"].get("taints", [])):
            yield (
                f"node {name}: the cloud provider has not found its VM (check cloudAccount and VMware Tools, "
                f"and see `kubectl logs -n {NAMESPACE} -l k8s-app={cloud_provider.NAME}`)"
            )


def _own(workload: Object, pods: list[Object]) -> list[Object]:
    selector = workload["spec"]["selector"]["matchLabels"].items()
    return [pod for pod in pods if selector <= pod["metadata"].get("labels", {}).items()]


def _why(pod: Object | None) -> str:
    status = pod["status"] if pod else {}
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    reasons = [
        container["state"]["waiting"].get("reason")
        for container in containers
        if "waiting" in container["state"]
    ]
    return str(reasons[0] if reasons else status.get("phase", "no pod"))


def _daemon_set(
    daemon_set: Object, pods: list[Object], nodes: dict[str, Object], *, rolls: bool
) -> Iterator[str]:
    """A dead node holds up a rollout, so beside one it is enough that the pods are ready."""
    name = daemon_set["metadata"]["name"]
    current = daemon_set["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
    by_node = {pod["spec"].get("nodeName"): pod for pod in _own(daemon_set, pods)}
    wanted = daemon_set["spec"].get("template", {}).get("spec", {}).get("nodeSelector", {}).items()
    for node in (
        name for name, node in nodes.items() if wanted <= node["metadata"].get("labels", {}).items()
    ):
        if not (pod := by_node.get(node)) or not is_ready(pod):
            yield f"{name} is not ready on {node} ({_why(pod)})"
        elif rolls and pod["metadata"]["labels"]["pod-template-generation"] != current:
            yield f"{name} is not yet updated on {node}"


def _deployment(deployment: Object, pods: list[Object], *, whole: bool) -> Iterator[str]:
    status, replicas = deployment["status"], deployment["spec"]["replicas"]
    rolled = status.get("observedGeneration") == deployment["metadata"]["generation"] and all(
        status.get(count) == replicas for count in ("replicas", "updatedReplicas", "availableReplicas")
    )
    if not (rolled if whole else status.get("availableReplicas")):
        reasons = [_why(pod) for pod in _own(deployment, pods) if not is_ready(pod)]
        yield f"{deployment['metadata']['name']} is not rolled out ({', '.join(reasons) or 'no new pod'})"
