"""A VM's settings and devices: as the plugin's properties, and as the spec that changes them."""

from collections.abc import Iterator
from typing import Any

from kubewright_lab.plugins.plugin import PluginError, UnimplementedError
from kubewright_lab.plugins.values import Properties
from kubewright_lab.plugins.vsphere.vcenter import VCenter, vim

KIB_PER_GIB = 1024 * 1024

device = vim.vm.device
CARD_TYPES = {"vmxnet3": device.VirtualVmxnet3, "e1000e": device.VirtualE1000e, "e1000": device.VirtualE1000}
SCSI_TYPES = {
    "pvscsi": device.ParaVirtualSCSIController,
    "lsilogic": device.VirtualLsiLogicController,
    "lsilogic-sas": device.VirtualLsiLogicSASController,
}
# For each property, where vCenter keeps it and what it is when unset there.
SETTINGS = {
    "name": ("name", ""),
    "uuid": ("config.uuid", ""),
    "annotation": ("config.annotation", ""),
    "guestId": ("config.guestId", ""),
    "firmware": ("config.firmware", ""),
    "numCpus": ("config.hardware.numCPU", 0),
    "memory": ("config.hardware.memoryMB", 0),
    "efiSecureBootEnabled": ("config.bootOptions.efiSecureBootEnabled", False),
    "enableDiskUuid": ("config.flags.diskUuidEnabled", False),
}


