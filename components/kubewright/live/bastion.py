"""The SSH host through which the operator reaches a closed network."""

import asyncio
import socket
import threading
import zlib
from contextlib import suppress
from typing import Self

import asyncssh

from kubewright.live.failure import Failure, attempts
from kubewright.spec.model import Spec

_PORTS = range(20000, 32000)  # Below those that Linux and macOS hand to outgoing connections.
_PATIENCE = 3  # Past its MaxStartups, sshd drops connections at random.


class Bastion:
    """What goes wrong with it is never Unreachable, which would pass for a dead node."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._settings = spec, spec.bastion
        self._connection: asyncssh.SSHClientConnection | None = None
        self._dialling = asyncio.Lock()

    @classmethod
    def of(cls, spec: Spec) -> Self | None:
        return cls(spec) if spec.bastion.host else None

    async def connection(self) -> asyncssh.SSHClientConnection:
        """One for all tunnels. Raises Failure."""
        async with self._dialling:
            if not self._connection or self._connection.is_closed():
                self._connection = await self._dial()
            return self._connection

    def forward(self, target: str, seed: str) -> str:
        """A HOST:PORT on loopback that leads to the target while this process lives.

        The same seed gives the same port, if that is free. The bastion is dialled once somebody connects.
        """
        try:
            listener = socket.create_server(("127.0.0.1", _PORTS[zlib.crc32(seed.encode()) % len(_PORTS)]))
        except OSError:
            listener = socket.create_server(("127.0.0.1", 0))
        # A loop of its own, since Pulumi blocks the program's during a lookup.
        serving = Bastion(self._spec)._serve(listener, target)
        threading.Thread(target=asyncio.run, args=[serving], daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}"

    async def _serve(self, listener: socket.socket, target: str) -> None:
        host, _, port = target.partition(":")

        async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            # The client reports a closed connection, and the update's own steps say why.
            with suppress(Failure, OSError, asyncssh.Error):
                far_reader, far_writer = await (await self.connection()).open_connection(host, int(port))
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
            writer.close()

        await (await asyncio.start_server(relay, sock=listener)).serve_forever()

    async def _dial(self) -> asyncssh.SSHClientConnection:
        settings, key = self._settings, asyncssh.import_private_key(self._spec.secrets()["bastionPrivateKey"])
        host, user = str(settings.host), str(settings.user)
        async for _ in attempts(_PATIENCE):
            try:
                return await connect(
                    host, port=settings.port, user=user, key=key, host_key=str(settings.host_key), seconds=15
                )
            except asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed:
                cause = "does not have the key in bastion.hostKey. Find out why before you change that"
                break
            except asyncssh.PermissionDenied:
                cause = f"does not let {user} in. Check bastion.user and bastionPrivateKey"
                break
            except (OSError, asyncssh.Error) as error:
                cause = f"does not answer: {str(error) or 'timed out'}. Check bastion.host and bastion.port"
        raise Failure(f"The bastion {host} {cause}.")


async def connect(
    address: str,
    *,
    port: int = 22,
    user: str,
    key: asyncssh.SSHKey,
    host_key: str,
    seconds: float,
    through: Bastion | None = None,
) -> asyncssh.SSHClientConnection:
    """With a pinned host key, and none of the operator's own SSH settings."""
    try:
        return await asyncssh.connect(
            address,
            port,
            tunnel=await through.connection() if through else None,
            username=user,
            client_keys=[key],
            known_hosts=([asyncssh.import_public_key(host_key)], [], []),
            config=None,
            agent_path=None,
            connect_timeout=seconds,
            keepalive_interval=5,
        )
    except asyncssh.ChannelOpenError as error:
        if error.code != asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED:
            raise
        raise Failure(
            f"The bastion does not forward to {address}:{port}. "
            "See AllowTcpForwarding and PermitOpen in its sshd_config, and the key's options."
        ) from None


async def _copy(
    reader: asyncio.StreamReader | asyncssh.SSHReader[bytes],
    writer: asyncio.StreamWriter | asyncssh.SSHWriter[bytes],
) -> None:
    try:
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
    finally:
        writer.close()
