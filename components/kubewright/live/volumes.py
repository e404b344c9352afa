"""Takes volumes' disks off a VM, since vCenter deletes a VM with every disk that it holds."""

from collections.abc import Iterator, Sequence
from typing import Any

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Session, vim

_DEVICES = "config.hardware.device"


def detach_volumes(session: Session, vm: Any, own_disks: int) -> None:
    """Returns only when the VM, which should be off, can be deleted with no loss. The disks' files stay."""
    found = session.read([vm], "name", "snapshot", _DEVICES).get(vm._moId, {})
    name, snapshots = found.get("name", vm._moId), found.get("snapshot")

    def volumes(devices: Sequence[Any] | None) -> list[Any]:
        if not devices:
            raise Failure(
                f"vCenter does not say which disks the VM {name} holds. Check its host, and try again."
            )
        return _volumes(devices, own_disks)

    for snapshot in _all(snapshots.rootSnapshotList if snapshots else []):
        # What the volume has been sent since lies in the snapshot's files, which go with the VM.
        if volumes(session.get(snapshot.snapshot, _DEVICES)):
            raise Failure(
                f"The snapshot {snapshot.name!r} of the VM {name} holds a volume's disk. "
                "Delete the snapshot, and try again."
            )
    if held := volumes(found.get(_DEVICES)):
        changes = [vim.vm.device.VirtualDeviceSpec(operation="remove", device=disk) for disk in held]
        session.finish(vm.Reconfigure(vim.vm.ConfigSpec(deviceChange=changes)))
        if volumes(session.get(vm, _DEVICES)):
            raise Failure(f"Something attaches disks to the VM {name}. Stop that, and try again.")


def _volumes(devices: Sequence[Any], own_disks: int) -> list[Any]:
    """The VM's own disks are the first on its first SCSI bus. Only a volume has a `vDiskId`."""
    kinds = vim.vm.device
    buses = [
        bus.key for bus in devices if isinstance(bus, kinds.VirtualSCSIController) and bus.busNumber == 0
    ]
    return [
        disk
        for disk in devices
        if isinstance(disk, kinds.VirtualDisk)
        and (disk.controllerKey not in buses or disk.unitNumber >= own_disks or disk.vDiskId)
    ]


def _all(snapshots: Sequence[Any]) -> Iterator[Any]:
    for snapshot in snapshots:
        yield snapshot
        yield from _all(snapshot.childSnapshotList)
