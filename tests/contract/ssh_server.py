"""An SSH server on loopback, which runs commands in a folder and remembers them."""

import asyncio
import os
import threading
from collections import Counter
from subprocess import PIPE

import asyncssh


def public(key):
    return key.export_public_key().decode().strip()


class SshServer:
    def __init__(self, folder):
        self.folder = folder
        self.commands = []
        self.logins = Counter()
        """Attempts to log in, by user."""
        self.tunnels = Counter()
        """Requests for a tunnel, by user."""
        self.refusals = 0
        """How many sessions it has yet to refuse, as a full sshd does."""
        self._client_key = asyncssh.generate_private_key("ssh-ed25519")
        self._client_key_text = self._client_key.export_private_key().decode()  # differs at each export
        self.ed25519_key = asyncssh.generate_private_key("ssh-ed25519")
        self.ecdsa_key = asyncssh.generate_private_key("ecdsa-sha2-nistp256")
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._listener = asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def close(self):
        self._loop.call_soon_threadsafe(self._listener.close)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def command(self, create, connection=None, **arguments):
        """An entry for the `commands` program."""
        return {"create": create, "connection": self.connection(**connection or {}), **arguments}

    def connection(self, **changes):
        return {
            "host": "127.0.0.1",
            "port": self._listener.get_port(),
            "user": "operator",
            "private_key": self._client_key_text,
            "host_key": public(self.ed25519_key),
            "dial_error_limit": 2,
            "per_dial_timeout": 10,
        } | changes

    async def _listen(self):
        server, logins, tunnels = self, self.logins, self.tunnels

        class Counting(asyncssh.SSHServer):
            def begin_auth(self, username):
                self.user = username
                logins[username] += 1
                return True

            def session_requested(self):
                if server.refusals:
                    server.refusals -= 1
                    raise asyncssh.ChannelOpenError(asyncssh.OPEN_CONNECT_FAILED, "open failed")
                return asyncssh.SSHServerProcess(server._run, None, 3, False)

            def connection_requested(self, host, *_):
                tunnels[self.user] += 1
                return host == "127.0.0.1"

        return await asyncssh.listen(
            "127.0.0.1",
            port=0,
            server_factory=Counting,
            server_host_keys=[self.ed25519_key, self.ecdsa_key],
            authorized_client_keys=asyncssh.import_authorized_keys(public(self._client_key)),
            encoding=None,
        )

    async def _run(self, session):
        self.commands.append(session.command)
        if session.command == "hang up":
            session.channel.get_connection().abort()
            return
        if session.term_type:
            session.stdout.write(b"a terminal")
            session.exit(0)
            return
        stdin = await session.stdin.read()
        env = {"PATH": os.defpath, **session.env}
        shell = await asyncio.create_subprocess_shell(
            session.command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=self.folder, env=env
        )
        stdout, stderr = await shell.communicate(stdin)
        session.stdout.write(stdout)
        session.stderr.write(stderr)
        session.exit(shell.returncode)
