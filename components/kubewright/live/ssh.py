"""SSH to the nodes."""

import asyncio
import shlex
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

import asyncssh

from kubewright.job import Job, command
from kubewright.live.bastion import Bastion, connect
from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.render.cloud_init import USER

_SESSIONS = 8  # By default, sshd allows ten on a connection.
_FULL_SECONDS = 15
_CHUNK = 2**20
_JOB_SECONDS = 3700  # A job ends itself: it waits half an hour for its lock, and runs for another.


class Host(NamedTuple):
    name: str
    address: str
    key: str


class Result(NamedTuple):
    ok: bool
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The last line, where etcdctl puts the cause."""
        return self.stderr.strip().rpartition("\n")[2] or "it gave no reason"


async def _with_room[T](connection: asyncssh.SSHClientConnection, start: Callable[[], Awaitable[T]]) -> T:
    """sshd counts a session for a moment after it has closed, and a template may lower its MaxSessions.

    A session that it refused has run nothing, so it is safe to ask again.
    """
    async for _ in attempts(_FULL_SECONDS, pause=0.05):
        try:
            return await start()
        except asyncssh.ChannelOpenError:
            if connection.is_closed():
                raise
    return await start()


class Ssh:
    def __init__(self, private_key: str, dial_seconds: float = 10, bastion: Bastion | None = None) -> None:
        self._dial_seconds, self._bastion = dial_seconds, bastion
        self._key = asyncssh.import_private_key(private_key)
        self._connections: dict[Host, asyncssh.SSHClientConnection] = {}
        self._dialling: dict[Host, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._sessions: dict[Host, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_SESSIONS))

    async def run(self, host: Host, argv: Sequence[str], stdin: str = "", seconds: float = 60) -> Result:
        """As root. Raises Unreachable."""
        return await self._run(host, shlex.join(["sudo", "-n", *argv]), stdin, seconds)

    async def job(self, host: Host, job: Job, seconds: float = _JOB_SECONDS) -> str:
        """Returns what the script printed. Raises Failure."""
        result = await self._run(host, command(job.script, host.name), job.packed(), seconds)
        if not result.ok:
            raise Failure(result.stderr.strip())
        return result.stdout

    async def read(self, host: Host, path: str) -> AsyncIterator[bytes]:
        """A file of any size."""
        async with self._process(host, ["cat", path]) as process:
            while chunk := await process.stdout.read(_CHUNK):
                yield chunk

    async def write(self, host: Host, path: str, chunks: AsyncIterable[bytes]) -> None:
        """For root alone. It may be left cut short, so whatever uses it must verify it."""
        script = 'umask 077; cat >"$0" || { rm -f "$0"; cat >/dev/null; exit 1; }'
        async with self._process(host, ["sh", "-c", script, path]) as process:
            async for chunk in chunks:
                process.stdin.write(chunk)
                await process.stdin.drain()
            process.stdin.write_eof()

    @asynccontextmanager
    async def shell(
        self, host: Host, line: str | None, terminal: tuple[str, tuple[int, int]] | None
    ) -> AsyncIterator[asyncssh.SSHClientProcess[bytes]]:
        """As the unprivileged user. `terminal` is a type and a size."""
        kind, size = terminal or (None, None)
        async with self._session(host, None) as connection:
            start = partial(connection.create_process, line, term_type=kind, term_size=size, encoding=None)
            async with await _with_room(connection, start) as process:
                yield process

    async def answers(self, host: Host, probe: Sequence[str] = ("true",)) -> bool:
        try:
            return (await self.run(host, probe, seconds=20)).ok
        except Unreachable:
            return False

    async def wait_for(self, host: Host, seconds: float) -> None:
        """Until it lets us in. Raises Unreachable."""
        async for _ in attempts(seconds):
            if await self.answers(host):
                break
        await self.run(host, ["true"])
        self.forget(host)

    def forget(self, host: Host) -> None:
        """For a machine that is about to stop: its connection would die without a word."""
        if connection := self._connections.pop(host, None):
            connection.close()

    @asynccontextmanager
    async def _session(
        self, host: Host, seconds: float | None
    ) -> AsyncIterator[asyncssh.SSHClientConnection]:
        try:
            async with self._sessions[host], asyncio.timeout(seconds):
                yield await self._connect(host)
        except (OSError, asyncssh.Error) as error:
            cause = str(error) or "no answer in time"
            raise Unreachable(f"{host.name} ({host.address}) does not answer over SSH: {cause}") from None

    @asynccontextmanager
    async def _process(
        self, host: Host, argv: Sequence[str]
    ) -> AsyncIterator[asyncssh.SSHClientProcess[bytes]]:
        async with self.shell(host, shlex.join(["sudo", "-n", *argv]), None) as process:
            yield process
            await process.wait_closed()
            if process.returncode != 0:
                raise Failure(
                    f"{host.name}: {(await process.stderr.read()).decode(errors='replace').strip()}"
                )

    async def _run(self, host: Host, line: str, stdin: str, seconds: float) -> Result:
        async with self._session(host, seconds) as connection:
            start = partial(connection.run, line, input=stdin or None, errors="replace")
            done = await _with_room(connection, start)
        if done.returncode is None:
            raise Unreachable(f"{host.name} ({host.address}) dropped the SSH connection")
        return Result(done.returncode == 0, str(done.stdout), str(done.stderr))

    async def _connect(self, host: Host) -> asyncssh.SSHClientConnection:
        if not host.address:
            raise Unreachable(f"{host.name} has reported no address from DHCP")
        async with self._dialling[host]:
            if host not in self._connections or self._connections[host].is_closed():
                self._connections[host] = await connect(
                    host.address,
                    user=USER,
                    key=self._key,
                    host_key=host.key,
                    seconds=self._dial_seconds,
                    through=self._bastion,
                )
            return self._connections[host]
