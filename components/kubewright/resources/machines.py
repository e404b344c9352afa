"""Everything in vCenter: the folders, the VMs and the rules that keep masters apart."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import pulumi
import pulumi_vsphere as vsphere

from kubewright.plan.change import Change
from kubewright.plan.order import Phase
from kubewright.plan.records import Machine
from kubewright.render.host import install_job
from kubewright.render.mark import name_in_vcenter
from kubewright.resources.base import After, Context, Part
from kubewright.resources.folders import declare_folders, path_of
from kubewright.resources.inventory import Inventory
from kubewright.resources.leftovers import Leftovers
from kubewright.resources.step import step
from kubewright.resources.teardown import Teardown
from kubewright.resources.vm import declare_vm, moid_once_placed


def _refuse_a_clone(vm: pulumi.ResourceHookArgs) -> None:
    """Its node would get no drain or check of the quorum. `up --refresh` plans from before the refresh."""
    raise pulumi.RunError(
        f"{vm.name} would be cloned anew, which the plan does not know of. If the VM is gone, run "
        "`pulumi refresh`, and then `pulumi up`. To rebuild a node, raise its generation."
    )


class Machines(Part):
    def __init__(self, context: Context, inventory: Inventory, parent: pulumi.Resource) -> None:
        super().__init__("Machines", context, parent)
        self._places, datacenter_id = inventory.places, inventory.datacenter_id
        self._masters = defaultdict[str, list[vsphere.VirtualMachine]](list)  # by compute cluster
        self._name_of = partial(name_in_vcenter, self._plan.cluster.name)
        self.leftovers = Leftovers(context, self, datacenter_id, self._name_of)
        # The state lists a VM that a rebuild has deleted until its successor is made.
        doomed = [self._plan.deployed.nodes[node].machine for node in self.leftovers.cloning]
        self._gone = [machine for machine in doomed if machine and self._is_gone(machine)]
        paths = {
            path_of(self._plan.cluster.name, node.wanted.location) for node in self._plan.changes.values()
        }
        self.folders = declare_folders(context, sorted(paths), datacenter_id, self.leftovers, self)
        self._rule = self._name_of("masters")
        self.teardown = Teardown(context, self, datacenter_id, [*self.folders.values()], self._rule)
        in_previews_too = pulumi.ResourceHookOptions(on_dry_run=True)
        self._unplanned = pulumi.ResourceHook(f"{context.name}/unplanned", _refuse_a_clone, in_previews_too)

    def _is_gone(self, machine: Machine) -> bool:
        try:
            vsphere.get_virtual_machine(uuid=machine.uuid, opts=pulumi.InvokeOptions(parent=self))
        except Exception as error:  # The SDK raises nothing more specific.
            if "not found" not in str(error):
                raise
            return True
        return False

    def machine(self, node: Change, after: After) -> vsphere.VirtualMachine:
        place, teardown = self._places[node.name], self.teardown
        exists = node.kept_machine and node.kept_machine not in self._gone
        vm = declare_vm(
            self._context,
            node,
            place,
            name=self._name_of(node.name),
            folder=self.folders[path_of(self._plan.cluster.name, node.wanted.location)].path,
            owner=teardown.owner,
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[*after, teardown.step],
                deleted_with=teardown.step,
                hooks=pulumi.ResourceHookBinding(before_create=[self._unplanned] if exists else []),
            ),
        )
        self._context.moids[node.name] = moid_once_placed(vm, node, place)
        if node.master:
            self._masters[place.cluster_id].append(vm)
        return vm

    def install(self, node: Change, after: After) -> pulumi.Resource:
        if node.deployed and node.kept_machine in self._gone:  # Its rebuild was taken back too late.
            node = replace(node, deployed=replace(node.deployed, installed=False))
        return step(
            self._context, self, after, node, Phase.INSTALL, settings=node.wanted.host, job=install_job
        )

    def keep_masters_apart(self) -> None:
        """A rule reaches only the VMs of one compute cluster, and needs two."""
        for cluster_id, masters in self._masters.items():
            if not self._plan.spec.control_plane.anti_affinity or len(masters) < 2:
                continue
            name = f"{self._context.name}/masters-apart.{cluster_id}"
            vsphere.ComputeClusterVmAntiAffinityRule(
                name,
                name=self._rule,
                compute_cluster_id=cluster_id,
                virtual_machine_ids=[vm.id for vm in masters],
                # vCenter drops a deleted VM from a rule, after which an update of the rule can fail.
                opts=pulumi.ResourceOptions(
                    parent=self,
                    replace_on_changes=["virtualMachineIds"],
                    delete_before_replace=True,
                    deleted_with=self.teardown.step,
                    hooks=self.leftovers.before_rule(name, cluster_id, self._rule),
                ),
            )

    async def holds_foreign_disks(self, machine: Machine) -> bool:
        """As vCenter has it now."""
        if machine in self._gone:
            return False
        found = vsphere.get_virtual_machine_output(
            uuid=machine.uuid,
            # As many as a VM can have. By default the lookup misses every SATA disk, and further buses.
            scsi_controller_scan_count=4,
            sata_controller_scan_count=4,
            nvme_controller_scan_count=4,
            opts=pulumi.InvokeOptions(parent=self),
        )
        return len(await found.disks.future() or []) > machine.birth.identity.own_disks
