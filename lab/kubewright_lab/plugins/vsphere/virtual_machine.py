"""`vsphere.VirtualMachine`, for clones of a template."""

from typing import Any, ClassVar

from kubewright_lab.plugins.plugin import PluginError, UnimplementedError
from kubewright_lab.plugins.schema import Field, Fields
from kubewright_lab.plugins.values import Properties, known
from kubewright_lab.plugins.vsphere import guest
from kubewright_lab.plugins.vsphere.hardware import CARD_TYPES, SCSI_TYPES, Hardware
from kubewright_lab.plugins.vsphere.resource import Resource
from kubewright_lab.plugins.vsphere.vcenter import NotFoundError, failing_as, vim

SHUTDOWN_SECONDS = 180
POWER_STATES = {"poweredOn": "on", "poweredOff": "off", "suspended": "suspended"}

COLD_CHANGES = (
    "numCpus",
    "memory",
    "guestId",
    "firmware",
    "efiSecureBootEnabled",
    "enableDiskUuid",
    "extraConfig",
)
LIVE_CHANGES = ("name", "annotation", "disks", "networkInterfaces", "scsiType")

DISK = {
    "label": Field(str, required=True),
    "size": Field(int, required=True),
    "unitNumber": Field(int, 0),
    "thinProvisioned": Field(bool, True),
    "eagerlyScrub": Field(bool, False),
}
CARD = {
    "networkId": Field(str, required=True),
    "adapterType": Field(str, "vmxnet3", choices=tuple(CARD_TYPES)),
    "useStaticMac": Field(bool, False),
    "macAddress": Field(str),
}