class Hardware:
    def __init__(self, vcenter: VCenter, vm: Any, scsi_buses: int = 1) -> None:
        """Disks beyond the first `scsi_buses` SCSI controllers are not seen."""
        self._vcenter = vcenter
        found = vcenter.read(vm, "config.hardware.device", *(path for path, _ in SETTINGS.values()))
        self.settings: Properties = {key: found[path] or unset for key, (path, unset) in SETTINGS.items()}

        def all_of(kind: Any) -> list[Any]:
            devices = [each for each in found["config.hardware.device"] if isinstance(each, kind)]
            return sorted(devices, key=lambda each: (each.controllerKey or 0, each.unitNumber or 0))

        buses = [each for each in all_of(device.VirtualSCSIController) if each.busNumber < scsi_buses]
        self._disks = [
            disk for disk in all_of(device.VirtualDisk) if disk.controllerKey in {bus.key for bus in buses}
        ]
        self._cards = all_of(device.VirtualEthernetCard)
        self._cdroms = all_of(device.VirtualCdrom)
        self._first_bus = next((bus.key for bus in buses if bus.busNumber == 0), None)
        kinds = {_type_name(SCSI_TYPES, bus) for bus in buses}
        self.scsi_type = kinds.pop() if len(kinds) == 1 and len(buses) == scsi_buses else "mixed"

    def describe_disks(self) -> list[Properties]:
        return [
            {
                "label": disk.deviceInfo.label,
                "size": disk.capacityInKB // KIB_PER_GIB,
                "unitNumber": disk.unitNumber,
                "thinProvisioned": bool(disk.backing.thinProvisioned),
                "eagerlyScrub": bool(disk.backing.eagerlyScrub),
            }
            for disk in self._disks
        ]

    def describe_cards(self) -> list[Properties]:
        return [
            {
                "networkId": _network_id(card),
                "adapterType": _type_name(CARD_TYPES, card),
                "useStaticMac": card.addressType == "manual",
                "macAddress": card.macAddress,
            }
            for card in self._cards
        ]

    def spec(self, planned: Properties, extra_config: dict[str, str], *, cloned: bool) -> Any:
        """What turns this hardware into the planned one. A CD drive goes, since no input declares it."""
        if planned["scsiType"] != self.scsi_type:
            raise UnimplementedError(f"changing the SCSI controller from {self.scsi_type}")
        cards = self._exchange_cards if cloned else self._connect_cards
        return vim.vm.ConfigSpec(
            name=planned["name"],
            annotation=planned.get("annotation"),
            guestId=planned["guestId"],
            firmware=planned["firmware"],
            numCPUs=planned["numCpus"],
            memoryMB=planned["memory"],
            bootOptions=vim.vm.BootOptions(efiSecureBootEnabled=planned["efiSecureBootEnabled"]),
            flags=vim.vm.FlagInfo(diskUuidEnabled=planned["enableDiskUuid"]),
            extraConfig=[vim.option.OptionValue(key=key, value=value) for key, value in extra_config.items()],
            deviceChange=[
                *self._add_or_grow_disks(planned["disks"]),
                *cards(planned["networkInterfaces"]),
                *(_change("remove", cdrom) for cdrom in self._cdroms),
            ],
        )

    def _add_or_grow_disks(self, planned: list[Properties]) -> Iterator[Any]:
        units = {disk.unitNumber: disk for disk in self._disks}
        for wanted in planned:
            if not (disk := units.get(wanted["unitNumber"])):
                yield self._new_disk(wanted)
            elif disk.capacityInKB < wanted["size"] * KIB_PER_GIB:
                disk.capacityInKB = wanted["size"] * KIB_PER_GIB
                disk.capacityInBytes = disk.capacityInKB * 1024
                yield _change("edit", disk)

    def _new_disk(self, wanted: Properties) -> Any:
        backing = device.VirtualDisk.FlatVer2BackingInfo(
            diskMode="persistent",
            thinProvisioned=wanted["thinProvisioned"],
            eagerlyScrub=wanted["eagerlyScrub"],
        )
        disk = device.VirtualDisk(
            key=-100 - wanted["unitNumber"],
            controllerKey=self._first_bus,
            unitNumber=wanted["unitNumber"],
            capacityInKB=wanted["size"] * KIB_PER_GIB,
            backing=backing,
        )
        return device.VirtualDeviceSpec(operation="add", fileOperation="create", device=disk)

    def _exchange_cards(self, planned: list[Properties]) -> Iterator[Any]:
        """A new clone keeps none of its template's adapters."""
        yield from (_change("remove", card) for card in self._cards)
        for number, wanted in enumerate(planned, start=1):
            card = CARD_TYPES[wanted["adapterType"]](key=-number, backing=self._backing(wanted["networkId"]))
            if wanted["useStaticMac"]:
                card.addressType, card.macAddress = "manual", wanted["macAddress"]
            yield _change("add", card)

    def _connect_cards(self, planned: list[Properties]) -> Iterator[Any]:
        unplugged = {"networkId": None}
        if [card | unplugged for card in planned] != [card | unplugged for card in self.describe_cards()]:
            raise UnimplementedError("adding, exchanging or removing a network adapter")
        for card, wanted in zip(self._cards, planned, strict=True):
            if _network_id(card) != wanted["networkId"]:
                card.backing = self._backing(wanted["networkId"])
                yield _change("edit", card)

    def _backing(self, network_id: str) -> Any:
        network = self._vcenter.network(network_id)
        if not isinstance(network, vim.dvs.DistributedVirtualPortgroup):
            name = self._vcenter.get(network, "name")
            return device.VirtualEthernetCard.NetworkBackingInfo(deviceName=name, network=network)
        switch = self._vcenter.get(network, "config.distributedVirtualSwitch")
        port = vim.dvs.PortConnection(portgroupKey=network_id, switchUuid=self._vcenter.get(switch, "uuid"))
        return device.VirtualEthernetCard.DistributedVirtualPortBackingInfo(port=port)


def _change(operation: str, target: Any) -> Any:
    return device.VirtualDeviceSpec(operation=operation, device=target)


def _type_name(types: dict[str, Any], target: Any) -> str:
    return next((name for name, kind in types.items() if isinstance(target, kind)), "unknown")


def _network_id(card: Any) -> str:
    if isinstance(card.backing, device.VirtualEthernetCard.DistributedVirtualPortBackingInfo):
        return str(card.backing.port.portgroupKey)
    if card.backing.network is None:
        raise PluginError("could not determine network information from NIC backing")
    return str(card.backing.network._moId)
