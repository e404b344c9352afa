"""Checks on the machine controller's keys that look at more than one value."""

from collections.abc import Iterator

from kubewright.problems import Problem
from kubewright.spec.access_rules import needed
from kubewright.spec.machine_controller import ADDON, ends
from kubewright.spec.model import Spec
from kubewright.spec.network_rules import taken_addresses

_ADDRESSES = f"{ADDON}.addresses"


def controller_can_work(spec: Spec) -> Iterator[Problem]:
    given = spec.machine_controller.model_fields_set
    if spec.addons.machine_controller is False and any(spec.machine_controller.model_dump().values()):
        yield Problem(ADDON, f"needs addons.{ADDON}. Switch that on, or remove this.")
    if not spec.addons.machine_controller:
        return
    if "user" not in given:
        yield Problem(f"{ADDON}.user", "the controller needs a vCenter account of its own. Name one.")
    elif "server" not in given:
        yield Problem(f"{ADDON}.server", "is required without vsphere:vsphereServer. Name the vCenter.")
    if "image" not in given:
        yield Problem(
            f"{ADDON}.image", "is required. Build Kubewright's Containerfile, push it, and name it."
        )
    yield from needed(spec, [f"{ADDON}Password"], "the controller")


def addresses_are_free(spec: Spec) -> Iterator[Problem]:
    subnet, pods = spec.network.subnet, spec.network.pod_subnet
    if not (spec.machine_controller.addresses and subnet):
        return
    first, last = ends(spec.machine_controller.addresses)
    if not subnet.network_address < first <= last < subnet.broadcast_address:
        yield Problem(_ADDRESSES, f"reaches beyond the hosts of {subnet}. Choose unused addresses in it.")
        return
    for address, owner in sorted(taken_addresses(spec).items()):
        if first <= address <= last:
            yield Problem(_ADDRESSES, f"holds {address}, which belongs to {owner}. Move one of the two.")
    most = int(last) - int(first) + 1 + sum(1 for _ in spec.nodes())
    if pods and (room := pods.num_addresses // 256) < most:
        yield Problem(
            _ADDRESSES,
            f"allows {most} nodes in all, and network.podSubnet has room for {room}. Set fewer aside.",
        )


RULES = [controller_can_work, addresses_are_free]
