"""How live work fails, and how it waits."""

import asyncio
import time
from collections.abc import AsyncIterator


class Failure(Exception):
    """Its text is all that the operator needs."""


class BadInput(Failure):
    """What the operator named is wrong, and nothing was changed."""


class Unreachable(Failure):
    """No answer, which says nothing about what is there."""


async def attempts(seconds: float, pause: float = 0.5) -> AsyncIterator[None]:
    """At once, and then after every pause until the time is up."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        await asyncio.sleep(pause)
        yield
