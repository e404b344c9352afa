"""What the controller asks of vCenter itself: which of its VMs exist, and the destroy's way to delete one."""

import asyncio
import time
from typing import Any

from kubewright.live import teardown
from kubewright.live.failure import Failure
from kubewright.live.vcenter import LoginRefused, Session, connect, vim
from kubewright.render.handover import VM_PREFIX
from kubewright_controller.objects import Sight
from kubewright_controller.settings import Settings

_LOOK_SECONDS = 30
_AFTER_REFUSAL_SECONDS = 120  # vCenter locks an account after five bad log-ins in three minutes.
_POWER, _GUEST = "runtime.powerState", "guest.net"


class VCenter:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._home = settings, settings.handover.home
        self._sight, self._looked, self._barred = Sight(), float("-inf"), float("-inf")
        self._looking = asyncio.Lock()

    async def sight(self, *, fresh: bool = False) -> Sight:
        """From the last half minute, or if `fresh` from after this call."""
        oldest = time.monotonic() - _LOOK_SECONDS * (not fresh)
        if self._looked < oldest:
            async with self._looking:
                if self._looked < oldest and self._barred < (began := time.monotonic()):
                    self._sight, self._looked = await asyncio.to_thread(self._look), began
        return self._sight

    async def delete(self, machine: str) -> None:
        """Whatever VM of the cluster's has this Machine's name, with none of its volumes. Raises Failure."""

        def work() -> None:
            with connect(self._settings.login) as session:
                home, cluster = self._home, self._settings.handover.cluster.name
                estate = teardown.Estate(
                    home.owner, cluster, home.datacenter_id, [self._folder(session)._moId]
                )
                teardown.remove(session, estate, only=self._settings.vm_name(machine))

        await asyncio.to_thread(work)

    def _folder(self, session: Session) -> Any:
        """An account that has lost its rights sees no VM, and no folder either."""
        if folder := session.vm_folder(self._home.datacenter_id, self._home.folder):
            return folder
        raise Failure(f"vCenter shows {self._settings.login.user} no folder {self._home.folder}.")

    def _look(self) -> Sight:
        try:
            with connect(self._settings.login, 20) as session:
                self._folder(session)
                root = session.object(vim.Datacenter, self._home.datacenter_id)
                vms = session.search(root, vim.VirtualMachine, teardown.MARK, _POWER)
                names = {moid: name for moid, vm in vms.items() if (name := self._machine_of(vm))}
                guests = session.read([session.object(vim.VirtualMachine, moid) for moid in names], _GUEST)
        except Failure as failure:
            if isinstance(failure, LoginRefused):
                self._barred = time.monotonic() + _AFTER_REFUSAL_SECONDS
            return Sight(trouble=f"{str(failure).rstrip('.')}.")
        addresses: dict[str, list[str]] = {name: [] for name in names.values()}
        for moid, guest in guests.items():
            addresses[names[moid]] += [address for card in guest[_GUEST] for address in card.ipAddress]
        # Of every VM, as one whose host is away has no settings to show.
        return Sight(
            power={moid: str(vm.get(_POWER, "unknown")) for moid, vm in vms.items()}, addresses=addresses
        )

    def _machine_of(self, vm: dict[str, Any]) -> str | None:
        mark = teardown.mark_in(vm)
        name = mark.vm_name.rpartition(VM_PREFIX)[2] if mark and mark.owner == self._home.owner else ""
        return name if mark and mark.vm_name == self._settings.vm_name(name) else None
