"""Turns a script and its inputs into a remote step."""

from collections.abc import Callable
from functools import partial

import pulumi
from pulumi_command import remote

from kubewright.job import Job, command
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.order import Phase
from kubewright.plan.records import Record
from kubewright.render.cloud_init import USER
from kubewright.resources.base import Action, After, Context, before_change, secret
from kubewright.spec.model import Spec
from kubewright.trust import Trust
lazy from kubewright.live.ssh import Host

# The provider pauses five seconds at most between tries, so a new VM gets over ten minutes to boot.
_DIALS_AT_BOOT, _DIALS = 130, 20
_BOOT_SECONDS = 5 * _DIALS_AT_BOOT


def step(
    context: Context,
    parent: pulumi.Resource,
    after: After,
    node: Change,
    phase: Phase,
    *,
    settings: Record | None,
    job: Callable[[Plan, Change, Trust], Job],
    first: Action | None = None,
) -> remote.Command:
    """Runs again when the VM or `settings` change, or the node is retried: never for a change of text."""
    assert settings
    plan, trust, name = context.plan, context.trust, context.name_of(phase, node)
    fresh = not node.kept_installed
    key_of = trust.boot_key if fresh and phase is Phase.INSTALL else trust.host_key
    host_key = key_of(node.name, plan.birth(node).update).public
    address = context.addresses[node.name]
    connection = remote.ConnectionArgs(
        host=address,
        user=USER,
        private_key=trust.in_use("ssh").private,
        host_key=host_key,
        dial_error_limit=_DIALS_AT_BOOT if (fresh or node.rebooted) else _DIALS,
        per_dial_timeout=5,
        proxy=_proxy(plan.spec),
    )
    if connection.proxy and (node.rebooted or (fresh and phase is Phase.INSTALL)):
        first = partial(_once_booted, context, node, host_key, first)
    # Packed once its turn has come, since a job may hold a credential that lasts minutes.
    stdin = pulumi.Output.all(address, *(resource.urn for resource in after)).apply(
        lambda _: job(plan, node, trust).packed()
    )
    leased = [address] if node.wanted.identity.dhcp and phase is Phase.KUBELET else []
    return remote.Command(
        name,
        connection=connection,
        create=command(phase.replace("_", "-"), node.name),
        stdin=secret(stdin),
        triggers=[context.moids[node.name], settings.digest(), node.wanted.retries, *leased],
        add_previous_output_in_env=False,
        logging=remote.Logging.STDERR,
        opts=pulumi.ResourceOptions(
            parent=parent,
            depends_on=list(after),
            ignore_changes=["connection", "create", "stdin"],
            hooks=before_change(name, first),
        ),
    )


def _proxy(spec: Spec) -> remote.ProxyConnectionArgs | None:
    if not (bastion := spec.bastion).host:
        return None
    return remote.ProxyConnectionArgs(
        host=bastion.host,
        port=bastion.port,
        user=bastion.user,
        private_key=spec.secrets()["bastionPrivateKey"],
        host_key=bastion.host_key,
        dial_error_limit=_DIALS,
    )


async def _once_booted(context: Context, node: Change, host_key: str, then: Action | None) -> None:
    """Through a bastion the provider tries one handshake only, which a machine that is booting may refuse."""
    await context.site.ssh.wait_for(Host(node.name, context.plan.address(node), host_key), _BOOT_SECONDS)
    if then:
        await then()
