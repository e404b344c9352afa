"""Joins this process's streams, or its terminal, to a shell on a node."""

import asyncio
import os
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, suppress
from typing import BinaryIO

import asyncssh

from kubewright.live.failure import Unreachable
from kubewright.live.ssh import Host, Ssh

_CHUNK = 2**16


async def attach(ssh: Ssh, host: Host, line: str | None) -> int:
    """Returns the exit code. As in OpenSSH, a command gets no terminal."""
    loop, interactive = asyncio.get_running_loop(), line is None and os.isatty(0)
    terminal = (os.environ.get("TERM", "xterm"), _size()) if interactive else None
    async with ssh.shell(host, line, terminal) as process:
        with _raw() if interactive else nullcontext():
            if interactive:
                loop.add_signal_handler(signal.SIGWINCH, lambda: process.change_terminal_size(*_size()))
            # A thread, since the loop could read a terminal only by making it non-blocking for the shell too.
            threading.Thread(target=_send, args=[loop, process.stdin], daemon=True).start()
            await asyncio.gather(
                _show(process.stdout, sys.stdout.buffer), _show(process.stderr, sys.stderr.buffer)
            )
            await process.wait_closed()
    if process.returncode is None:
        raise Unreachable(f"{host.name} dropped the connection.")
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _size() -> tuple[int, int]:
    columns, lines = os.get_terminal_size(0)
    return columns, lines


@contextmanager
def _raw() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


def _send(loop: asyncio.AbstractEventLoop, stdin: asyncssh.SSHWriter[bytes]) -> None:
    async def write(chunk: bytes) -> None:
        stdin.write(chunk)
        await stdin.drain()

    with suppress(OSError, RuntimeError, asyncssh.Error, CancelledError):  # The command has ended.
        while chunk := os.read(0, _CHUNK):
            asyncio.run_coroutine_threadsafe(write(chunk), loop).result()
        loop.call_soon_threadsafe(stdin.write_eof)


async def _show(stream: asyncssh.SSHReader[bytes], own: BinaryIO) -> None:
    while chunk := await stream.read(_CHUNK):
        try:
            own.write(chunk)
            own.flush()
        except BrokenPipeError:  # Such as `head`, which has read enough.
            os._exit(128 + signal.SIGPIPE)
