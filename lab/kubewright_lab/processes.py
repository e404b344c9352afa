"""Processes that outlive the command that started them."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kubewright_lab import host
from kubewright_lab.errors import LabError
from kubewright_lab.paths import STATE

_START_SECONDS = 120


@dataclass(frozen=True)
class PidFile:
    """Remembers a process by its id and its start, so that a reused id is never signalled."""

    path: Path

    def record(self, pid: int) -> None:
        self.path.write_text(f"{pid} {_identity(pid)}")

    def pid(self) -> int | None:
        """The process's id, while it lives."""
        try:
            pid, identity = self.path.read_text().split()
            return int(pid) if _identity(int(pid)) == identity else None
        except FileNotFoundError, ValueError:
            return None

    def signal(self, number: int, wait_seconds: float) -> bool:
        """Sends a signal, and says whether the process is gone within the wait."""
        if pid := self.pid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return host.wait_until(lambda: self.pid() is None, wait_seconds)


def _identity(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except FileNotFoundError, ProcessLookupError:
        return None
    state, started = fields[0], fields[19]
    if state in "ZX":
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{started}"


@dataclass(frozen=True)
class Daemon:
    """A detached process with a log."""

    name: str
    folder: Path = STATE

    @property
    def log(self) -> Path:
        return self.folder / "logs" / f"{self.name}.log"

    @property
    def _pid_file(self) -> PidFile:
        return PidFile(self.folder / f"{self.name}.pid")

    @property
    def _ready_file(self) -> Path:
        return self.folder / f"{self.name}.ready"

    def pid(self) -> int | None:
        return self._pid_file.pid()

    def start(self, argv: Sequence[str | Path], ready: Callable[[], bool] | None = None) -> None:
        """Starts the daemon and waits for `ready`, or else for the daemon's call of `announce_ready`."""
        is_ready = ready or self._ready_file.exists
        self._ready_file.unlink(missing_ok=True)
        scratch = self.folder / "tmp"
        for folder in (self.log.parent, scratch):
            folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            child = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(scratch)},
                start_new_session=True,
            )
        self._pid_file.record(child.pid)
        settled = host.wait_until(lambda: child.poll() is not None or is_ready(), _START_SECONDS)
        if not settled or child.poll() is not None:
            self.stop()
            raise LabError(f"The lab's {self.name} did not start:\n{host.last_lines(self.log.read_text())}")

    def announce_ready(self) -> None:
        self._ready_file.touch()

    def stop(self) -> None:
        """Kills the daemon with the commands that it is running. It holds nothing worth saving."""
        if pid := self.pid():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        if not self._pid_file.signal(signal.SIGKILL, wait_seconds=30):
            raise LabError(f"The lab's {self.name} (process {pid}) outlasts SIGKILL.")


GATEWAY = Daemon("gateway")
SIMULATOR = Daemon("simulator")
HYPERVISOR = Daemon("hypervisor")
DAEMONS = (GATEWAY, SIMULATOR, HYPERVISOR)
