"""Commands on a node whose sshd has no session to spare."""

import asyncio
from functools import partial

import pytest

from kubewright.live import ssh as client
from kubewright.live.failure import Unreachable


async def run(ssh, host):
    await ssh.run(host, ["true"], "\n")


async def shell(ssh, host):
    async with ssh.shell(host, "true", None) as process:
        await process.communicate(b"\n")


@pytest.fixture
def node(ssh, monkeypatch):
    known = ssh.connection()
    monkeypatch.setattr(client, "connect", partial(client.connect, port=known["port"]))
    return client.Ssh(known["private_key"]), client.Host("cp1", known["host"], known["host_key"])


@pytest.mark.parametrize("call", [run, shell])
def test_a_refused_command_is_asked_for_again_and_runs_once(ssh, node, call):
    ssh.refusals = 3
    asyncio.run(call(*node))
    assert (ssh.refusals, len(ssh.commands)) == (0, 1)


def test_a_node_that_refuses_every_session_is_named(ssh, node, monkeypatch):
    monkeypatch.setattr(client, "_FULL_SECONDS", 0)
    ssh.refusals = 99
    with pytest.raises(Unreachable, match=r"cp1 .* open failed"):
        asyncio.run(run(*node))
