"""Configs and plans for tests, at addresses reserved for documentation."""

from copy import deepcopy

from kubewright.plan.planner import outcome, plan
from kubewright.plan.records import Deployed
from kubewright.spec.parse import parse

REMOVE = object()
S3 = {
    "backup.s3": {"url": "https://s3.example.com/backups", "accessKeyId": "kubewright"},
    "backupPassphrase": "a passphrase for tests",
    "backupSecretKey": "a-secret-key-for-tests",
}


def address(name):
    """cp1 is at .11, and w1 at .101."""
    return f"198.51.100.{int(name.lstrip('cpw')) + (10 if name.startswith('cp') else 100)}"


def nodes(names):
    """From names such as "cp1 cp2@3", where a generation may follow the @."""
    entries = (word.partition("@") for word in names.split())
    return {name: {"address": address(name), "generation": int(number or 1)} for name, _, number in entries}


def config(edits=None, *, masters="cp1 cp2 cp3", workers="w1 w2"):
    base = {
        "kubernetesVersion": "v1.36.3",
        "placement": {
            "datacenter": "dc",
            "computeCluster": "prod",
            "datastore": "vsan",
            "template": "debian",
        },
        "network": {
            "portGroup": "nodes",
            "subnet": "198.51.100.0/24",
            "gateway": "198.51.100.1",
            "dnsServers": ["198.51.100.2"],
        },
        "controlPlane": {"virtualIp": "198.51.100.10", "nodes": nodes(masters)},
        "workerPools": {"general": {"nodes": nodes(workers)}} if workers else {},
    }
    return edited(base, edits or {})


def edited(original, edits):
    """A copy with the values at these dotted keys set, or removed."""
    result = deepcopy(original)
    for key, value in edits.items():
        *path, last = key.split(".")
        section = result
        for part in path:
            section = section.setdefault(part, {})
        if value is REMOVE:
            del section[last]
        else:
            section[last] = value
    return result


def built(settings):
    return outcome(planned(settings))


def planned(settings, deployed=None):
    return plan(deployed or Deployed(), parse(settings))
