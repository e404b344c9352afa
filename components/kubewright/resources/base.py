"""What the components share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import pulumi
from pulumi.resource import DependencyResource

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.order import Phase, Task
from kubewright.state import State, resource_name
from kubewright.trust import Trust
lazy from kubewright.live.site import Site

After = Sequence[pulumi.Resource]
Action = Callable[[], Awaitable[object]]


@dataclass(frozen=True, repr=False)
class Context:
    name: str
    state: State
    plan: Plan
    trust: Trust
    moids: dict[str, pulumi.Output[str]] = field(default_factory=dict)  # of the VMs declared so far
    addresses: dict[str, pulumi.Output[str] | str] = field(default_factory=dict)  # likewise

    @cached_property
    def site(self) -> Site:
        return Site(self.plan, self.trust)

    def api_tunnel(self) -> str | None:
        """Where this process offers the API from behind a bastion.

        The port changes with each update that has work. That makes the engine configure the Kubernetes
        provider anew, where a refresh before the program has found the tunnel closed.
        """
        cluster, bastion = self.plan.cluster, self.site.bastion if self.plan.spec.bastion.host else None
        return bastion.forward(cluster.api_address, f"{cluster.name}/{cluster.update}") if bastion else None

    def name_of(self, phase: Phase, node: Change | None = None) -> str:
        return resource_name(self.name, Task(phase, node.name if node else None))

    def with_address(self, node: Change, vm: pulumi.Resource) -> pulumi.Resource:
        """Notes a VM's UUID, and where it is reached. Under DHCP, only the VM itself can tell."""
        plan, identity = self.plan, node.wanted.identity

        def note(reported: Sequence[str] | None) -> str:
            if not (lease := identity.lease(reported or [], plan.address(node) or None)):
                raise pulumi.RunError(
                    f"{node.name} reports no address in {plan.spec.network.subnet}. "
                    "Check the DHCP server and the template's VMware Tools, then run `pulumi up --refresh`."
                )
            plan.leases[node.name] = lease
            return lease

        vm.uuid.apply(lambda uuid: plan.uuids.update({node.name: uuid}))  # type: ignore[attr-defined]
        leased: pulumi.Output[Sequence[str]] = vm.guest_ip_addresses  # type: ignore[attr-defined]
        self.addresses[node.name] = leased.apply(note) if identity.dhcp else identity.address
        return vm


class Part(pulumi.ComponentResource):
    def __init__(self, kind: str, context: Context, parent: pulumi.Resource) -> None:
        super().__init__(
            f"kubewright:index:{kind}", context.name, None, pulumi.ResourceOptions(parent=parent)
        )
        self._context, self._plan = context, context.plan


def secret(text: pulumi.Output[str]) -> pulumi.Output[str]:
    return cast("pulumi.Output[str]", pulumi.Output.secret(text))


def before_change(name: str, action: Action | None) -> pulumi.ResourceHookBinding | None:
    """Runs an action in this process before a resource is created or updated, and never in a preview.

    Only a hook that comes before can stop the update: the engine lets dependants go on after any other.
    """
    if not action:
        return None

    async def run(_: pulumi.ResourceHookArgs) -> None:
        await action()

    hook = pulumi.ResourceHook(name, run)
    return pulumi.ResourceHookBinding(before_create=[hook], before_update=[hook])


async def _by_urn(resources: After) -> After:
    """The same edges for the engine, and the end of the SDK's search for cycles.

    That search recurses through all that came before, for each edge, and overflows in a lane of 170 workers.
    """
    return [DependencyResource(urn) for resource in resources if (urn := await resource.urn.future())]


def checkpoint(
    name: str,
    value: pulumi.Input[Any],
    parent: pulumi.Resource,
    after: After,
    action: Action | None = None,
    *,
    protect: bool | None = None,
) -> pulumi.Stash:
    """Stores a value. When that is new or different, the action must succeed first."""
    earlier: pulumi.Output[After] = pulumi.Output.from_input(_by_urn(after))
    options = pulumi.ResourceOptions(
        parent=parent, depends_on=earlier, hooks=before_change(name, action), protect=protect
    )
    return pulumi.Stash(name, input=value, opts=options)
