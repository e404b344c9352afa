"""Which Kubernetes versions are accepted, and what goes with each."""

import re
from datetime import date

PROPOSED = "v1.37.2"  # to a new stack

END_OF_LIFE = {
    33: date(2026, 6, 28),
    34: date(2026, 10, 27),
    35: date(2027, 2, 28),
    36: date(2027, 6, 28),
    37: date(2027, 10, 28),
    38: date(2028, 2, 28),
}

# The oldest containerd that its makers list for each minor. Our config file needs 2.0 in any case.
CONTAINERD_FLOOR = {33: "v2.0.4", 34: "v2.1.3", 35: "v2.1.5", 36: "v2.2.0", 37: "v2.3.0", 38: "v2.3.0"}

KUBELET_SKEW = 3  # The minor versions that a kubelet may be behind the API server.

ETCD_FLOOR = "v3.5.24"  # kubeadm's, for an etcd that it does not run itself

RESTIC_FLOOR = "v0.17.1"  # the first whose exit codes tell a missing repository and a wrong passphrase

# For each etcd minor, the patch that every member must reach before moving on to the next minor.
ETCD_STEPPING_STONES = {(3, 5): "v3.5.32", (3, 6): "v3.6.11"}


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", version)))


def minor(version: str) -> int:
    return numbers(version)[1]


def defaults_for(kubernetes: str) -> dict[str, str]:
    """The version of every other part, by its key under `versions`."""
    return {
        "etcd": "v3.6.17",
        "containerd": "v2.3.9",
        "runc": "v1.4.3",
        "cniPlugins": "v1.9.1",
        "crictl": f"v1.{min(minor(kubernetes), 37)}.0",
        "pause": "3.10.1",
        "flannel": "v0.28.11",
        "flannelCniPlugin": "v1.9.1-flannel3",
        "kubeRouter": "v2.11.1",
        "coredns": "v1.14.7",
        "kured": "1.23.0",
        "restic": "v0.18.1",
        "vsphereCloudProvider": f"v1.{min(minor(kubernetes), 37)}.0",
        "vsphereCsi": "v3.7.3",
        # Those that this release of the driver is tested with.
        "csiProvisioner": "v4.0.1",
        "csiAttacher": "v4.9.0",
        "csiResizer": "v1.12.0",
        "csiRegistrar": "v2.13.0",
        "csiLiveness": "v2.15.0",
    }
