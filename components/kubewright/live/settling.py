"""Waits for a node to work again, and marks it."""

from datetime import datetime

from kubewright.job import Job
from kubewright.live.api import is_ready, ready_condition
from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.plan.change import Change
from kubewright.render.addons import flannel
from kubewright.render.node import marks

_BOOT_SECONDS = 600
_READY_SECONDS = 300


async def healthy(site: Site, node: Change) -> int:
    """Waits for a node's own services, through a reboot too. Returns when its kubelet started."""
    async for _ in attempts(_BOOT_SECONDS):
        try:
            return int(await site.ssh.job(site.host(node), Job("healthy", {"master": node.master})))
        except Unreachable as error:
            silence = error
    raise silence


async def resolve_names(site: Site, host: Host) -> None:
    network = site.plan.spec.network
    inputs = {"dns": str(network.cluster_dns), "expected": str(network.service_subnet[1])}
    await site.ssh.job(host, Job("dns", inputs | {"hint": flannel.needs(site.plan)}))


async def settle(site: Site, node: Change) -> None:
    """Until it is healthy and Ready, and the cluster's DNS answers it."""
    started, complaint = await healthy(site, node), ""
    was, addons = site.plan.deployed.ready, site.plan.cluster.addons
    networked = was is not None and ("flannel" in was.addons) == ("flannel" in addons)
    if networked and "flannel" not in addons:  # The user's own pod network may not be there yet.
        networked = any(map(is_ready, await site.api.items("nodes")))
    async for _ in attempts(_READY_SECONDS):
        current = await site.api.get("node", node.name) or {}
        condition = ready_condition(current)
        # A Node still looks Ready for most of a minute after its kubelet has stopped.
        if not condition or datetime.fromisoformat(condition["lastHeartbeatTime"]).timestamp() < started:
            complaint = "its kubelet has not reported to the API"
        elif networked and not is_ready(current):
            complaint = condition.get("message", "")
        elif was and {"flannel", "kubeDns"} <= {*was.addons} & {*addons}:
            return await resolve_names(site, site.host(node))
        else:
            return None
    raise Failure(f"{node.name} is not Ready: {complaint}")


async def mark(site: Site, node: Change) -> None:
    await site.api.update("node", node.name, lambda current: marks(site.plan, node, current))
