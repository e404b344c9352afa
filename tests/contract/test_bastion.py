"""The way in through a bastion, with servers on loopback."""

import asyncio
import socket

import asyncssh
import pytest
from tests.contract.ssh_server import public
from tests.support.configs import config

from kubewright.live import bastion as bastions
from kubewright.live.failure import Failure, Unreachable
from kubewright.spec.parse import parse


def bastion(ssh, *, key=None, **changes):
    known = ssh.connection()
    settings = {"host": known["host"], "port": known["port"], "user": "jump", "hostKey": known["host_key"]}
    edits = {"bastion": settings | changes, "bastionPrivateKey": key or known["private_key"]}
    return bastions.Bastion.of(parse(config(edits)))


def log_in(ssh, through):
    known = ssh.connection()
    return bastions.connect(
        known["host"],
        port=known["port"],
        user="node",
        key=asyncssh.import_private_key(known["private_key"]),
        host_key=known["host_key"],
        seconds=20,
        through=through,
    )


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_nodes_share_one_connection_to_the_bastion(ssh):
    async def three():
        door = bastion(ssh)
        connections = await asyncio.gather(*(log_in(ssh, door) for _ in range(3)))
        return [(await connection.run("echo in", input="\n")).stdout for connection in connections]

    assert asyncio.run(three()) == ["in\n"] * 3
    assert (ssh.logins, ssh.tunnels) == ({"jump": 1, "node": 3}, {"jump": 3})


OTHER = asyncssh.generate_private_key("ssh-ed25519")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"hostKey": public(OTHER)}, "bastion.hostKey"),
        ({"hostKey": public(asyncssh.generate_private_key("ecdsa-sha2-nistp384"))}, "bastion.hostKey"),
        ({"key": OTHER.export_private_key().decode()}, "bastionPrivateKey"),
        ({"port": closed_port()}, "bastion.port"),
    ],
)
def test_a_fault_of_the_bastion_names_its_key_and_is_no_dead_node(ssh, monkeypatch, changes, words):
    monkeypatch.setattr(bastions, "_PATIENCE", 0)
    with pytest.raises(Failure, match=words) as caught:
        asyncio.run(log_in(ssh, bastion(ssh, **changes)))
    assert not isinstance(caught.value, Unreachable)
    assert not ssh.tunnels


def dial(address):
    host, port = address.split(":")
    return socket.create_connection((host, port), timeout=20)


def test_a_forward_dials_nothing_until_it_is_used_and_then_carries_both_ways(ssh):
    with socket.create_server(("127.0.0.1", 0)) as api:
        address = bastion(ssh).forward(f"127.0.0.1:{api.getsockname()[1]}", "used")
        assert not ssh.logins
        with dial(address) as client, api.accept()[0] as server:
            client.sendall(b"ask")
            assert server.recv(9) == b"ask"
            server.sendall(b"answer")
            server.close()
            assert client.makefile("rb").read() == b"answer"


def test_a_forward_to_a_dead_target_hangs_up(ssh):
    with dial(bastion(ssh).forward(f"127.0.0.1:{closed_port()}", "dead")) as client:
        assert client.recv(1) == b""


def test_a_forward_whose_port_is_taken_finds_another(ssh):
    assert len({bastion(ssh).forward("127.0.0.1:1", "twice") for _ in range(2)}) == 2
