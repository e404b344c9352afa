"""The lock that keeps updates, commands, the masters' timers and their reboots apart.

It expires soon after its holder has died, so a failed update never keeps certificates from being renewed.
"""

import asyncio
from contextlib import suppress

from kubewright.live.etcd import Etcd
from kubewright.live.failure import Failure, attempts
from kubewright.render.etcd import TURN

_SECONDS = 90
_PATIENCE = 930  # A timer holds it for a quarter of an hour at most.


class MasterLock:
    def __init__(self, etcd: Etcd, holder: str) -> None:
        self._masters, self._holder = etcd.masters, holder
        self._keeping: asyncio.Task[None] | None = None

    async def take(self, patience: float = _PATIENCE) -> None:
        """Raises Unreachable without a quorum."""
        async for _ in attempts(patience, pause=2):
            result = await self._masters.run([TURN, "take", self._holder, str(_SECONDS)])
            if result.ok:
                self._keeping = self._keeping or asyncio.create_task(self._keep())
                return
            if "space exceeded" in result.stderr:
                raise Failure("etcd is out of space, and takes no write. Run `kubewright etcd defrag`.")
        raise Failure(f"No master may stop now: {result.complaint}. Try again later.")

    def abandon(self) -> None:
        if self._keeping:
            self._keeping.cancel()
        self._keeping = None

    async def release(self) -> None:
        if self._keeping:
            self.abandon()
            with suppress(Failure):
                await self._masters.run([TURN, "release", self._holder])

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS / 3)
            with suppress(Failure):
                await self.take(patience=0)
