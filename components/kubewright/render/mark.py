"""The mark by which a destroy knows the cluster's VMs, whether or not the state lists them."""

from typing import NamedTuple

# Not under `guestinfo.`, where the guest itself could rewrite it.
KEY = "kubewright.mark"
LONGEST_NAME = 80  # vCenter's limit


class Mark(NamedTuple):
    owner: str  # Random, since two stacks may have one name.
    own_disks: int
    vm_name: str  # A copy of the VM has its mark too, under another name or in another folder.


def name_in_vcenter(cluster: str, *parts: str) -> str:
    return "-".join([cluster, *parts])[-LONGEST_NAME:]


def mark(owner: str, vm_name: str, own_disks: int) -> dict[str, str]:
    """For the VM's extraConfig."""
    return {KEY: f"{owner}/{own_disks}/{vm_name}"}


def read_mark(text: str) -> Mark | None:
    match text.split("/", 2):
        case [owner, own_disks, vm_name] if own_disks.isdecimal():
            return Mark(owner, int(own_disks), vm_name)
    return None
