"""Everything in vCenter: the inventory, the folder, the VMs and the rule that keeps masters apart."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pulumi
import pulumi_vsphere as vsphere

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.order import Phase
from kubewright.plan.records import Machine
from kubewright.problems import Problem, Refused, refuse
from kubewright.render.cloud_init import guestinfo
from kubewright.render.host import install_job
from kubewright.render.mark import mark
from kubewright.resources.base import After, Context, Part
from kubewright.resources.drift import ignored_changes
from kubewright.resources.leftovers import Leftovers
from kubewright.resources.step import step
from kubewright.resources.teardown import Teardown

_LONGEST_NAME = 80  # vCenter's limit


class Inventory(NamedTuple):
    datacenter_id: str
    cluster: vsphere.GetComputeClusterResult
    datastore: vsphere.GetDatastoreResult
    network: vsphere.GetNetworkResult
    template: vsphere.GetVirtualMachineResult


def look_up(plan: Plan, parent: pulumi.Resource) -> Inventory:
    """Raises Refused, with each name that vCenter lacks under the key that gave it."""
    placement, problems = plan.spec.placement, []
    first = next(iter(plan.changes.values())).wanted

    def find(key: str, name: str, function: Callable[..., Any], **scope: str) -> Any:
        try:
            return function(name=name, **scope, opts=pulumi.InvokeOptions(parent=parent))
        except Exception as error:  # The SDK raises nothing more specific.
            problems.append(_lookup_problem(key, name, " ".join(str(error).split())))
            return None

    datacenter = find("placement.datacenter", placement.datacenter, vsphere.get_datacenter)
    refuse(problems)
    names: list[tuple[str, str, Callable[..., Any]]] = [
        ("placement.computeCluster", first.location.compute_cluster, vsphere.get_compute_cluster),
        ("placement.datastore", str(first.location.datastore), vsphere.get_datastore),
        ("network.portGroup", plan.spec.network.port_group, vsphere.get_network),
        ("placement.template", first.origin.template, vsphere.get_virtual_machine),
    ]
    inventory = Inventory(datacenter.id, *(find(*name, datacenter_id=datacenter.id) for name in names))
    refuse([*problems, *(_template_problems(plan, inventory.template) if inventory.template else [])])
    return inventory


def _lookup_problem(key: str, name: str, error: str) -> Problem:
    if "not found" in error:
        return Problem(key, f"vCenter has no {name!r} there. Check the name, and that this user may see it.")
    if "multiple" in error:
        return Problem(key, f"vCenter has more than one {name!r}. Write its whole inventory path.")
    return Problem(key, f"cannot be looked up: {error.rstrip('.')}. Check this user's rights in vCenter.")


def _template_problems(plan: Plan, template: vsphere.GetVirtualMachineResult) -> Iterator[Problem]:
    if template.vapp_transports:
        message = (
            "has vApp options, which cloud-init would read instead of ours. Turn them off in the template."
        )
        yield Problem("placement.template", message)
    if len(template.disks) != 1:
        yield Problem("placement.template", f"has {len(template.disks)} disks. Use a template with one.")
        return
    least = int(template.disks[0].size)
    for node in plan.changes.values():
        if not node.kept_machine and node.wanted.size.disk_gib < least:
            yield Problem(
                f"{node.group_key}.diskGib", f"is smaller than the template's disk. Use {least} or more."
            )


class Machines(Part):
    def __init__(self, context: Context, inventory: Inventory, parent: pulumi.Resource) -> None:
        name = f"{context.name}/folder"
        if (
            context.state.outputs(name).get("datacenterId", inventory.datacenter_id)
            != inventory.datacenter_id
        ):
            message = (
                "a cluster cannot move to another datacenter. Set it back, or build a new cluster there."
            )
            raise Refused([Problem("placement.datacenter", message)])
        super().__init__("Machines", context, parent)
        self._inventory, self._masters = inventory, list[vsphere.VirtualMachine]()
        path = self._plan.cluster.name[-_LONGEST_NAME:]
        self.leftovers = Leftovers(context, self, inventory.datacenter_id, self._vm_name)
        # The state lists a VM that a rebuild has deleted until its successor is made.
        doomed = [self._plan.deployed.nodes[node].machine for node in self.leftovers.cloning]
        self._gone = [machine for machine in doomed if machine and self._is_gone(machine)]
        self._folder = vsphere.Folder(
            name,
            path=path,
            type="vm",
            datacenter_id=inventory.datacenter_id,
            opts=pulumi.ResourceOptions(
                parent=self, deleted_with=self, hooks=self.leftovers.before_folder(name, path)
            ),
        )
        self.teardown = Teardown(
            context,
            self,
            inventory.datacenter_id,
            [self._folder],
            f"{self._plan.cluster.name}-masters"[-_LONGEST_NAME:],
        )

    def _is_gone(self, machine: Machine) -> bool:
        try:
            vsphere.get_virtual_machine(uuid=machine.uuid, opts=pulumi.InvokeOptions(parent=self))
        except Exception as error:  # The SDK raises nothing more specific.
            if "not found" not in str(error):
                raise
            return True
        return False

    def _vm_name(self, node: str) -> str:
        return f"{self._plan.cluster.name}-{node}"[-_LONGEST_NAME:]

    def machine(self, node: Change, after: After) -> pulumi.Resource:
        inventory, template, size = self._inventory, self._inventory.template, node.wanted.size
        birth = self._plan.birth(node)
        vm = vsphere.VirtualMachine(
            self._context.name_of(Phase.MACHINE, node),
            name=self._vm_name(node.name),
            folder=self._folder.path,
            resource_pool_id=inventory.cluster.resource_pool_id,
            datastore_id=inventory.datastore.id,
            num_cpus=size.cpus,
            memory=size.memory_mib,
            guest_id=template.guest_id,
            firmware=template.firmware,
            efi_secure_boot_enabled=template.efi_secure_boot_enabled,
            scsi_type=template.scsi_type,
            enable_disk_uuid=True,
            network_interfaces=[
                {
                    "network_id": inventory.network.id,
                    "adapter_type": [*template.network_interface_types, "vmxnet3"][0],
                }
            ],
            disks=[
                {
                    "label": "disk0",
                    "size": size.disk_gib,
                    "thin_provisioned": template.disks[0].thin_provisioned,
                    "eagerly_scrub": template.disks[0].eagerly_scrub,
                }
            ],
            clone={"template_uuid": template.id},
            extra_config=pulumi.Output.secret(
                guestinfo(node.name, birth, node.wanted.host.dns_servers, self._context.trust)
                | mark(self.teardown.owner, self._vm_name(node.name), 1)
            ),
            wait_for_guest_net_timeout=0,
            replace_trigger=json.dumps(birth.stored()),
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[*after, self.teardown.step],
                deleted_with=self.teardown.step,
                delete_before_replace=True,
                ignore_changes=ignored_changes(node),
                additional_secret_outputs=["extraConfig"],
            ),
        )
        self._context.moids[node.name] = vm.moid
        if node.master:
            self._masters.append(vm)
        return vm

    def install(self, node: Change, after: After) -> pulumi.Resource:
        if node.deployed and node.kept_machine in self._gone:  # Its rebuild was taken back too late.
            node = replace(node, deployed=replace(node.deployed, installed=False))
        return step(
            self._context, self, after, node, Phase.INSTALL, settings=node.wanted.host, job=install_job
        )

    def keep_masters_apart(self) -> None:
        if not self._plan.spec.control_plane.anti_affinity or len(self._masters) < 2:
            return
        name, rule = (
            f"{self._context.name}/masters-apart",
            f"{self._plan.cluster.name}-masters"[-_LONGEST_NAME:],
        )
        vsphere.ComputeClusterVmAntiAffinityRule(
            name,
            name=rule,
            compute_cluster_id=self._inventory.cluster.id,
            virtual_machine_ids=[vm.id for vm in self._masters],
            # vCenter drops a deleted VM from a rule, after which an update of the rule can fail.
            opts=pulumi.ResourceOptions(
                parent=self,
                deleted_with=self.teardown.step,
                replace_on_changes=["virtualMachineIds"],
                delete_before_replace=True,
                hooks=self.leftovers.before_rule(name, self._inventory.cluster.id, rule),
            ),
        )

    async def count_disks(self, machine: Machine) -> int:
        """As vCenter has them now."""
        if machine in self._gone:
            return 0
        found = vsphere.get_virtual_machine_output(
            uuid=machine.uuid, scsi_controller_scan_count=4, opts=pulumi.InvokeOptions(parent=self)
        )
        return len(await found.disks.future() or [])
