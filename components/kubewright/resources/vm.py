"""One node's VM, in a folder that exists."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pulumi
import pulumi_vsphere as vsphere

from kubewright.plan.change import Change
from kubewright.plan.order import Phase
from kubewright.render.cloud_init import guestinfo
from kubewright.render.mark import mark
from kubewright.resources.base import Context
from kubewright.resources.drift import ignored_changes
from kubewright.resources.inventory import Place, Source

_LEASE_MINUTES = 5


def declare_vm(
    context: Context,
    node: Change,
    place: Place,
    *,
    name: str,
    folder: pulumi.Input[str],
    owner: str,
    opts: pulumi.ResourceOptions,
) -> vsphere.VirtualMachine:
    """`owner` goes into the mark by which a destroy knows the VM."""
    resource_name, birth = context.name_of(Phase.MACHINE, node), context.plan.birth(node)
    built = context.state.outputs(resource_name) if node.kept_machine else {}
    source, size, location = place.source or _as_built(built), node.wanted.size, node.wanted.location
    # Other tools tag VMs too, and the provider detaches every tag that it has seen and is not given.
    tags = {*(built.get("tags") or [])} - {*place.dropped_tag_ids} | {*place.tag_ids}
    dhcp, reserved_gib = birth.identity.dhcp, location.memory_reservation_gib
    first_boot = guestinfo(node.name, birth, node.wanted.host.dns_servers, context.trust)
    return vsphere.VirtualMachine(
        resource_name,
        name=name,
        folder=folder,
        resource_pool_id=place.pool_id,
        datastore_id=place.datastore_id,
        datastore_cluster_id=place.datastore_cluster_id,
        storage_policy_id=place.policy_id,
        tags=sorted(tags) or None,
        num_cpus=size.cpus,
        memory=size.memory_mib,
        cpu_reservation=location.cpu_reservation_mhz,
        memory_reservation=reserved_gib and reserved_gib * 1024,
        guest_id=source.guest_id,
        firmware=source.firmware,
        efi_secure_boot_enabled=source.secure_boot,
        scsi_type=source.scsi_type,
        enable_disk_uuid=True,
        network_interfaces=[
            {
                "network_id": network_id,
                "adapter_type": source.adapter_type,
                "use_static_mac": True,
                "mac_address": mac_address,
            }
            for network_id, mac_address in zip(place.network_ids, birth.mac_addresses, strict=True)
        ],
        disks=[*_disks(node, source, place.policy_id)],
        clone=vsphere.VirtualMachineCloneArgs(
            template_uuid=source.uuid, linked_clone=birth.origin.linked_clone or None
        ),
        extra_config=pulumi.Output.secret(first_boot | mark(owner, name, birth.identity.own_disks)),
        wait_for_guest_net_timeout=_LEASE_MINUTES if dhcp else 0,
        # An address from a router's advertisement would end the wait before DHCP has answered.
        ignored_guest_ips=["::/0"] if dhcp else None,
        replace_trigger=json.dumps(birth.stored()),
        opts=opts.merge(
            pulumi.ResourceOptions(
                delete_before_replace=True,
                ignore_changes=ignored_changes(node),
                additional_secret_outputs=["extraConfig"],
            )
        ),
    )


def moid_once_placed(vm: vsphere.VirtualMachine, node: Change, place: Place) -> pulumi.Output[str]:
    """Stops the node's turn if its VM has not moved.

    The provider stores a migration that failed as if it had succeeded. Its next update only reads the truth.
    """
    if not node.migrated or pulumi.runtime.is_dry_run():
        return vm.moid

    way_out = "Run `pulumi up` again to repeat it."
    if place.datastore_cluster_id:  # The provider moves a VM into one only when the id changes.
        way_out = "Take the edit back, run `pulumi up`, and make it again."

    def check(found: list[Any]) -> str:
        moid, pool_id, datastore_id = found
        if pool_id != place.pool_id or datastore_id not in place.arrival_ids:
            raise pulumi.RunError(f"{node.name} has not moved, as its last migration failed. {way_out}")
        return str(moid)

    return pulumi.Output.all(vm.moid, vm.resource_pool_id, vm.datastore_id).apply(check)


def _disks(node: Change, source: Source, policy_id: str | None) -> Iterator[vsphere.VirtualMachineDiskArgs]:
    sizes = {"disk0": node.wanted.size.disk_gib, "etcd": node.wanted.identity.etcd_disk_gib}
    for unit, (label, size) in enumerate(sizes.items()):
        if size:
            yield vsphere.VirtualMachineDiskArgs(
                label=label,
                size=size,
                unit_number=unit,
                thin_provisioned=source.thin,
                eagerly_scrub=source.eager,
                storage_policy_id=policy_id,
            )


def _as_built(vm: Mapping[str, Any]) -> Source:
    disk = next(disk for disk in vm["disks"] if disk["label"] == "disk0")
    return Source(
        uuid=vm["clone"]["templateUuid"],
        firmware=vm["firmware"],
        secure_boot=vm.get("efiSecureBootEnabled"),
        guest_id=vm.get("guestId"),
        scsi_type=vm["scsiType"],
        adapter_type=vm["networkInterfaces"][0]["adapterType"],
        thin=disk["thinProvisioned"],
        eager=disk["eagerlyScrub"],
    )
