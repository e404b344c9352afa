from xml.etree import ElementTree

import pytest
from tests.scripts.template import boot, give
from tests.support.configs import config, planned

from kubewright.render import firewall

LIBRARIES = ("common", "firewall")
NODES, PODS = "198.51.100.0/24", "10.244.0.0/16"


def opened(name, edits=None):
    """As firewalld reads it."""
    plan = planned(config(edits))
    text = firewall.firewalld_files(plan, plan.changes[name])["/etc/firewalld/policies/kubewright-host.xml"]
    rules = [
        {key: value for part in rule for key, value in part.items()}
        for rule in ElementTree.XML(text).iter("rule")
    ]
    return {" ".join(rule.values()) for rule in rules}


def test_only_the_api_and_node_ports_are_open_to_all():
    worker = {"30000-32767 tcp", "30000-32767 udp"}
    worker |= {f"{NODES} {port}" for port in ("10250 tcp", "10256 tcp", "9880 tcp", "8472 udp")}
    assert opened("w1") == worker
    etcd = {f"{NODES} {port} tcp" for port in range(2379, 2383)}
    assert opened("cp1") == worker | etcd | {"6443 tcp", f"{NODES} vrrp"}


@pytest.mark.parametrize(("flag", "ports"), [("80-90", "80-90"), ("8000+10", "8000-8010")])
def test_node_ports_follow_the_api_server(flag, ports):
    assert f"{ports} tcp" in opened("w1", {"extraArgs.apiServer.service-node-port-range": flag})


@pytest.mark.parametrize(("flannel", "ports"), [({"port": 4789}, [4789]), ({"backend": "host-gw"}, [])])
def test_the_overlays_port_follows_flannel(flannel, ports):
    rules = opened("w1", {"flannel": flannel})
    assert [rule for rule in rules if rule.startswith(NODES) and "udp" in rule] == [
        f"{NODES} {port} udp" for port in ports
    ]


def test_new_nodes_change_no_rule_on_the_others():
    assert opened("cp1", {"workerPools.more": {"nodes": {"w3": "dhcp"}}}) == opened("cp1")


@pytest.mark.parametrize("active", [True, False])
def test_firewalld_is_reloaded_for_new_rules_and_never_started(node, trust, active):
    give(boot(node), trust)
    node.fake("firewall-cmd")
    node.file("units/firewalld" if active else "units/other", "")
    node.run("configure_firewall; configure_firewall", *LIBRARIES)
    assert PODS in node.read("etc/firewalld/zones/kubewright-pods.xml")
    assert node.calls("firewall-cmd") == ["firewall-cmd --reload"] * active
    assert node.calls("systemctl") == node.calls("systemctl is-active")


def test_a_failed_reload_is_tried_again(node, trust):
    give(boot(node), trust)
    node.file("units/firewalld", "")
    for body in ("false", "true"):
        node.fake("firewall-cmd", body)
        node.run("configure_firewall", *LIBRARIES, ok=body == "true")
    assert len(node.calls("firewall-cmd")) == 2


def test_ufw_loses_only_our_rules_that_are_no_longer_wanted(node, trust):
    boot(node).fake("ufw")
    for edits in ({}, {"addons.flannel": False, "addons.kubeRouter": False}):
        give(node, trust, edits)
        node.run("configure_firewall", *LIBRARIES)
    assert node.calls(f"ufw route allow from {PODS} comment kubewright")
    others = [call for call in node.calls("ufw") if not call.startswith(("ufw allow", "ufw route allow"))]
    assert others == [f"ufw delete allow proto udp from {NODES} to any port 8472"]
