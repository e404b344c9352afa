"""What a new node asks of itself and of its network."""

import os
import runpy
import socket
import time

import pytest
from tests.scripts.template import boot, give
from tests.support.configs import built, config, planned

from kubewright.job import SCRIPTS
from kubewright.render.probes import probes


@pytest.mark.parametrize(
    ("old", "copy", "shared"),
    [
        ([], "0123\n", False),
        (["etc/machine-id"], "", True),
        (["var/lib/dbus/machine-id"], "0123\n", True),
        (["var/lib/dbus/machine-id"], "another\n", False),
    ],
)
def test_a_machine_id_that_is_older_than_the_vm_is_the_templates(node, old, copy, shared):
    boot(node).file("var/lib/dbus/machine-id", copy)
    for path in old:
        os.utime(node.root / path, (0, time.time() - 3600))
    output = node.run("check_machine_id", "common", "checks", ok=not shared)
    assert ("the machine-id is the template's" in output) == shared


def test_a_node_in_service_is_not_refused_for_its_own_ports(node, trust):
    give(boot(node), trust)
    node.fake("ss", "echo udp UNCONN 0 0 0.0.0.0:8472 '*'")
    libraries = ("common", "checks", "firewall")
    assert "UDP port 8472 is in use by the kernel" in node.run("check_new_machine", *libraries, ok=False)
    node.run("claim_machine; check_new_machine", *libraries)


def asked(plan, name):
    return {
        (probe["kind"], probe["with"].get("name") or probe["with"]["address"], probe["with"].get("port"))
        for probe in probes(plan, plan.changes[name])
    }


def test_founders_ask_for_the_floating_address_and_the_overlays_port():
    assert asked(planned(config(masters="cp1 cp2 cp3")), "cp1") == {
        ("address", "198.51.100.11", None),
        ("address", "198.51.100.10", None),
        *(("tcp", peer, port) for peer in ("cp2", "cp3") for port in (6443, 2379, 2380)),
        *(("udp", peer, 8472) for peer in ("cp2", "cp3")),
    }


def test_a_later_node_asks_for_nothing_that_the_cluster_rightly_holds():
    deployed = built(config(masters="cp1", workers=""))
    plan = planned(config({"workerPools.general.nodes": {"w1": "dhcp"}}, masters="cp1 cp2 cp3"), deployed)
    assert {("tcp", "cp1", 6443), ("tcp", "the API", 6443)} < asked(plan, "w1")
    assert {kind for kind, _, _ in asked(plan, "w1")} == {"tcp"}
    assert {what for kind, what, _ in asked(plan, "cp2") if kind != "tcp"} == {"198.51.100.12"}


@pytest.fixture
def probe():
    """The globals of probe.py, in which a test may put the network's answers."""
    return runpy.run_path(str(SCRIPTS / "files/probe.py"))["main"].__globals__


def test_an_open_and_a_closed_port_are_told_apart(probe):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        tcp, udp = server.getsockname(), datagrams.getsockname()
        assert (probe["knock"](*tcp, 5), probe["bounces"](*udp)) == ("open", False)
    assert (probe["knock"](*tcp, 5), probe["bounces"](*udp)) == ("closed", True)


@pytest.mark.parametrize(
    ("port", "witness", "blocked"),
    [
        ("silent silent silent", "open", True),
        ("silent silent open", "open", False),
        ("closed", "open", False),
        ("silent", "silent", False),
    ],
)
def test_a_port_is_blocked_only_if_it_stays_silent_on_a_peer_that_answers(probe, port, witness, blocked):
    answers = iter(port.split())
    probe["knock"] = lambda host, port, seconds: witness if port == 22 else next(answers)
    finding = probe["tcp_blocked"]("cp2", "peer", 2380, ("peer", 22))
    assert (finding or "").startswith("TCP port 2380 of cp2") == blocked


@pytest.mark.parametrize(
    ("refusing", "kubelet", "blocked"),
    [
        ({8473}, "closed", True),
        ({8472, 8473}, "closed", False),
        ((), "silent", False),
        ({8473}, "open", False),
    ],
)
def test_the_overlays_port_is_blocked_only_if_its_neighbour_gets_through(
    probe, monkeypatch, refusing, kubelet, blocked
):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    probe.update(bounces=lambda host, port: port in refusing, knock=lambda *_: kubelet)
    assert ("flannel.port" in (probe["udp_blocked"]("cp2", "peer", 8472, 10250) or "")) == blocked
