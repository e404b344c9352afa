"""The same work on many nodes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

_AT_ONCE = 64  # More handshakes than this would time out on the operator's own processor.


async def each[Item](items: Iterable[Item], work: Callable[[Item], Awaitable[object]]) -> None:
    """Lets all of it end before the first failure is raised."""
    places = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(item: Item) -> None:
        async with places:
            await work(item)

    for outcome in await asyncio.gather(*map(in_turn, items), return_exceptions=True):
        if outcome:
            raise outcome
