"""The daemon that keeps one machine running for each VM that the simulator reports as powered on.

A power cycle can be over before anyone looks, so a machine is compared with its VM by boot time.
"""

import contextlib
import logging
import os
import threading

from kubewright_lab import machine, network
from kubewright_lab.errors import LabError
from kubewright_lab.machine import Machine
from kubewright_lab.processes import HYPERVISOR
from kubewright_lab.vcenter import VCenter, VirtualMachine

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 3


def reconcile(guest: Machine, vm: VirtualMachine, vcenter: VCenter) -> None:
    """Brings one machine in line with its VM."""
    booted_at = guest.booted_at()
    if booted_at and booted_at != vm.booted_at:
        if vm.powered_on:
            # Clients may have taken the old boot for the new one, and would wait on it for ever.
            guest.hang_up()
        elif guest.pid() and vcenter.guest_was_shut_down(vm.moid, since=booted_at):
            log.info("%s: shutting down", vm.name)
            guest.shut_down()
        guest.cut_power()
        log.info("%s: off", vm.name)
    if not vm.powered_on or guest.pid():
        return
    if guest.turned_itself_off():
        log.info("%s: turned itself off", vm.name)
        vcenter.power_off(vm.moid)
    else:
        log.info("%s: booting as %s", vm.name, vm.moid)
        if not guest.has_disk():
            guest.clone_disk(vcenter.lineage(vm.moid))
        guest.boot(vm, vcenter.cards(vm.moid), vcenter.further_disks(vm.moid))


class Tools:
    """Tells vCenter a machine's addresses whenever they change, as VMware Tools do."""

    def __init__(self, guest: Machine, vcenter: VCenter) -> None:
        self._guest, self._vcenter = guest, vcenter
        self._seen: object = None
        self._told: object = None

    def report(self) -> None:
        if not (pid := self._guest.pid()) or (seen := (pid, network.routes_of(pid))) == self._seen:
            return
        description = network.describe_guest(pid)
        if description["nics"] and (pid, description) != self._told:
            self._vcenter.report_guest(self._guest.moid, description)
            self._told = (pid, description)
        self._seen = seen


class Keeper(threading.Thread):
    """Looks after one machine, so that a slow one delays no other."""

    def __init__(self, moid: str, vm: VirtualMachine | None, vcenter: VCenter) -> None:
        super().__init__(name=moid, daemon=True)
        self._machine = Machine(moid)
        self._vm = vm
        self._vcenter = vcenter
        self._tools = Tools(self._machine, vcenter)
        self._news = threading.Event()

    def tell(self, vm: VirtualMachine | None) -> None:
        """Passes on the VM's present state, or None once it is destroyed."""
        self._vm = vm
        self._news.set()

    def run(self) -> None:
        while True:
            self._news.clear()
            try:
                if (vm := self._vm) is None:
                    self._machine.destroy()
                    log.info("%s: destroyed", self.name)
                    return
                reconcile(self._machine, vm, self._vcenter)
                with contextlib.suppress(LabError, OSError):  # The machine may stop at any moment.
                    self._tools.report()
            except Exception:
                log.exception("%s: will try again", self.name)
                self._news.wait(_RETRY_SECONDS)
            # Waking without news is how a reboot from inside the machine is noticed.
            self._news.wait(_WATCH_SECONDS)


def _dispatch(keepers: dict[str, Keeper], vcenter: VCenter) -> None:
    vms = {vm.moid: vm for vm in vcenter.machines()}
    for moid in {*vms, *keepers, *(guest.moid for guest in machine.on_disk())}:
        vm = vms.get(moid)
        # A listing can skip a VM while another is being removed, and a lost disk cannot be brought back.
        if vm is None and vcenter.exists(moid):
            continue
        if moid not in keepers:
            keepers[moid] = Keeper(moid, vm, vcenter)
            keepers[moid].start()
        elif keepers[moid].is_alive():
            keepers[moid].tell(vm)
        else:
            del keepers[moid]


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    # The folders that the hypervisor makes become the machines' own, whose users must be able to enter them.
    os.umask(0o022)
    keepers: dict[str, Keeper] = {}
    with VCenter() as vcenter:
        HYPERVISOR.announce_ready()
        for _ in vcenter.power_changes(patience_seconds=2):
            try:
                _dispatch(keepers, vcenter)
            except Exception:
                log.exception("could not list the VMs; will try again")


if __name__ == "__main__":
    main()
