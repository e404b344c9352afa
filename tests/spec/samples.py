"""A good spec, and ways to spoil it."""

import json
from ipaddress import IPv4Address
from pathlib import Path

from tests.support import configs

from kubewright.problems import Refused

ROOT = Path(__file__).parents[2]
ABSENT = configs.REMOVE
GOOD = {
    "kubernetesVersion": "v1.37.2",
    "placement": {"datacenter": "dc1", "computeCluster": "prod", "datastore": "vsan", "template": "ubuntu"},
    "network": {
        "portGroup": "nodes",
        "subnet": "192.0.2.0/24",
        "gateway": "192.0.2.1",
        "dnsServers": ["192.0.2.2"],
    },
    "controlPlane": {
        "virtualIp": "192.0.2.10",
        "nodes": {"cp1": "192.0.2.11", "cp2": "192.0.2.12", "cp3": "192.0.2.13"},
    },
    "workerPools": {"general": {"nodes": {"w1": "192.0.2.21"}}},
}


def edited(edits):
    """The good spec with a value set at each dotted path."""
    return configs.edited(GOOD, edits)


def nodes(count, first, prefix="n"):
    return {f"{prefix}{number}": str(IPv4Address(first) + number) for number in range(count)}


def stack_text(spec=GOOD, more=""):
    """A stack file, with `more` as the last lines under `config:`."""
    lines = [f"  kubewright:{key}: {json.dumps(value)}\n" for key, value in spec.items()]
    return "config:\n" + "".join(lines) + "".join(f"  {line}\n" for line in more.splitlines())


def problems(function, *args):
    """The lines that a refusal prints, or none."""
    try:
        function(*args)
    except Refused as refusal:
        return [str(problem) for problem in refusal.problems]
    return []


def assert_begin_with(found, *expected):
    assert len(found) == len(expected), found
    for line, beginning in zip(sorted(found), sorted(expected), strict=True):
        assert line.startswith(beginning), found
