"""Knocks at the addresses that should be free, from where an update would reach them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from enum import Enum, auto
from functools import partial

import asyncssh

from kubewright.live.bastion import Bastion
from kubewright.live.failure import Failure
from kubewright.operations.doctor.addresses import FREE_ONE, claims, to_probe
from kubewright.operations.doctor.findings import Finding, some, warning
from kubewright.plan.model import Plan

PORT, SECONDS = 22, 2.0
_AT_ONCE = 200  # Some systems allow a process no more than 256 open files.


class _Answer(Enum):
    SILENCE = auto()
    REFUSED = auto()  # by a machine, or by a firewall on the way
    OPEN = auto()
    BARRED = auto()  # by the bastion


_Knock = Callable[[str], Awaitable[_Answer]]


async def check(plan: Plan) -> list[Finding]:
    if not (bastion := Bastion.of(plan.spec)):
        return await _ask_all(plan, _knock)
    try:
        connection = await bastion.connection()
    except Failure as failure:
        return [Finding.of("bastion", str(failure))]
    with closing(connection):
        found = await _ask_all(plan, partial(_knock_through, connection))
        if connection.is_closed():  # Every knock since has passed for silence.
            found.append(Finding("bastion", "hung up before all addresses were tried.", "Try again."))
        return found


async def silent(addresses: list[str]) -> list[str]:
    """Those at which nothing answers this machine."""
    return [address for address, answer in await _answers(addresses, _knock) if answer is _Answer.SILENCE]


async def _answers(addresses: list[str], knock: _Knock) -> list[tuple[str, _Answer]]:
    places = asyncio.Semaphore(_AT_ONCE)

    async def ask(address: str) -> tuple[str, _Answer]:
        async with places:
            try:
                return address, await asyncio.wait_for(knock(address), SECONDS)
            except TimeoutError:
                return address, _Answer.SILENCE

    return await asyncio.gather(*map(ask, addresses))


async def _ask_all(plan: Plan, knock: _Knock) -> list[Finding]:
    wanted, answers = claims(plan), await _answers(to_probe(plan), knock)
    taken, refused, barred = (
        [address for address, answer in answers if answer is kind]
        for kind in (_Answer.OPEN, _Answer.REFUSED, _Answer.BARRED)
    )
    found = [Finding(wanted[at].key, f"something answers at {at}, on port {PORT}.", FREE_ONE) for at in taken]
    if refused:
        cause = f"port {PORT} is refused at {some(refused)}: by a machine there, or by a firewall."
        key = wanted[refused[0]].key if len(refused) == 1 else "network.subnet"
        found.append(warning(key, cause, "Choose free addresses, or let SSH through."))
    if barred:
        remedy = "See AllowTcpForwarding and PermitOpen in its sshd_config, and the key's options."
        found.append(Finding("bastion", f"does not forward to port {PORT} of {some(barred)}.", remedy))
    return found


async def _knock(address: str) -> _Answer:
    try:
        _, writer = await asyncio.open_connection(address, PORT)
    except ConnectionRefusedError:
        return _Answer.REFUSED
    except OSError:
        return _Answer.SILENCE
    writer.close()
    return _Answer.OPEN


async def _knock_through(bastion: asyncssh.SSHClientConnection, address: str) -> _Answer:
    try:
        _, writer = await bastion.open_connection(address, PORT)
    except asyncssh.ChannelOpenError as error:
        if error.code == asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED:
            return _Answer.BARRED
        # The protocol has one code for every failed connection. OpenSSH adds the system's words.
        return _Answer.REFUSED if "refused" in error.reason else _Answer.SILENCE
    writer.close()
    return _Answer.OPEN
