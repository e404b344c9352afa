"""Runs a command on whichever master is fit for it."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.live.ssh import Host, Result, Ssh

_PATIENCE = 15  # Enough for etcd to elect a leader.
_RETRIES, _PAUSE = 5, 2  # Counted and not timed: on a busy master, one try can outlast any short deadline.
_PASSING = re.compile("etcdserver: (leader changed|no leader|request timed out|too many requests)")


class AnyMaster:
    """`probe` succeeds on a master that is fit. `complaint` is the error when none is."""

    def __init__(self, ssh: Ssh, hosts: Sequence[Host], probe: Sequence[str], complaint: str) -> None:
        self._ssh, self._hosts, self._probe, self._complaint = ssh, hosts, probe, complaint
        self._chosen: Host | None = None

    async def run(self, argv: Sequence[str], stdin: str = "", seconds: float = 60) -> Result:
        """A command is run again if its master fails or etcd elects a leader, so it must bear that."""
        for _ in range(_RETRIES):
            result = await self._run(argv, stdin, seconds)
            if result.ok or not _PASSING.search(result.stderr):
                return result
            await asyncio.sleep(_PAUSE)
        return await self._run(argv, stdin, seconds)

    async def _run(self, argv: Sequence[str], stdin: str, seconds: float) -> Result:
        for _ in range(len(self._hosts) + 1):
            host = self._chosen or await self.choose()
            with suppress(Unreachable):
                result = await self._ssh.run(host, argv, stdin, seconds)
                if result.ok or await self.is_fit(host):
                    return result
            self._chosen = None
        raise Unreachable(self._complaint)

    async def output(self, argv: Sequence[str], stdin: str = "") -> str:
        result = await self.run(argv, stdin)
        if not result.ok:
            raise Failure(result.stderr.strip())
        return result.stdout

    async def choose(self, among: Sequence[Host] | None = None) -> Host:
        """The first to prove fit, so that a dead master costs no time. Raises Unreachable."""

        async def probe(host: Host) -> Host | None:
            async for _ in attempts(_PATIENCE, pause=1):
                if await self.is_fit(host):
                    return host
            return None

        probes = [asyncio.create_task(probe(host)) for host in (self._hosts if among is None else among)]
        try:
            for next_done in asyncio.as_completed(probes):
                if host := await next_done:
                    self._chosen = host
                    return host
        finally:
            for task in probes:
                task.cancel()
        raise Unreachable(self._complaint)

    async def is_fit(self, host: Host) -> bool:
        return await self._ssh.answers(host, self._probe)
