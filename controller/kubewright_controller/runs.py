"""Runs a Machine's stack. Nothing of a run is left on disk, or running, when it ends or is cancelled."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, ConfigDict

from kubewright.live.failure import Failure
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import Machine

ORDER, OUTCOME = "order.json", "outcome.json"
_AT_ONCE = 4  # Each is an engine and two plugins, beside etcd on a master.
_DEADLINE_SECONDS = 2 * 3600  # A clone, a boot and two steps, each of which has a deadline of its own.


class Order(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    settings: Path
    machine: Machine
    spec: str
    ledger: Ledger


class Outcome(BaseModel):
    deployment: dict[str, Any] | None
    error: str | None = None


class Runs:
    def __init__(self) -> None:
        self._room = asyncio.Semaphore(_AT_ONCE)

    async def up(self, order: Order) -> Outcome:
        """Raises Failure if the run left no state to keep."""
        async with self._room:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                Path(folder, ORDER).write_text(order.model_dump_json())
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-m", "kubewright_controller.program", folder),
                    env=os.environ | {"TMPDIR": folder},
                    start_new_session=True,
                )
                try:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(process.wait(), _DEADLINE_SECONDS)
                finally:
                    _end_session(process.pid)
                if process.returncode != 0:
                    raise Failure("Pulumi did not run to its end. The controller's log may say why.")
                return Outcome.model_validate_json(Path(folder, OUTCOME).read_text())


def _end_session(leader: int) -> None:
    """Pulumi gives each plugin a process group of its own."""
    for pid in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        with suppress(ProcessLookupError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)
