"""Turns a script and its inputs into a remote step."""

from collections.abc import Callable

import pulumi
from pulumi_command import remote

from kubewright.job import Job, command
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.order import Phase
from kubewright.plan.records import Record
from kubewright.render.cloud_init import USER
from kubewright.resources.base import Action, After, Context, before_change, secret
from kubewright.trust import Trust

# The provider pauses five seconds at most between tries, so a new VM gets over ten minutes to boot.
_DIALS_AT_BOOT, _DIALS = 130, 20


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
    fresh = not (node.kept_machine and node.deployed and node.deployed.installed)
    host_key = trust.boot_key if fresh and phase is Phase.INSTALL else trust.host_key
    address = context.addresses[node.name]
    connection = remote.ConnectionArgs(
        host=address,
        user=USER,
        private_key=trust.in_use("ssh").private,
        host_key=host_key(node.name, plan.birth(node).update).public,
        dial_error_limit=_DIALS_AT_BOOT if (fresh or node.rebooted) else _DIALS,
        per_dial_timeout=5,
    )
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
