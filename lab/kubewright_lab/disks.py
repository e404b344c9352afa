"""A VM's further disks, and disks that can fill up.

For the latter a machine's folder is a tmpfs, so the host's own disk is never at stake.
"""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from kubewright_lab import host
from kubewright_lab.errors import LabError
from kubewright_lab.paths import STATE

_WANTED = STATE / "disks-in-memory"
_SIZE = "6g"
_FILLER = "filler"
_MIB = 2**20


def keep_in_memory() -> None:
    """For every machine that is made from now on, until the lab is down."""
    _WANTED.touch()


def provide(folder: Path) -> None:
    if _WANTED.exists() and not folder.exists():
        folder.mkdir(parents=True)
        host.run("mount", "-t", "tmpfs", "-o", f"size={_SIZE},mode=755", "disk", folder)


def attach(folder: Path, sizes: Sequence[int]) -> list[int]:
    """Puts a sparse file of each size behind a loop device, and returns the devices' numbers."""
    numbers = []
    for place, size in enumerate(sizes):
        image = folder / f"disk-{place}.img"
        image.touch()
        os.truncate(image, size)
        device = host.run("losetup", "--find", "--nooverlap", "--show", image).strip()
        numbers.append(Path(device).stat().st_rdev)
    return numbers


def on_host() -> list[int]:
    """The numbers of all block devices."""
    return [os.makedev(*map(int, link.name.split(":"))) for link in Path("/sys/dev/block").iterdir()]


def release(folder: Path) -> None:
    for image in folder.glob("disk-*.img"):
        for device in host.run("losetup", "--noheadings", "--output=NAME", "--associated", image).split():
            host.run("losetup", "--detach", device)
    if os.path.ismount(folder):
        host.run("umount", "--lazy", folder)


def fill(folder: Path) -> None:
    """Shrinks the disk to what it holds, which costs no memory, and takes the last of the room."""
    if not os.path.ismount(folder):
        raise LabError(f"{folder.name} is on the host's disk. Call keep_in_memory() before the VM is made.")

    def shrunk() -> bool:
        with contextlib.suppress(LabError):  # The machine wrote more in the meantime.
            _resize(folder, str(shutil.disk_usage(folder).used + 16 * _MIB))
            return True
        return False

    if not host.wait_until(shrunk, 10):
        raise LabError(f"Cannot shrink the disk of {folder.name}.")
    with contextlib.suppress(OSError), (folder / _FILLER).open("wb", buffering=0) as filler:
        while filler.write(bytes(_MIB)):
            pass


def make_room(folder: Path) -> None:
    if os.path.ismount(folder):
        _resize(folder, _SIZE)
        (folder / _FILLER).unlink(missing_ok=True)


def _resize(folder: Path, size: str) -> None:
    host.run("mount", "-o", f"remount,size={size}", folder)
