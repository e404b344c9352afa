"""What kopf watches, and what it calls."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import kopf

from kubewright.live.failure import Failure
from kubewright.render.addons.machine_kinds import MACHINES, POOLS
from kubewright.render.addons.machine_rights import NAME
from kubewright_controller import admission, pools
from kubewright_controller.machines import Keeper
from kubewright_controller.objects import Machine, Pool, World
from kubewright_controller.work import Tools

_log = logging.getLogger(NAME)
_NODES, _REQUESTS = ("v1", "nodes"), "certificatesigningrequests.certificates.k8s.io"


@dataclass
class Shared:
    """kopf's memo. Each object gets a shallow copy, and so a keeper of its own."""

    tools: Tools
    claims: asyncio.Lock = field(default_factory=asyncio.Lock)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    strays: set[str] = field(default_factory=set)  # that have been reported
    keeper: Keeper | None = None

    def keeper_of(self, machine: Machine) -> Keeper:
        self.keeper = self.keeper or Keeper(self.tools, machine, self.claims)
        return self.keeper


@kopf.index(MACHINES)
async def known_machines(name: str | None, body: kopf.Body, **_: Any) -> Any:
    return {name: Machine.model_validate(dict(body))}


@kopf.index(POOLS)
async def known_pools(name: str | None, body: kopf.Body, **_: Any) -> Any:
    return {name: Pool.model_validate(dict(body))}


@kopf.index(*_NODES)
async def known_nodes(name: str | None, body: kopf.Body, **_: Any) -> Any:
    return {name: dict(body)}


@kopf.index(_REQUESTS)
async def requests(name: str | None, body: kopf.Body, **_: Any) -> Any:
    return {} if body.status.get("conditions") else {name: dict(body.spec)}


def _flat(index: kopf.Index[str, Any]) -> dict[str, Any]:
    return {name: item for name, items in index.items() for item in items}


async def _seen(memo: Shared, indices: dict[str, Any]) -> World:
    sight = await memo.tools.vcenter.sight()
    machines, pools, nodes = (_flat(indices[f"known_{kind}"]) for kind in ("machines", "pools", "nodes"))
    world = World(machines, pools, nodes, sight)
    for name in {*world.strays} - memo.strays:
        memo.strays.add(name)
        _log.warning("The VM %s has no Machine, and is left alone.", memo.tools.settings.vm_name(name))
    return world


@contextmanager
def _logged(name: str | None) -> Iterator[None]:
    """The next round tries again."""
    try:
        yield
    except Failure as failure:
        _log.warning("%s: %s", name, failure)


@kopf.daemon(MACHINES, cancellation_timeout=30, cancellation_polling=1, backoff=30)
async def keep_machine(
    name: str | None, body: kopf.Body, memo: Any, stopped: kopf.DaemonStopped, **indices: Any
) -> None:
    keeper = memo.keeper_of(Machine.model_validate(dict(body)))
    while not stopped:
        with _logged(name):
            await keeper.tend(await _seen(memo, indices))
        await stopped.wait(2)


@kopf.timer(MACHINES, interval=1, backoff=10)
async def admit_kubelet(name: str | None, memo: Any, **indices: Any) -> None:
    for request, spec in _flat(indices["requests"]).items():
        if any(admission.is_due(spec, machine) for machine in indices["known_machines"].get(name, [])):
            with _logged(name):
                await memo.tools.kube.output("certificate", "approve", request)


@kopf.timer(MACHINES, interval=3, backoff=10)
async def watch_work(name: str | None, memo: Any, **indices: Any) -> None:
    if memo.keeper:
        with _logged(name):
            await memo.keeper.glance(await _seen(memo, indices))


@kopf.on.delete(MACHINES, backoff=30)
async def delete_machine(body: kopf.Body, memo: Any, **_: Any) -> None:
    machine = Machine.model_validate(dict(body))
    try:
        await memo.keeper_of(machine).delete(machine)
    except Failure as failure:
        raise kopf.TemporaryError(str(failure), delay=10) from None


@kopf.timer(POOLS, interval=2, backoff=10)
async def keep_pool(name: str | None, memo: Any, **indices: Any) -> None:
    with _logged(name):
        await pools.tend(memo.tools, str(name), await _seen(memo, indices), memo.started)
