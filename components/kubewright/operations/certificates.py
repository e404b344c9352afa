"""Every expiry, and renewing over SSH alone."""

from datetime import datetime, timedelta
from typing import NamedTuple

from kubewright import pki
from kubewright.live.concurrency import each
from kubewright.live.facts import Facts, survey
from kubewright.live.failure import Failure
from kubewright.live.settling import healthy, settle
from kubewright.operations.stack import Report, Stack
from kubewright.plan.change import Change
from kubewright.render.kubelet import renewal_job
from kubewright.state import ADMIN
from kubewright.trust import AUTHORITIES

STACK = "(stack)"


class Expiry(NamedTuple):
    at: datetime
    holder: str
    name: str
    notice: timedelta
    """With less than this left, whatever should have renewed it has not."""
    remedy: str

    def is_due(self, now: datetime) -> bool:
        return self.at - now < self.notice


def expiries(stack: Stack, facts: dict[str, Facts]) -> list[Expiry]:
    """Soonest first."""
    life, trust = stack.plan.spec.certificate_life, stack.trust
    found = [
        Expiry(pki.expiry(trust.in_use(name)), STACK, name, timedelta(days=365), "kubewright rotate ca")
        for name in AUTHORITIES
    ]
    if admin := stack.state.credential(ADMIN):
        found.append(Expiry(pki.expiry(admin), STACK, "the exported kubeconfig", life / 6, "pulumi up"))
    # A kubelet renews with a tenth of the life left, at the latest.
    found += [
        Expiry(end, node, file, life / 12, "kubewright certs renew")
        for node, known in facts.items()
        for file, end in known.expiries.items()
        if stack.deployed.nodes[node].done
    ]
    return sorted(found)


async def renew(stack: Stack, report: Report) -> None:
    """One master at a time. Needs neither the API nor etcd, so it also revives a cluster that has expired."""
    site, plan = stack.site(), stack.plan
    facts, silent = await survey(site, site.present())
    nodes = [node for name in facts if (node := plan.changes.get(name)) and node.applied]
    masters, workers = [node for node in nodes if node.master], [node for node in nodes if not node.master]

    async def renew_kubelet(node: Change) -> None:
        # Where a rotation has stopped halfway, the job would bring CAs that the node is not ready for.
        if node.applied and node.applied.kubelet.keys == node.wanted.kubelet.keys:
            await site.ssh.job(site.host(node), renewal_job(plan, node, stack.trust))

    for master in masters:
        report(f"Renewing {master.name}")
        # The kubelet first: a restart ends its long pauses between tries to start an expired control plane.
        await renew_kubelet(master)
        await site.run_task("renew", site.host(master), forced=True)
    await each(masters, lambda master: healthy(site, master))
    if workers:
        report("Renewing the workers")
        await each(workers, renew_kubelet)
    if stack.deployed.unfinished:
        report("The last update did not finish. Run `pulumi up`, which renews what it has yet to change.")
    else:
        await each(nodes, lambda node: settle(site, node))
    if silent:
        raise Failure(f"{' '.join(text + '.' for text in silent.values())} Run this again once it is back.")
