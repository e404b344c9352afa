"""A Pulumi program that exports what the lookups say: of a template, and of names that do not exist."""

import pulumi
import pulumi_vsphere as vsphere

inside = {"datacenter_id": vsphere.get_datacenter("lab").id}

template = vsphere.get_virtual_machine(name="/lab/vm/debian-13", **inside)
scanned = vsphere.get_virtual_machine(
    uuid=template.id, scsi_controller_scan_count=4, sata_controller_scan_count=4, nvme_controller_scan_count=4
)
pulumi.export("scanned", [scanned.scsi_type, len(scanned.disks)])
pulumi.export(
    "template",
    {
        "firmware": template.firmware,
        "secureBoot": template.efi_secure_boot_enabled,
        "scsiType": template.scsi_type,
        "disks": [[disk.size, disk.unit_number, disk.thin_provisioned] for disk in template.disks],
        "cards": template.network_interface_types,
        "vappTransports": template.vapp_transports,
    },
)
pulumi.export("top", vsphere.get_folder("/lab/vm").id)

missing = {
    "datacenter": {"name": "nowhere"},
    "folder": {"path": "/lab/vm/nowhere"},
    **dict.fromkeys(
        ["compute_cluster", "datastore", "network", "virtual_machine"], {"name": "nowhere"} | inside
    ),
}
for kind, arguments in missing.items():
    try:
        getattr(vsphere, f"get_{kind}")(**arguments)
    except Exception as error:
        pulumi.export(kind, str(error))
