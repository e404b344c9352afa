"""Lets one controller work at a time. A pod whose kubelet has stopped runs on beside its successor."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

from kubewright.live.failure import Failure
from kubewright.render.addons.machine_rights import NAME, NAMESPACE
from kubewright.render.addons.objects import Object
from kubewright_controller.kube import Kube

_RENEW, _GIVE_UP, _TAKE_OVER = 10, 40, 50  # in seconds


class Lease:
    def __init__(self, kube: Kube, holder: str) -> None:
        self._kube, self._holder, self._written = kube, holder, ""

    async def take(self) -> None:
        """Another's has lapsed once it stands still for long, by this process's clock alone."""
        seen, since = None, time.monotonic()
        while True:
            try:
                lease = await self._kube.own("lease", NAME)
                if lease != seen:
                    seen, since = lease, time.monotonic()
                if _holder(lease) in ("", self._holder) or time.monotonic() - since > _TAKE_OVER:
                    return await self._write(lease, self._holder)
            except Failure as failure:
                logging.getLogger(NAME).warning("Cannot take the lease: %s", failure)
            await asyncio.sleep(2)

    async def hold(self) -> None:
        """Returns when it is lost, or may be."""
        renewed = asyncio.get_running_loop().time()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(renewed + _GIVE_UP) as deadline:
                while True:
                    await asyncio.sleep(_RENEW)
                    renewed = asyncio.get_running_loop().time()
                    with suppress(Failure):
                        if not await self._pass_to(self._holder):
                            return
                        deadline.reschedule(renewed + _GIVE_UP)

    async def release(self) -> None:
        with suppress(Failure, TimeoutError):
            await asyncio.wait_for(self._pass_to(""), _RENEW)

    async def _pass_to(self, holder: str) -> bool:
        """A lease that has gone back in time tells of a restore, after which all must be read anew."""
        lease = await self._kube.own("lease", NAME)
        if not lease or _holder(lease) != self._holder or lease["spec"]["renewTime"] < self._written:
            return False
        await self._write(lease, holder)
        return True

    async def _write(self, last: Object | None, holder: str) -> None:
        """Fails if somebody has written since `last`."""
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": last["metadata"] if last else {"name": NAME, "namespace": NAMESPACE},
            "spec": {"holderIdentity": holder, "leaseDurationSeconds": _TAKE_OVER, "renewTime": now},
        }
        verb = "replace" if last else "create"
        await self._kube.output(verb, "--validate=false", "--filename=-", stdin=json.dumps(lease))
        self._written = now


def _holder(lease: Object | None) -> str:
    return str(lease["spec"].get("holderIdentity", "")) if lease else ""
