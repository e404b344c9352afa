"""What becomes of a command's output, be it local or remote: logged, recorded, and leaked on failure."""

import asyncio
import json
from collections.abc import Awaitable, Callable

from kubewright_lab.plugins.plugin import PluginError

Log = Callable[[str], None]
Read = Callable[[int], Awaitable[bytes]]

LONGEST_LOG_LINE_BYTES = 64 * 1024


class Output:
    def __init__(self, command: str, logs: dict[str, Log]) -> None:
        """`logs` names the streams to log."""
        self._command, self._logs = command, logs
        self._streams = {"stdout": bytearray(), "stderr": bytearray()}
        self._interleaved = bytearray()

    async def collect(self, stdout: Read, stderr: Read) -> None:
        await asyncio.gather(self._collect("stdout", stdout), self._collect("stderr", stderr))

    def result(self, failure: str | None) -> dict[str, str]:
        if failure:
            # The command and all its output leak here, whatever is secret and whatever is logged.
            quoted = json.dumps(self._command, ensure_ascii=False)
            raise PluginError(f"{failure}: running {quoted}:\n{self._interleaved.decode(errors='replace')}")
        try:
            return {name: output.removesuffix(b"\n").decode() for name, output in self._streams.items()}
        except UnicodeDecodeError as error:
            raise PluginError("the command's output contains invalid UTF-8") from error

    async def _collect(self, name: str, read: Read) -> None:
        log, unlogged = self._logs.get(name), b""
        while chunk := await read(LONGEST_LOG_LINE_BYTES):
            self._streams[name] += chunk
            self._interleaved += chunk
            if log:
                *lines, unlogged = (unlogged + chunk).split(b"\n")
                if max(map(len, [*lines, unlogged])) >= LONGEST_LOG_LINE_BYTES:
                    raise PluginError("the released plugin hangs when it logs a line of 64 KiB or more")
                for line in lines:
                    log(line.decode(errors="replace"))
        if log and unlogged:
            log(unlogged.decode(errors="replace"))
