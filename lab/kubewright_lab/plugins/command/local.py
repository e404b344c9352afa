"""Running a command on this machine, in the plugin's own folder and environment."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from kubewright_lab.plugins.command.output import Log, Output

SHELL = ["/bin/sh", "-c"]


async def run(
    command: str,
    *,
    interpreter: list[str],
    stdin: str,
    env: dict[str, str],
    logs: dict[str, Log],
    given_up: Callable[[], bool],
) -> dict[str, str]:
    """Run the command once and return its stdout and stderr. Unlike a remote one, a timeout kills it."""
    output, argv = Output(command, logs), [*(interpreter or SHELL), command]
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=PIPE if stdin else DEVNULL, stdout=PIPE, stderr=PIPE, env=os.environ | env
        )
    except FileNotFoundError:
        return output.result(
            f"fork/exec {argv[0]}: no such file or directory"
            if os.sep in argv[0]
            else f'exec: "{argv[0]}": executable file not found in $PATH'
        )
    if process.stdin:
        process.stdin.write(stdin.encode())
        process.stdin.close()

    async def kill_once_given_up() -> None:
        while not given_up():
            await asyncio.sleep(0.1)
        with suppress(ProcessLookupError):
            process.kill()

    assert process.stdout and process.stderr
    watch = asyncio.create_task(kill_once_given_up())
    try:
        await output.collect(process.stdout.read, process.stderr.read)
        status = await process.wait()
    finally:
        watch.cancel()
    if status < 0:
        return output.result(f"signal: {signal.strsignal(-status)}".lower())
    return output.result(f"exit status {status}" if status else None)
