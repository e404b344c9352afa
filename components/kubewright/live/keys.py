"""The parts of a rotation that lie inside the cluster, and not in any node's files."""

from collections.abc import Collection

from kubewright import pki
from kubewright.job import Job
from kubewright.live.concurrency import each
from kubewright.live.site import Site
from kubewright.render.addons import LABEL
from kubewright.render.addons.objects import NAMESPACE
from kubewright.rotation import Kind


async def stop_needing_old(site: Site, kinds: Collection[str]) -> None:
    """Comes right before the old keys are dropped, so that not even a restore in between can need them."""
    if {Kind.SECRETS, Kind.SERVICE_ACCOUNT} & {*kinds}:
        await reissue(site)
    if Kind.SERVICE_ACCOUNT in kinds:
        job = Job("tokens", {"key-id": pki.token_key_id(site.trust.in_use("service-account"))})
        await each(site.present(), lambda host: site.ssh.job(host, job))


async def reissue(site: Site) -> None:
    inputs = {
        "secrets-key": f"key{next(iter(site.trust.accepted('secrets-key')))}",
        "key-id": pki.token_key_id(site.trust.in_use("service-account")),
    }
    await site.ssh.job(await site.api.masters.choose(), Job("reissue", inputs))


async def forget_old_authorities(site: Site) -> None:
    await republish_authorities(site)
    # A pod reads the CAs once, as it starts.
    for selector in (LABEL, "k8s-app=kube-proxy"):
        await site.api.output("rollout", "restart", "daemonsets,deployments", "-n", NAMESPACE, "-l", selector)


async def republish_authorities(site: Site) -> None:
    """The API servers only ever add to the CAs that they publish for their extensions."""
    await site.api.delete("configmap", "extension-apiserver-authentication")
