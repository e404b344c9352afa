"""The doctor's knock at free addresses, directly and through a bastion, all on loopback."""

import asyncio
import socket

import asyncssh
import pytest
from tests.support.loopback import VIRTUAL_IP, address, allow_loopback, config

from kubewright.operations.doctor import probe
from kubewright.plan.planner import drafted
from kubewright.plan.records import Deployed
from kubewright.spec.parse import parse

W1 = "workerPools.general.nodes.w1"


@pytest.fixture(autouse=True)
def squatter(monkeypatch):
    allow_loopback(monkeypatch)
    with socket.create_server((address("w1"), 0)) as listener:
        monkeypatch.setattr(probe, "PORT", listener.getsockname()[1])
        yield


async def findings(edits=None):
    found = await probe.check(drafted(Deployed(), parse(config(edits, masters="cp1"))))
    return {(each.key, each.fatal): each.cause for each in found}


def test_an_answer_is_an_error_and_a_refusal_a_warning():
    found = asyncio.run(findings())
    assert found.keys() == {(W1, True), ("network.subnet", False)}
    assert f"at {VIRTUAL_IP}, {address('cp1')}, {address('w2')}:" in found["network.subnet", False]


def test_silence_is_a_free_address(monkeypatch):
    monkeypatch.setattr(probe, "SECONDS", 0.01)
    monkeypatch.setattr(probe, "_knock", lambda _: asyncio.sleep(60))
    assert asyncio.run(findings()) == {}


class Bastion(asyncssh.SSHServer):
    """With OpenSSH's words."""

    def connection_requested(self, host, *_):
        refusals = {
            VIRTUAL_IP: (asyncssh.OPEN_CONNECT_FAILED, "No route to host"),
            address("cp1"): (asyncssh.OPEN_CONNECT_FAILED, "Connection refused"),
            address("w2"): (asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED, "open failed"),
        }
        if host in refusals:
            raise asyncssh.ChannelOpenError(*refusals[host])
        return True


def test_through_a_bastion():
    own, client = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    allowed = asyncssh.import_authorized_keys(client.export_public_key().decode())

    async def through(pinned):
        keys = {"server_host_keys": [own], "authorized_client_keys": allowed}
        async with asyncssh.listen("127.0.0.1", 0, server_factory=Bastion, **keys) as server:
            bastion = {"host": "127.0.0.1", "port": server.get_port(), "user": "operator"}
            bastion["hostKey"] = pinned.export_public_key().decode().strip()
            return await findings(
                {"bastion": bastion, "bastionPrivateKey": client.export_private_key().decode()}
            )

    found = asyncio.run(through(own))
    assert found.keys() == {(W1, True), ("controlPlane.nodes.cp1", False), ("bastion", True)}
    assert address("w2") in found["bastion", True]
    ((key, cause),) = asyncio.run(through(client)).items()
    assert key == ("bastion", True)
    assert "bastion.hostKey" in cause
