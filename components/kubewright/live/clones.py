"""Deletes the clones that an interrupted update began, and no VM of which that cannot be proved.

The state alone is no proof, since it may be an older one. So vCenter must know that the VM has never run, or
the machine itself must say that nothing was installed on it.
"""

import asyncio
import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.live.ssh import Host, Ssh
from kubewright.live.vcenter import Login, Session, connect, vim
from kubewright.plan.records import Identity
from kubewright.trust import Trust

BOOT_SECONDS = 180
_MADE = {"VmClonedEvent", "VmCreatedEvent", "VmDeployedEvent"}
_STARTED = {"VmStartingEvent", "VmPoweredOnEvent", "DrsVmPoweredOnEvent"}
_INSTALLED = "Kubernetes has been installed on it"


class Suspect(NamedTuple):
    """A node that may have a VM which the state does not list."""

    node: str
    vm_name: str
    identity: Identity
    listed: str | None  # The moid of the VM that it was to lose.
    installed: Collection[str | None]  # The moids that its steps have run on.


class _Found(NamedTuple):
    moid: str
    running: bool
    never_ran: bool
    disks: int | None  # None until the clone is complete.
    instance_id: str | None


@dataclass(frozen=True)
class Sweep:
    login: Login
    folder_ids: Sequence[str]  # the cluster's own
    update: int | None  # The one that was interrupted, if any was.
    ssh: Ssh
    trust: Trust

    async def remove(self, suspects: Sequence[Suspect]) -> list[str]:
        """Returns the names of the VMs that it deleted. One doubt, and it deletes none."""
        found = await asyncio.to_thread(self._find, suspects)
        doubts = await asyncio.gather(*(self._doubt(*pair) for pair in found))
        if any(doubts):
            lines = [
                f"The VM {suspect.vm_name} ({vm.moid}) is not in the stack's state, "
                f"and is left alone: {doubt}."
                for (suspect, vm), doubt in zip(found, doubts, strict=True)
                if doubt
            ]
            way_out = (
                "If the state is out of date, bring back the latest with `pulumi stack import`. "
                "Otherwise delete the VM, or power it off and rename it, and run `pulumi up` again."
            )
            raise Failure("\n".join([*lines, way_out]))
        if found:
            await asyncio.to_thread(self._delete, [vm for _, vm in found])
        return [suspect.vm_name for suspect, _ in found]

    async def _doubt(self, suspect: Suspect, vm: _Found) -> str | None:
        if vm.moid in suspect.installed:
            return _INSTALLED
        if self.update is None:
            return "the last update was not interrupted"
        if vm.disks is None:
            return "vCenter may still be cloning it, so wait for that task and try again"
        if vm.disks > 1 + bool(suspect.identity.etcd_disk_gib):
            return "it holds more disks than its own"
        if vm.instance_id != f"{suspect.node}-{self.update}" and (vm.instance_id is not None or vm.running):
            return "the interrupted update did not make it"
        if vm.running:
            return await self._ask_machine(suspect, vm, self.update)
        return None if vm.never_ran else "it may have run before, and must be powered on to be examined"

    async def _ask_machine(self, suspect: Suspect, vm: _Found, update: int) -> str | None:
        address = None if suspect.identity.dhcp else suspect.identity.address
        async for _ in attempts(BOOT_SECONDS):
            if suspect.identity.dhcp:
                address = suspect.identity.lease(await asyncio.to_thread(self._reported, vm), address)
            if not address:
                continue
            first, lasting = (
                Host(suspect.node, address, key(suspect.node, update).public)
                for key in (self.trust.boot_key, self.trust.host_key)
            )
            try:
                bare = await self.ssh.run(first, ["test", "!", "-e", "/opt/kubewright"])
            except Unreachable:
                if await self.ssh.answers(lasting):
                    return _INSTALLED
            else:
                self.ssh.forget(first)
                return None if bare.ok else _INSTALLED
        silence = f"does not answer over SSH at {address}" if address else "reports no address from DHCP"
        return f"it {silence}, so what it holds is unknown"

    def _reported(self, vm: _Found) -> list[str]:
        with connect(self.login) as session:
            return addresses_in(session.get(session.object(vim.VirtualMachine, vm.moid), "guest.net"))

    def _find(self, suspects: Sequence[Suspect]) -> list[tuple[Suspect, _Found]]:
        with connect(self.login) as session:
            folders = session.read(
                [session.object(vim.Folder, moid) for moid in self.folder_ids], "childEntity"
            )
            held = [item for folder in folders.values() for item in folder["childEntity"]]
            names = session.read([item for item in held if isinstance(item, vim.VirtualMachine)], "name")
            return [
                (suspect, _examine(session, session.object(vim.VirtualMachine, moid)))
                for suspect in suspects
                for moid, vm in names.items()
                if vm["name"] == suspect.vm_name and moid != suspect.listed
            ]

    def _delete(self, found: Sequence[_Found]) -> None:
        with connect(self.login) as session:
            for each in found:
                vm = session.object(vim.VirtualMachine, each.moid)
                if each.running:
                    session.finish(vm.PowerOff())
                session.finish(vm.Destroy())


def addresses_in(adapters: Sequence[Any] | None) -> list[str]:
    """Of a VM's `guest.net`."""
    return [
        each.ipAddress
        for adapter in adapters or []
        if adapter.ipConfig
        for each in adapter.ipConfig.ipAddress
    ]


def is_bare(session: Session, vm: Any) -> bool:
    """Whether the VM is a whole clone that was never configured or started, and so holds nothing."""
    found = _examine(session, vm)
    unused = found.never_ran and found.disks == 1 and found.instance_id is None
    return unused and not session.get(vm, "config.template")


def _examine(session: Session, vm: Any) -> _Found:
    paths = ("runtime.powerState", "config.hardware.device", "config.extraConfig")
    power, devices, options = map(session.read([vm], *paths).get(vm._moId, {}).get, paths)
    about = vim.event.EventFilterSpec.ByEntity(entity=vm, recursion="self")
    wanted = vim.event.EventFilterSpec(entity=about, eventTypeId=sorted(_MADE | _STARTED))
    events = {event._wsdlName for event in session.content.eventManager.QueryEvents(wanted)}
    return _Found(
        moid=vm._moId,
        running=power == "poweredOn",
        # vCenter forgets old events, so their absence counts only while it remembers the VM's making.
        never_ran=power == "poweredOff" and bool(events & _MADE) and not events & _STARTED,
        disks=sum(isinstance(device, vim.vm.device.VirtualDisk) for device in devices) if devices else None,
        instance_id=_instance_id({option.key: option.value for option in options or []}),
    )


def _instance_id(options: dict[str, str]) -> str | None:
    """None without metadata, and empty for metadata that is not ours."""
    if not (metadata := options.get("guestinfo.metadata")):
        return None
    try:
        return str(yaml.safe_load(base64.b64decode(metadata))["instance-id"])
    except ValueError, LookupError, TypeError, yaml.YAMLError:
        return ""
