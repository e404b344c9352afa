"""The stack's side of the machine controller."""

import pulumi

from kubewright.live.failure import Failure
from kubewright.plan.machine_controller import is_at_stake
from kubewright.problems import Refused
from kubewright.render.addons.machine_controller import objects
from kubewright.render.addons.objects import Object
from kubewright.render.handover import Handover, Home
from kubewright.resources.base import Context
from kubewright.resources.folders import path_of
from kubewright.resources.inventory import Inventory
from kubewright.resources.machines import Machines
from kubewright.spec.machine_controller import ADDON
lazy from kubewright.live import machines


def addon(context: Context, machines: Machines, inventory: Inventory) -> dict[str, list[Object]]:
    """Its VMs go in a folder of the stack's, with the stack's mark, so that a destroy finds them."""
    plan = context.plan
    if ADDON not in plan.cluster.addons:
        return {}
    folder = min(path_of(plan.cluster.name, master.wanted.location) for master in plan.masters)
    home = Home(owner=machines.teardown.owner, datacenter_id=inventory.datacenter_id, folder=folder)
    return {ADDON: objects(plan, Handover.of(plan, context.trust, home))}


def check_in_preview(context: Context) -> None:
    """Machines are in no state of this stack's, so the preview must ask the cluster. An update asks again."""
    if not (pulumi.runtime.is_dry_run() and context.plan.has_work and is_at_stake(context.plan)):
        return

    async def check() -> bool:
        try:
            problems = await machines.problems(context.plan, context.site.api)
        except Failure as failure:
            raise pulumi.RunError(f"addons.{ADDON}: cannot tell whether Machines exist: {failure}") from None
        if problems:
            raise pulumi.RunError(Refused(problems).report(f"The config of cluster {context.name}"))
        return True

    _: pulumi.Output[bool] = pulumi.Output.from_input(check())  # The program waits for every Output.
