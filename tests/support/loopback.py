"""Configs whose every address is on loopback, so that a test may dial them."""

from ipaddress import IPv4Network

from tests.support.configs import edited

from kubewright.spec import network_rules

VIRTUAL_IP = "127.77.0.10"


def allow_loopback(monkeypatch):
    monkeypatch.delitem(network_rules._SPECIAL, IPv4Network("127.0.0.0/8"))


def address(name):
    """cp1 is at .11, and w1 at .101."""
    return f"127.77.0.{int(name.lstrip('cpw')) + (10 if name.startswith('cp') else 100)}"


def config(edits=None, *, masters="cp1 cp2 cp3", workers="w1 w2"):
    """It names the simulator's inventory."""
    base = {
        "kubernetesVersion": "v1.36.3",
        "placement": {
            "datacenter": "lab",
            "computeCluster": "compute",
            "datastore": "storage",
            "template": "debian-13",
        },
        "network": {
            "portGroup": "nodes",
            "subnet": "127.77.0.0/16",
            "gateway": "127.77.0.1",
            "dnsServers": ["127.77.0.2"],
        },
        "controlPlane": {"virtualIp": VIRTUAL_IP, "nodes": {name: address(name) for name in masters.split()}},
        "workerPools": {"general": {"nodes": {name: address(name) for name in workers.split()}}},
    }
    return edited(base, edits or {})
