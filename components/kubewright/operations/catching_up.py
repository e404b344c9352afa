"""After a restore, brings the cluster's own objects from the snapshot's time to the stack's."""

import json

from kubewright.job import Job
from kubewright.live import keys, lock
from kubewright.live.api import annotations
from kubewright.live.concurrency import each
from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.live.readiness import system_workloads, wait_until_ready
from kubewright.live.settling import mark
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.operations.stack import Report, Stack
from kubewright.render.addons import LABEL
from kubewright.render.control_plane import cluster_job
from kubewright.render.node import STATUS

_ADDON_KINDS = (
    "daemonsets,deployments,services,configmaps,poddisruptionbudgets,"
    "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
)


async def catch_up(stack: Stack, site: Site, report: Report) -> None:
    report("Bringing the nodes and add-ons up to date")
    plan, nodes = site.plan, await site.api.items("nodes")
    for node in nodes:
        if STATUS in annotations(node) and node["metadata"]["name"] not in plan.deployed.nodes:
            await site.api.delete("node", node["metadata"]["name"])
    await lock.release(site.api)
    await keys.republish_authorities(site)
    await site.ssh.job(await site.api.masters.choose(), cluster_job(plan, site.trust))
    await _addons(stack, site)
    registered = {node["metadata"]["name"]: node["spec"].get("podCIDR", "") for node in nodes}
    back = []

    async def bring_back(host: Host) -> None:
        try:
            await rejoin(site, host, registered.get(host.name, ""))
            back.append(host.name)
        except Unreachable as silence:
            report(f"warning: {silence}. Once it is back, run `kubewright repair {host.name}`.")

    # A worker that has yet to join is the next update's work.
    joined = {name for name, known in plan.deployed.nodes.items() if known.done or not known.begun.pool}
    await each([host for host in site.present() if host.name in joined], bring_back)
    report("Waiting for the nodes and the system's pods")
    addons = plan.cluster.addons
    await wait_until_ready(site.api, back, system_workloads(addons), network="flannel" in addons)


async def rejoin(site: Site, host: Host, pod_range: str) -> None:
    """`pod_range` is what the node's Node has, if there is one."""
    await site.ssh.job(host, Job("rejoin", {"pod-range": pod_range}))
    async for _ in attempts(120, pause=1):
        if await site.api.get("node", host.name):
            return await mark(site, node) if (node := site.plan.changes.get(host.name)) else None
    raise Failure(f"{host.name} has not registered again. Run `kubewright repair {host.name}`.")


async def _addons(stack: Stack, site: Site) -> None:
    """Under the provider's own field managers, so that a refresh finds nothing."""
    applied = stack.addons()
    for manager, item in applied:
        flags = ["--server-side", "--force-conflicts", f"--field-manager={manager}", "--filename=-"]
        await site.api.output("apply", *flags, stdin=json.dumps(item))
    kept = sorted({item["metadata"]["labels"][LABEL] for _, item in applied})
    await site.api.delete(_ADDON_KINDS, f"--selector={LABEL},{LABEL} notin ({','.join(kept)})")
