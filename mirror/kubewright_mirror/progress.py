"""Progress on standard error: bars on a terminal, and plain lines anywhere else."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console
from rich.table import Column

Meter = Callable[[int, int, int | None], None]
"""Takes the bytes that have just arrived, those that the file now has, and its size if that is known."""

_PLAIN_SECONDS = 10


def mebibytes(size: int) -> str:
    return f"{size / 2**20:.1f} MiB"


class Progress:
    def __init__(self) -> None:
        self.downloaded = 0
        self._lock = threading.Lock()
        self._plain = not sys.stderr.isatty()
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1)),
            progress.BarColumn(20),
            progress.DownloadColumn(binary_units=True),
            progress.TransferSpeedColumn(),
            console=Console(stderr=True),
            transient=True,
            expand=True,
        )

    def shown(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext() if self._plain else self._bars

    def say(self, line: str) -> None:
        with self._lock:
            print(line, file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def transfer(self, name: str) -> Iterator[Meter]:
        bar, said = self._bars.add_task(name, total=None), time.monotonic()

        def meter(arrived: int, have: int, size: int | None) -> None:
            nonlocal said
            with self._lock:
                self.downloaded += arrived
            if not self._plain:
                self._bars.update(bar, completed=have, total=size)
            elif time.monotonic() > said + _PLAIN_SECONDS:
                said = time.monotonic()
                self.say(f"{name}: {mebibytes(have)}{f' of {mebibytes(size)}' if size else ''}")

        try:
            yield meter
        finally:
            self._bars.remove_task(bar)
