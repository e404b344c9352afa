"""A small client of the lab's vCenter, for the hypervisor and for tests."""

import contextlib
import json
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import pyVim.connect
import pyVmomi

from kubewright_lab import addresses, certificates, host
from kubewright_lab.errors import LabError

# The simulator's whole `runtime` and `config` do not parse in pyvmomi, so properties are read by path.
_VM_PATHS = [
    "name",
    "parent",
    "config.extraConfig",
    "config.hardware.memoryMB",
    "config.hardware.numCPU",
    "config.template",
    "config.uuid",
    "runtime.powerState",
    "summary.runtime.bootTime",
]
_POWER_EVENTS = ["VmPoweredOffEvent", "VmPoweredOnEvent", "VmRemovedEvent", "VmSuspendedEvent"]
_TASK_SECONDS = 60

# pyvmomi makes its classes at run time, and its stubs describe no constructors.
vim: Any = pyVmomi.vim
vmodl: Any = pyVmomi.vmodl
_connect: Any = pyVim.connect.SmartConnect
_Collector = vmodl.query.PropertyCollector


@dataclass(frozen=True)
class VirtualMachine:
    name: str
    moid: str
    folder: str
    """The path below the datacenter's VM folder, such as `a/b`. Empty for a VM in that folder itself."""
    power_state: str
    """`poweredOn`, `poweredOff` or `suspended`."""
    booted_at: datetime | None
    """When it was last powered on, or None while it is not on."""
    cpus: int
    memory_mib: int
    uuid: str
    extra_config: dict[str, str] = field(repr=False)

    @property
    def powered_on(self) -> bool:
        return self.power_state == "poweredOn"


@dataclass(frozen=True)
class Card:
    port_group: str
    mac: str


