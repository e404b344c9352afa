"""One worker in a stack of its own, as the machine controller runs it. Its cluster is another stack's."""

import pulumi

from kubewright.plan.order import Phase
from kubewright.render.handover import Home
from kubewright.render.host import install_job
from kubewright.render.kubelet import kubelet_job
from kubewright.resources.base import Action, Context
from kubewright.resources.inventory import look_up
from kubewright.resources.step import step
from kubewright.resources.vm import declare_vm
from kubewright.state import WORKER_TYPE


class Worker(pulumi.ComponentResource):
    def __init__(self, context: Context, home: Home, vm_name: str, admit: Action) -> None:
        """The plan has this one node. `admit` comes right before its kubelet's step. Raises Refused."""
        super().__init__(WORKER_TYPE, context.name)
        (node,) = context.plan.changes.values()
        place = look_up(context.plan, self, folders=False).places[node.name]
        options = pulumi.ResourceOptions(parent=self)
        vm = declare_vm(
            context, node, place, name=vm_name, folder=home.folder, owner=home.owner, opts=options
        )
        context.moids[node.name] = vm.moid
        built, wanted = [context.with_address(node, vm)], node.wanted
        installed = [step(context, self, built, node, Phase.INSTALL, settings=wanted.host, job=install_job)]
        step(
            context,
            self,
            installed,
            node,
            Phase.KUBELET,
            settings=wanted.kubelet,
            job=kubelet_job,
            first=admit,
        )
        self.register_outputs({})
