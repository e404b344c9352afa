"""After a restore, brings the cluster's own objects from the snapshot's time to the stack's."""

import json
from dataclasses import replace

from kubewright.job import Job
from kubewright.live import keys, lock
from kubewright.live.api import annotations
from kubewright.live.concurrency import each
from kubewright.live.failure import Failure, attempts
from kubewright.live.readiness import system_workloads, wait_until_ready
from kubewright.live.settling import mark, resolve_names
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.operations.stack import Report, Stack
from kubewright.plan.model import Plan
from kubewright.render.addons import LABEL, MANIFESTS
from kubewright.render.addons.objects import Object
from kubewright.render.control_plane import ENCRYPTION, cluster_job, encryption_config
from kubewright.render.etcd import CTL, RESTORING
from kubewright.render.node import STATUS, is_of_machine
from kubewright.spec.identity import Identity

_ADDON_KINDS = (
    "daemonsets,deployments,services,configmaps,poddisruptionbudgets,"
    "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,secrets,storageclasses,csidrivers"
)


async def catch_up(stack: Stack, site: Site, masters: list[Host], report: Report) -> None:
    """The nodes come first, since a webhook that needs them could refuse any other write."""
    report("Bringing the nodes, keys and add-ons up to date")
    plan, back = site.plan, await _nodes(site, report)
    await keys.reissue(site)
    files = {ENCRYPTION: encryption_config(site.trust.accepted("secrets-key"))}
    for host in masters:
        await site.ssh.job(host, replace(site.task("secrets-keys", host, forced=True), files=files))
    await keys.republish_authorities(site)
    await site.ssh.job(await site.api.masters.choose(), cluster_job(plan, site.trust))
    await _addons(stack, site, report)
    await lock.release(site.api)
    await site.etcd.masters.output([CTL, "del", RESTORING])
    report("Waiting for the nodes and the system's pods")
    addons = plan.cluster.addons
    try:
        await wait_until_ready(site.api, back, system_workloads(addons), network="flannel" in addons)
        if {"flannel", "kubeDns"} <= {*addons}:
            await resolve_names(site, masters[0])
    except Failure as failure:
        report(f"warning: {failure}\nSee `kubewright status`.")


async def _nodes(site: Site, report: Report) -> list[str]:
    """Returns those that are back."""
    known, back = site.plan.deployed.nodes, []
    ranges = {}
    for node in await site.api.items("nodes"):
        name = node["metadata"]["name"]
        left = STATUS in annotations(node) and name not in known and not is_of_machine(node)
        if left or _of_another_vm(site.plan, node):
            await site.api.delete("node", name)
        else:
            ranges[name] = node["spec"].get("podCIDR", "")

    async def bring_back(host: Host) -> None:
        try:
            await rejoin(site, host, ranges.get(host.name, ""))
            back.append(host.name)
        except Failure as failure:
            report(f"warning: {failure}. Mend that, and run `kubewright repair {host.name}`.")

    # A worker that has yet to join is the next update's work.
    joined = {name for name, node in known.items() if node.done or not node.begun.pool}
    await each([host for host in site.present() if host.name in joined], bring_back)
    return back


def _of_another_vm(plan: Plan, node: Object) -> bool:
    """The node has been rebuilt since the snapshot, and a Node's providerID cannot change."""
    change = plan.changes.get(node["metadata"]["name"])
    if not (change and change.wanted.kubelet.cloud_provider):
        return False
    return node["spec"].get("providerID") not in (None, plan.provider_id(change))


async def rejoin(site: Site, host: Host, pod_range: str) -> None:
    """`pod_range` is what the node's Node has, if there is one."""
    await site.ssh.job(host, Job("rejoin", {"pod-range": pod_range}))
    async for _ in attempts(120, pause=1):
        if await site.api.get("node", host.name):
            return await mark(site, node) if (node := site.plan.changes.get(host.name)) else None
    raise Failure(f"{host.name} has not registered again")


async def _addons(stack: Stack, site: Site, report: Report) -> None:
    """Under the provider's own field managers, so that a refresh finds nothing."""
    applied = stack.addons()
    for manager, item in applied:
        flags = ["--server-side", "--force-conflicts", f"--field-manager={manager}", "--filename=-"]
        try:
            await site.api.output("apply", *flags, stdin=json.dumps(item))
        except Failure as failure:
            # Such an object may wait for a webhook, or have been replaced since. The cluster works without.
            if item["metadata"]["labels"][LABEL] != MANIFESTS and item["kind"] != "StorageClass":
                raise
            cause = "" if Identity.of(item).is_secret else f" ({failure})"
            report(f"warning: {Identity.of(item)} was not applied{cause}. Run `pulumi refresh` and `up`.")
    kept = {Identity.of(item) for _, item in applied}
    for item in await site.api.items(_ADDON_KINDS, "--all-namespaces", f"--selector={LABEL}"):
        # An operator may copy the label to what it makes.
        if (found := Identity.of(item)) not in kept and not item["metadata"].get("ownerReferences"):
            which = [f"{found.kind}.{found.group}".rstrip("."), found.name, f"--namespace={found.namespace}"]
            await site.api.output("delete", *which, "--ignore-not-found", "--wait=false")
