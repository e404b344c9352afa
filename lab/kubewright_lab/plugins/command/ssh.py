"""Dialling and running, with the released plugin's retries, checks and leaks."""

import asyncio
import itertools
import json
import os
import signal
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import asyncssh

from kubewright_lab.plugins.command.output import Log, Output
from kubewright_lab.plugins.plugin import PluginError
from kubewright_lab.plugins.values import Properties

Connection = asyncssh.SSHClientConnection

FIRST_PAUSE_SECONDS = 0.1
PAUSE_GROWTH = 1.5
LONGEST_PAUSE_SECONDS = 5
# Go's defaults. They are all that ends a command whose host has vanished.
TCP_KEEPALIVE = {socket.TCP_KEEPIDLE: 15, socket.TCP_KEEPINTVL: 15, socket.TCP_KEEPCNT: 9}


class _HandshakeError(PluginError):
    def __init__(self, reason: object) -> None:
        super().__init__(f"ssh: handshake failed: {reason}")


async def dial(settings: Properties, log: Log, given_up: Callable[[], bool]) -> Connection:
    """Connect. Every error is retried, a refused login and a wrong host key included."""

    async def retried[T](what: str, limit: int, attempt: Callable[[], Awaitable[T]]) -> T:
        pause = FIRST_PAUSE_SECONDS
        for count in itertools.count(1):
            try:
                return await attempt()
            except PluginError as error:
                if 0 <= limit < count:
                    raise PluginError(f"after {limit} failed attempts: {error}") from error
            log(f"{what} {count}/{'inf' if limit < 0 else limit} failed: retrying")
            await asyncio.sleep(pause)
            pause = min(pause * PAUSE_GROWTH, LONGEST_PAUSE_SECONDS)
            if given_up():
                break
        raise PluginError("context canceled or its deadline exceeded")

    options, limit = _options(settings), settings["dialErrorLimit"]
    _probe_agent()
    if not (proxy := settings.get("proxy")):
        return await retried("Dial", limit, partial(_connect, settings, options))
    try:
        to_bastion = partial(_connect, proxy, _options(proxy))
        bastion = await retried("Dial proxy", proxy["dialErrorLimit"], to_bastion)
        first = await retried("Dial from proxy", limit, partial(_tunnel, bastion, settings, options))
        outcomes = iter([first])

        async def shake_hands() -> Connection:
            # The tunnel is opened once. A failed handshake closes it, so no later one can succeed.
            if isinstance(outcome := next(outcomes, _HandshakeError("EOF")), _HandshakeError):
                raise outcome
            return outcome

        return await retried("Dial", limit, shake_hands)
    except PluginError as error:
        raise PluginError(f"proxy: {error}") from error


def _options(settings: Properties) -> asyncssh.SSHClientConnectionOptions:
    try:
        client_key = asyncssh.import_private_key(settings["privateKey"])
    except asyncssh.KeyImportError as error:
        raise PluginError("ssh: no key found") from error
    try:
        pinned = asyncssh.import_public_key(settings["hostKey"]) if "hostKey" in settings else None
    except asyncssh.KeyImportError as error:
        raise PluginError("failed to parse host key: ssh: no key found") from error
    return asyncssh.SSHClientConnectionOptions(
        config=None,
        agent_path=None,
        gss_host=None,
        x509_trusted_certs=None,
        username=settings["user"],
        client_keys=[client_key],
        known_hosts=([pinned], [], []) if pinned else None,
        # For an RSA key this offers SHA-1 signatures alone, which today's servers refuse.
        server_host_key_algs=[pinned.get_algorithm()] if pinned else (),
        login_timeout=0,
    )


def _probe_agent() -> None:
    """A dead agent is fatal, even though the private key makes the agent needless."""
    if path := os.environ.get("SSH_AUTH_SOCK"):
        with socket.socket(socket.AF_UNIX) as agent:
            try:
                agent.connect(path)
            except OSError as error:
                raise PluginError(f"dial unix {path}: connect: {_reason(error)}") from error


async def _connect(settings: Properties, options: asyncssh.SSHClientConnectionOptions) -> Connection:
    host, port = settings["host"], settings["port"]
    tcp = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    tcp.setblocking(False)
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in TCP_KEEPALIVE.items():
        tcp.setsockopt(socket.IPPROTO_TCP, option, value)
    try:
        # The timeout does not cover the handshake: a server that accepts and stays silent blocks for ever.
        async with asyncio.timeout(settings["perDialTimeout"] or None):
            await asyncio.get_running_loop().sock_connect(tcp, (host, port))
    except OSError as error:
        tcp.close()
        reason = "i/o timeout" if isinstance(error, TimeoutError) else f"connect: {_reason(error)}"
        raise PluginError(f"dial tcp {host}:{port}: {reason}") from error
    return await _handshake(settings, options, sock=tcp)


async def _tunnel(
    bastion: Connection, settings: Properties, options: asyncssh.SSHClientConnectionOptions
) -> Connection | _HandshakeError:
    """Raises if the bastion opens no tunnel. No timeout applies: the bastion decides how long it tries."""
    try:
        return await _handshake(settings, options, tunnel=bastion)
    except _HandshakeError as error:
        return error


async def _handshake(
    settings: Properties, options: asyncssh.SSHClientConnectionOptions, **way: Any
) -> Connection:
    try:
        return await asyncssh.connect(settings["host"], settings["port"], config=None, options=options, **way)
    except asyncssh.ChannelOpenError as error:
        kind = (
            "connect failed" if error.code == asyncssh.OPEN_CONNECT_FAILED else "administratively prohibited"
        )
        raise PluginError(f"ssh: rejected: {kind} ({json.dumps(error.reason)})") from error
    except asyncssh.HostKeyNotVerifiable as error:
        raise _HandshakeError("ssh: host key mismatch") from error
    except asyncssh.PermissionDenied as error:
        raise _HandshakeError("ssh: unable to authenticate") from error
    except (asyncssh.Error, OSError) as error:
        raise _HandshakeError(error) from error


def _reason(error: OSError) -> str:
    return os.strerror(error.errno).lower() if error.errno and error.errno > 0 else str(error)


async def run(
    connection: Connection,
    command: str,
    *,
    stdin: str,
    env: dict[str, str],
    logs: dict[str, Log],
) -> dict[str, str]:
    """Run the command once and return its stdout and stderr. `logs` names the streams to log."""
    try:
        process = await connection.create_process(
            command, env=env, encoding=None, input=stdin.encode() or None
        )
    except (asyncssh.Error, OSError) as error:
        raise PluginError(f"ssh: {error}") from error
    if not stdin:
        process.stdin.write_eof()
    output = Output(command, logs)
    await output.collect(partial(_read, process.stdout), partial(_read, process.stderr))
    await process.wait_closed()
    return output.result(_failure(process))


async def _read(stream: asyncssh.SSHReader[bytes], size: int) -> bytes:
    """A lost connection shows later, as a missing exit status."""
    try:
        return await stream.read(size)
    except asyncssh.Error, OSError:
        return b""


def _failure(process: asyncssh.SSHClientProcess[bytes]) -> str | None:
    if process.exit_signal:
        name = process.exit_signal[0]
        return f"Process exited with status {128 + getattr(signal, f'SIG{name}', 0)} from signal {name}"
    if process.exit_status is None:
        return "wait: remote command exited without exit status or exit signal"
    return f"Process exited with status {process.exit_status}" if process.exit_status else None