class VirtualMachine(Resource):
    fields: ClassVar[Fields] = {
        "name": Field(str, required=True),
        "folder": Field(str, ""),
        "annotation": Field(str),
        "resourcePoolId": Field(str, required=True),
        "datastoreId": Field(str, required=True),
        "numCpus": Field(int, 1),
        "memory": Field(int, 1024),
        "guestId": Field(str, required=True),
        "firmware": Field(str, "bios", choices=("bios", "efi")),
        "efiSecureBootEnabled": Field(bool, False),
        "scsiType": Field(str, "pvscsi", choices=tuple(SCSI_TYPES)),
        "enableDiskUuid": Field(bool, False),
        "networkInterfaces": Field(list, required=True, items=Field(dict, fields=CARD)),
        "disks": Field(list, required=True, items=Field(dict, fields=DISK)),
        "clone": Field(dict, required=True, fields={"templateUuid": Field(str, required=True)}),
        "extraConfig": Field(dict, {}, items=Field(str)),
        "waitForGuestNetTimeout": Field(int, 5),
        "ignoredGuestIps": Field(list, items=Field(str, choices=("::/0",))),  # It sees no IPv6 anyway.
        "replaceTrigger": Field(str),
    }
    replacing = ("clone", "clone.templateUuid", "replaceTrigger")
    computed = ("moid", "uuid", "powerState", "annotation", "defaultIpAddress", "guestIpAddresses")

    def plan(self, state: Properties | None, inputs: Properties) -> Properties:
        disks = _known_disks(inputs)
        for disk in disks:
            if disk["thinProvisioned"] is True and disk["eagerlyScrub"] is True:
                raise PluginError(
                    f"{disk['label']}: eagerly_scrub and thin_provisioned cannot both be set to true"
                )
        if state:
            # This holds even when the same change replaces the VM.
            _refuse_shrinking(state["disks"], disks)
        elif known(inputs["clone"]) and known(inputs["clone"]["templateUuid"]):
            self._check_template(inputs)
        cards = _with_assigned_macs(inputs["networkInterfaces"], state["networkInterfaces"] if state else [])
        return inputs | {"folder": inputs["folder"].strip("/"), "networkInterfaces": cards}

    def _check_template(self, inputs: Properties) -> None:
        uuid = inputs["clone"]["templateUuid"]
        with failing_as(f'cannot locate virtual machine or template with UUID "{uuid}"'):
            template = Hardware(self.vcenter, self.vcenter.vm(uuid))
        guest_id = template.settings["guestId"]
        if inputs["guestId"] != guest_id:
            raise PluginError(
                f'invalid guest ID "{inputs["guestId"]}" for clone. Please set it to "{guest_id}"'
            )
        sources = template.describe_disks()
        if known(inputs["disks"]) and len(inputs["disks"]) < len(sources):
            raise PluginError(f"not enough disks in configuration - you need at least {len(sources)}")
        for source, disk in zip(sources, _known_disks(inputs), strict=False):
            if disk["size"] < source["size"]:
                raise PluginError(
                    f"disk name {disk['label']} must be at least the same size of source when cloning"
                    f" (expected: >= {source['size']} GiB)"
                )

    def create(self, planned: Properties) -> str:
        vcenter = self.vcenter
        template = vcenter.vm(planned["clone"]["templateUuid"])
        folder = self._folder(planned)
        with failing_as("error cloning virtual machine"):
            datastore = vcenter.object(vim.Datastore, planned["datastoreId"])
            location = vim.vm.RelocateSpec(pool=self._pool(planned), datastore=datastore)
            spec = vim.vm.CloneSpec(location=location, powerOn=False, template=False)
            vm = vcenter.finish(template.Clone(folder, planned["name"], spec))
        try:
            self._reconfigure(vm, planned, planned["extraConfig"], cloned=True)
        except PluginError:
            vcenter.finish(vm.Destroy())
            raise
        self._power_on(vm, planned)
        return str(vcenter.get(vm, "config.uuid"))

    def read(self, resource_id: str, state: Properties) -> Properties | None:
        try:
            vm = self.vcenter.vm(resource_id)
        except NotFoundError:
            return None
        hardware = Hardware(self.vcenter, vm)
        found = self.vcenter.read(vm, "parent", "resourcePool", "datastore", "config.extraConfig")
        options = {option.key: option.value for option in found["config.extraConfig"] or []}
        labels = {disk["unitNumber"]: disk["label"] for disk in state["disks"]}
        return {
            **hardware.settings,
            **guest.addresses(self.vcenter, vm),
            "moid": vm._moId,
            "powerState": self._power_state(vm),
            "folder": self.vcenter.place_of(found["parent"])[1],
            "resourcePoolId": found["resourcePool"]._moId,
            "datastoreId": found["datastore"][0]._moId,
            "scsiType": hardware.scsi_type,
            "networkInterfaces": hardware.describe_cards(),
            "disks": [
                disk | {"label": labels.get(disk["unitNumber"], f"orphaned_disk_{index}")}
                for index, disk in enumerate(hardware.describe_disks())
            ],
            "extraConfig": {key: options[key] for key in state["extraConfig"] if key in options},
        }

    def update(self, resource_id: str, state: Properties, planned: Properties) -> None:
        vm = self._locate(resource_id)
        changed = {key for key in planned if planned[key] != state.get(key)}
        if changed & {"resourcePoolId", "datastoreId"}:
            raise UnimplementedError("migrating a VM")
        _refuse_other_disk_changes(state["disks"], planned["disks"])
        if "folder" in changed:
            with failing_as(f'could not move virtual machine to folder "{planned["folder"]}"'):
                self.vcenter.finish(self._folder(planned).MoveInto([vm]))
        if changed.intersection(COLD_CHANGES):
            self._power_off(vm)
        if changed.intersection(COLD_CHANGES + LIVE_CHANGES):
            extra_config = dict.fromkeys(state["extraConfig"], "") | planned["extraConfig"]
            self._reconfigure(vm, planned, extra_config if "extraConfig" in changed else {})
            # Any reconfiguration starts the VM, even one that somebody had stopped.
            self._power_on(vm, planned)

    def delete(self, resource_id: str) -> None:
        vm = self._locate(resource_id)
        self._power_off(vm)
        with failing_as("error destroying virtual machine"):
            self.vcenter.finish(vm.Destroy())

    def _locate(self, uuid: str) -> Any:
        with failing_as(f'cannot locate virtual machine with UUID "{uuid}"'):
            return self.vcenter.vm(uuid)

    def _pool(self, planned: Properties) -> Any:
        return self.vcenter.object(vim.ResourcePool, planned["resourcePoolId"])

    def _folder(self, planned: Properties) -> Any:
        datacenter, _ = self.vcenter.place_of(self._pool(planned))
        return self.vcenter.vm_folder(datacenter, planned["folder"])

    def _reconfigure(
        self, vm: Any, planned: Properties, extra_config: dict[str, str], *, cloned: bool = False
    ) -> None:
        with failing_as("error reconfiguring virtual machine"):
            spec = Hardware(self.vcenter, vm).spec(planned, extra_config, cloned=cloned)
            self.vcenter.finish(vm.Reconfigure(spec))

    def _power_state(self, vm: Any) -> str:
        return POWER_STATES[self.vcenter.get(vm, "runtime.powerState")]

    def _power_on(self, vm: Any, planned: Properties) -> None:
        if self._power_state(vm) != "on":
            with failing_as("error powering on virtual machine"):
                self.vcenter.finish(vm.PowerOn())
            guest.await_address(self.vcenter, vm, minutes=planned["waitForGuestNetTimeout"])

    def _power_off(self, vm: Any) -> None:
        """Ask the guest, if its tools are running. Otherwise, or when it takes too long, cut the power."""
        power_state = self._power_state(vm)
        if power_state == "off":
            return
        with failing_as("error shutting down virtual machine"):
            if (
                power_state == "on"
                and self.vcenter.get(vm, "guest.toolsRunningStatus") == "guestToolsRunning"
            ):
                vm.ShutdownGuest()
                if self.vcenter.reaches(vm, "runtime.powerState", ("poweredOff",), SHUTDOWN_SECONDS):
                    return
            self.vcenter.finish(vm.PowerOff())


def _with_assigned_macs(cards: Any, olds: list[Properties]) -> Any:
    """A MAC address that the program leaves out is no change."""
    if not known(cards):
        return cards
    kept = [{"macAddress": old["macAddress"]} | card for card, old in zip(cards, olds, strict=False)]
    return kept + cards[len(kept) :]


def _known_disks(inputs: Properties) -> list[Properties]:
    disks = inputs["disks"] if known(inputs["disks"]) else []
    return [disk for disk in disks if known(disk) and known(disk["size"])]


def _refuse_shrinking(olds: list[Properties], news: list[Properties]) -> None:
    sizes = {disk["label"]: disk["size"] for disk in olds}
    for disk in news:
        if disk["size"] < sizes.get(disk["label"], 0):
            raise PluginError(
                f'virtual disk "{disk["label"]}": virtual disks cannot be shrunk'
                f" (old: {sizes[disk['label']]} new: {disk['size']})"
            )


def _refuse_other_disk_changes(olds: list[Properties], news: list[Properties]) -> None:
    if [disk["label"] for disk in olds] != [disk["label"] for disk in news]:
        raise UnimplementedError("adding, relabelling or removing a disk")
    for old, new in zip(olds, news, strict=True):
        for key, name in (("thinProvisioned", "thin_provisioned"), ("eagerlyScrub", "eagerly_scrub")):
            if old[key] != new[key]:
                raise PluginError(f'cannot change the value of "{name}" - (old: {old[key]} new: {new[key]})')
