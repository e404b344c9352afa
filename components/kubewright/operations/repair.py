"""Runs one node's steps again, as the last update ran them."""

import secrets

from kubewright.live.facts import survey
from kubewright.live.failure import BadInput, Failure
from kubewright.live.making_room import make_room
from kubewright.live.master_lock import MasterLock
from kubewright.live.settling import healthy, settle
from kubewright.operations.catching_up import rejoin
from kubewright.operations.stack import Report, Stack
from kubewright.render.control_plane import control_plane_job
from kubewright.render.etcd import etcd_job
from kubewright.render.host import install_job
from kubewright.render.kubelet import kubelet_job
from kubewright.render.upkeep import upkeep_job


async def repair(stack: Stack, name: str, report: Report) -> None:
    """A service restarts only if it was stopped or its files had changed, but for the kubelet."""
    site, plan = stack.site(), stack.plan
    if not (node := plan.changes.get(name)):
        raise BadInput(f"There is no node {name}. `kubewright status` lists them.")
    if node.visited:
        raise Failure(
            f"The last update did not finish on {name}. `pulumi up` goes on with it, and repairs it."
        )
    host = site.host(node)
    facts, silent = await survey(site, [host], "files_and_services")
    if silent:
        raise Failure(f"{silent[name]}. Start its VM, or raise its generation to rebuild it.")
    for kind in ("drifted", "stopped"):
        for item in facts[name][kind]:
            report(f"{name}: {item} has {kind}")
    lock = MasterLock(site.etcd, f"repair/{secrets.token_hex(4)}")
    try:
        if node.master:
            await make_room(site, lock, name, repairing=True)
        steps = [etcd_job, control_plane_job, kubelet_job] if node.master else [kubelet_job]
        for step in [install_job, *steps]:
            await site.ssh.job(host, step(plan, node, stack.trust))
        await healthy(site, node)
        registered = await site.api.get("node", name)
        await rejoin(site, host, registered["spec"].get("podCIDR", "") if registered else "")
        await settle(site, node)
        if node.master:
            await site.ssh.job(host, upkeep_job(plan, node, stack.trust))
    finally:
        await lock.release()
