"""The runc container behind one VM. Its whole state is in its folder, for any process to take up."""

import json
import shutil
import signal
import subprocess
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from kubewright_lab import bundle, cgroups, disks, host, network
from kubewright_lab.errors import LabError
from kubewright_lab.paths import BIN, STATE, TEMPLATES
from kubewright_lab.processes import PidFile
from kubewright_lab.vcenter import Card, VCenter, VirtualMachine

_FOLDER = STATE / "machines"
_SYSTEMD_POWER_OFF = signal.SIGRTMIN + 4
_GRACE_SECONDS = 5


class Machine:
    def __init__(self, moid: str) -> None:
        self.moid = moid
        self.folder = _FOLDER / moid
        self._init = PidFile(self.folder / "init.pid")
        self._cgroup = f"{cgroups.SUBTREE}/{moid}"
        self._runc: list[str | Path] = [BIN / "runc", "--root", self.folder / "runc"]
        self._base = self.folder / "template"
        self._booted_at = self.folder / "booted-at"
        # The template's shutdown hook writes `reboot`, `halt` or `poweroff` here.
        self._last_shutdown = self.folder / "disk/root/.last-shutdown"

    def pid(self) -> int | None:
        """The id of the machine's init, while it runs."""
        return self._init.pid()

    def booted_at(self) -> datetime | None:
        """The VM's boot time when the machine was started, until the machine's power is cut."""
        try:
            return datetime.fromisoformat(self._booted_at.read_text())
        except FileNotFoundError, ValueError:
            return None

    def turned_itself_off(self) -> bool:
        return self._last_shutdown.exists() and self._last_shutdown.read_text().strip() != "reboot"

    def has_disk(self) -> bool:
        return self._base.is_symlink()

    def clone_disk(self, lineage: Sequence[tuple[str, str]]) -> None:
        """Copies the disk of the nearest ancestor that has run, or else starts from a built template."""
        disks.provide(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        for moid, name in lineage:
            if (source := Machine(moid)).has_disk():
                copy = host.SHELL_SCRIPTS / "copy-disk.sh"
                host.run("env", f"--chdir={source.folder}", "bash", copy, self.folder)
                return self._base.symlink_to(source._base.readlink())
            if (TEMPLATES / name).is_dir():
                return self._base.symlink_to(TEMPLATES / name)
        origin = lineage[-1][1] if lineage else "NAME"
        raise LabError(
            f"{self.moid} has no disk to boot from. Run `kubewright lab start --template {origin}`."
        )

    def boot(self, vm: VirtualMachine, cards: Sequence[Card], disk_sizes: Sequence[int]) -> None:
        self.cut_power()
        self._write_bundle(vm, disks.attach(self.folder, disk_sizes))
        pid = self._create()
        network.plug(self.moid, pid, cards)
        host.run(*self._runc, "start", self.moid)
        self._init.record(pid)
        self._booted_at.write_text(str(vm.booted_at))

    def shut_down(self) -> None:
        """Gives the guest a few seconds to stop its services."""
        # vCenter already reports the VM as off, so no client may reach this boot any more.
        network.isolate(self.moid)
        self._init.signal(_SYSTEMD_POWER_OFF, _GRACE_SECONDS)

    def hang_up(self) -> None:
        """Kills the guest with its link still up, so that its clients see their connections close."""
        self._init.signal(signal.SIGKILL, _GRACE_SECONDS)

    def cut_power(self) -> None:
        """The link goes first: a machine that loses power says goodbye to nobody."""
        network.unplug(self.moid)
        self._init.signal(signal.SIGKILL, wait_seconds=0)
        cgroups.remove(self._cgroup)
        shutil.rmtree(self.folder / "runc", ignore_errors=True)
        self._last_shutdown.unlink(missing_ok=True)
        self._booted_at.unlink(missing_ok=True)

    def destroy(self) -> None:
        self.cut_power()
        network.forget_neighbours(pid for other in on_disk() if (pid := other.pid()))
        disks.release(self.folder)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def run(self, argv: Sequence[str], input: str | None = None) -> subprocess.CompletedProcess[str]:
        command = [*self._runc, "exec", self.moid, *argv]
        return subprocess.run(command, input=input or "", capture_output=True, text=True)

    def _write_bundle(self, vm: VirtualMachine, own_disks: Sequence[int]) -> None:
        volumes = [bundle.volume_folder(self.folder, volume) for volume in bundle.VOLUMES]
        for folder in (self.folder / "disk/root", self.folder / "hypervisor", *volumes):
            folder.mkdir(parents=True, exist_ok=True)
        guestinfo = self.folder / "hypervisor/guestinfo"
        guestinfo.touch(mode=0o600)
        guestinfo.write_text(bundle.guestinfo_environment(vm.extra_config))
        config = bundle.runtime_config(
            self.folder, vm.uuid, self._cgroup, unified=cgroups.is_unified(), bounding_set=_bounding_set()
        )
        if own_disks:
            bundle.add_disks(config, own_disks, disks.on_host())
        (self.folder / "config.json").write_text(json.dumps(config, indent=2))

    def _create(self) -> int:
        pid_file, console = self.folder / "runc.pid", self.folder / "console.log"
        mount_disk: list[str | Path] = ["unshare", "--mount", "bash", host.SHELL_SCRIPTS / "mount-disk.sh"]
        # The machine inherits these streams, so a pipe would never close.
        with console.open("a") as log:
            created = subprocess.run(
                [*mount_disk, *self._runc, "create", "--pid-file", pid_file, self.moid],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if created.returncode:
            raise LabError(f"runc could not create {self.moid}:\n{host.last_lines(console.read_text())}")
        return int(pid_file.read_text())


def on_disk() -> list[Machine]:
    """Every machine that has a disk."""
    return [Machine(folder.name) for folder in _FOLDER.glob("*")]


def run(vm_name: str, argv: Sequence[str], input: str | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a command as root on a VM's console: no SSH, no network. The caller judges the exit code."""
    with VCenter() as vcenter:
        vm = vcenter.machine(vm_name)
    if not vm.powered_on:
        raise LabError(f"{vm_name} is not powered on.")
    machine = Machine(vm.moid)
    if not host.wait_until(lambda: machine.booted_at() == vm.booted_at and bool(machine.pid()), seconds=60):
        raise LabError(f"{vm_name} is powered on but did not boot. See the hypervisor's log in {STATE}/logs.")
    return machine.run(argv, input)


def _bounding_set() -> int:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["CapBnd"], 16)