class VCenter:
    """A session, as a context manager. A `name` is a VM's name, its `folder/name` or its moid."""

    def __init__(
        self, port: int = addresses.VCENTER_PORT, ca: Path = certificates.FOLDER / certificates.CA
    ) -> None:
        self._port = port
        self._ca = ca

    def __enter__(self) -> Self:
        try:
            self.service: Any = _connect(
                host=addresses.VCENTER_HOST,
                port=self._port,
                user=addresses.VCENTER_USER,
                pwd=addresses.VCENTER_PASSWORD,
                sslContext=ssl.create_default_context(cafile=self._ca),
            )
        except OSError as error:
            raise LabError(
                f"The lab's vCenter does not answer ({error}). Run `kubewright lab start`."
            ) from None
        self._content = self.service.RetrieveContent()
        kinds = [vim.VirtualMachine, vim.Folder, vim.Datacenter, vim.ClusterComputeResource]
        self._view = self._content.viewManager.CreateContainerView(self._content.rootFolder, kinds, True)
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._view.DestroyView()
            self._content.sessionManager.Logout()
        self.service._stub.DropConnections()

    def machines(self) -> list[VirtualMachine]:
        """Every VM that is not a template, by name."""
        found = self._read(vim.VirtualMachine, _VM_PATHS)
        folders = self._folder_paths()
        machines = [
            _machine(moid, vm, folders)
            for moid, vm in found.items()
            if "config.uuid" in vm and not vm.get("config.template")
        ]
        return sorted(machines, key=lambda vm: vm.name)

    def machine(self, name: str) -> VirtualMachine:
        machines = self.machines()
        matches = [vm for vm in machines if name in (vm.name, f"{vm.folder}/{vm.name}", vm.moid)]
        if len(matches) != 1:
            known = ", ".join(f"{vm.folder}/{vm.name}" for vm in machines) or "none"
            raise LabError(f"{len(matches)} VMs are named {name}. The lab's VMs: {known}.")
        return matches[0]

    def folders(self) -> list[str]:
        """The paths of the VM folders that clients have made."""
        return sorted(path for path in self._folder_paths().values() if path)

    def rules(self) -> dict[str, list[str]]:
        """The names of the VMs in each DRS rule. A VM that no longer exists appears by its moid."""
        names = {vm.moid: vm.name for vm in self.machines()}
        return {
            rule.name: sorted(names.get(vm._moId, vm._moId) for vm in getattr(rule, "vm", []))
            for cluster in self._read(vim.ClusterComputeResource, ["configurationEx"]).values()
            for rule in cluster["configurationEx"].rule
        }

    def clone(self, template: str, name: str, extra_config: Mapping[str, str]) -> None:
        """Of a template that is beside the clone, in the datacenter's VM folder."""
        find = self._content.searchIndex.FindByInventoryPath
        options = [vim.option.OptionValue(key=key, value=value) for key, value in extra_config.items()]
        spec = vim.vm.CloneSpec(
            location=vim.vm.RelocateSpec(pool=find("/lab/host/compute").resourcePool),
            config=vim.vm.ConfigSpec(extraConfig=options),
        )
        _await(find(f"/lab/vm/{template}").Clone(find("/lab/vm"), name, spec))
        # The simulator's clone keeps the template's MAC address, so it gets a new card.
        moid = self.machine(name).moid
        old = self._cards(moid)[0]
        changes = [
            vim.vm.device.VirtualDeviceSpec(operation="remove", device=old),
            vim.vm.device.VirtualDeviceSpec(operation="add", device=type(old)(key=-1, backing=old.backing)),
        ]
        _await(self._reference(moid).Reconfigure(vim.vm.ConfigSpec(deviceChange=changes)))

    def mark_as_template(self, name: str) -> None:
        self._reference(self.machine(name).moid).MarkAsTemplate()

    def power_on(self, name: str) -> None:
        if not (vm := self.machine(name)).powered_on:
            _await(self._reference(vm.moid).PowerOn())

    def power_off(self, name: str) -> None:
        """Cuts the power."""
        if (vm := self.machine(name)).powered_on:
            _await(self._reference(vm.moid).PowerOff())

    def shut_down(self, name: str) -> None:
        """Asks the guest to shut down."""
        self._reference(self.machine(name).moid).ShutdownGuest()

    def delete(self, name: str) -> None:
        self.power_off(name)
        _await(self._reference(self.machine(name).moid).Destroy())

    def exists(self, moid: str) -> bool:
        try:
            return bool(self._reference(moid).name)
        except vmodl.fault.ManagedObjectNotFound:
            return False

    def cards(self, moid: str) -> list[Card]:
        def port_group(card: Any) -> Any:
            return vim.dvs.DistributedVirtualPortgroup(card.backing.port.portgroupKey, self.service._stub)

        return [Card(port_group(card).name, card.macAddress) for card in self._cards(moid)]

    def further_disks(self, moid: str) -> list[int]:
        """The size in bytes of each disk but the first."""
        return [disk.capacityInKB * 1024 for disk in self._devices(moid, vim.vm.device.VirtualDisk)[1:]]

    def lineage(self, moid: str) -> list[tuple[str, str]]:
        """The moid and name of what a VM was cloned from, of what that was cloned from, and so on."""
        for event in self._events(moid, "VmClonedEvent"):
            source = event.sourceVm
            if source.vm._moId != moid:
                return [(source.vm._moId, source.name), *self.lineage(source.vm._moId)]
        return []

    def report_guest(self, moid: str, description: Mapping[str, object]) -> None:
        """Stands in for VMware Tools. The simulator turns this key into the VM's `guest` properties."""
        option = vim.option.OptionValue(key="lab.guest", value=json.dumps(description))
        _await(self._reference(moid).Reconfigure(vim.vm.ConfigSpec(extraConfig=[option])))

    def guest_address(self, name: str) -> str | None:
        """The first one that was last reported."""
        guests = self._read(vim.VirtualMachine, ["guest.ipAddress"])
        return guests[self.machine(name).moid].get("guest.ipAddress")

    def guest_was_shut_down(self, moid: str, since: datetime) -> bool:
        """Whether anyone has asked the guest to shut down, as against cutting its power."""
        return any(event.createdTime >= since for event in self._events(moid, "VmGuestShutdownEvent"))

    def power_changes(self, patience_seconds: int) -> Iterator[None]:
        """Yields at once, then whenever a VM changes power or is removed, or patience runs out."""
        # Events, since waiting on a container view deadlocks the simulator when a VM joins the view.
        wanted = vim.event.EventFilterSpec(eventTypeId=_POWER_EVENTS)
        events = self._content.eventManager.CreateCollectorForEvents(wanted)
        events.SetCollectorPageSize(1)
        latest = _Collector.FilterSpec(
            objectSet=[_Collector.ObjectSpec(obj=events)],
            propSet=[_Collector.PropertySpec(type=type(events), pathSet=["latestPage"])],
        )
        collector = self._content.propertyCollector.CreatePropertyCollector()
        collector.CreateFilter(latest, partialUpdates=False)
        options = _Collector.WaitOptions(maxWaitSeconds=patience_seconds)
        version = ""
        while True:
            if updates := collector.WaitForUpdatesEx(version, options):
                version = updates.version
            yield

    def _reference(self, moid: str) -> Any:
        return vim.VirtualMachine(moid, self.service._stub)

    def _events(self, moid: str, kind: str) -> Any:
        entity = vim.event.EventFilterSpec.ByEntity(entity=self._reference(moid), recursion="self")
        return self._content.eventManager.QueryEvents(
            vim.event.EventFilterSpec(entity=entity, eventTypeId=[kind])
        )

    def _cards(self, moid: str) -> list[Any]:
        return self._devices(moid, vim.vm.device.VirtualEthernetCard)

    def _devices(self, moid: str, kind: Any) -> list[Any]:
        wanted = _Collector.FilterSpec(
            objectSet=[_Collector.ObjectSpec(obj=self._reference(moid))],
            propSet=[_Collector.PropertySpec(type=vim.VirtualMachine, pathSet=["config.hardware.device"])],
        )
        devices = self._content.propertyCollector.RetrieveContents([wanted])[0].propSet[0].val
        return sorted((each for each in devices if isinstance(each, kind)), key=lambda each: each.key)

    def _read(self, kind: type, paths: list[str]) -> dict[str, dict[str, Any]]:
        members = _Collector.TraversalSpec(type=vim.view.ContainerView, path="view")
        wanted = _Collector.FilterSpec(
            objectSet=[_Collector.ObjectSpec(obj=self._view, skip=True, selectSet=[members])],
            propSet=[_Collector.PropertySpec(type=kind, pathSet=paths)],
        )
        found = self._content.propertyCollector.RetrieveContents([wanted])
        return {item.obj._moId: {prop.name: prop.val for prop in item.propSet} for item in found}

    def _folder_paths(self) -> dict[str, str]:
        folders = self._read(vim.Folder, ["name", "parent"])
        paths = {dc["vmFolder"]._moId: "" for dc in self._read(vim.Datacenter, ["vmFolder"]).values()}
        while children := [m for m, f in folders.items() if m not in paths and f["parent"]._moId in paths]:
            for moid in children:
                paths[moid] = f"{paths[folders[moid]['parent']._moId]}/{folders[moid]['name']}".lstrip("/")
        return paths


def _machine(moid: str, vm: dict[str, Any], folders: dict[str, str]) -> VirtualMachine:
    power_state = str(vm["runtime.powerState"])
    return VirtualMachine(
        name=vm["name"],
        moid=moid,
        folder=folders.get(vm["parent"]._moId, ""),
        power_state=power_state,
        booted_at=vm.get("summary.runtime.bootTime") if power_state == "poweredOn" else None,
        cpus=vm["config.hardware.numCPU"],
        memory_mib=vm["config.hardware.memoryMB"],
        uuid=vm["config.uuid"],
        extra_config={option.key: str(option.value) for option in vm.get("config.extraConfig", [])},
    )


def _await(task: Any) -> None:
    if not host.wait_until(lambda: task.info.state in ("success", "error"), _TASK_SECONDS):
        raise LabError(f"vCenter's task {task.info.descriptionId} did not end in {_TASK_SECONDS} seconds.")
    if error := task.info.error:
        raise LabError(f"vCenter's task {task.info.descriptionId} failed: {type(error).__name__}.")
