"""Which addresses should be free, and whether a VM other than the stack's own has one."""

from collections.abc import Iterator
from typing import NamedTuple

from kubewright.live.inventory import Item
from kubewright.live.vcenter import Session, vim
from kubewright.operations.doctor.findings import Finding, warning
from kubewright.plan.model import Plan
from kubewright.render.mark import name_in_vcenter
from kubewright.spec.machine_controller import ADDON, addresses_in

FREE_ONE = "Choose a free address, or have that machine give it up."


class Claim(NamedTuple):
    key: str
    port_group: str
    reachable: bool = True  # The operator need have no route to a node's other networks.


def claims(plan: Plan) -> dict[str, Claim]:
    """By address."""
    found, nodes = {}, plan.spec.network.port_group
    if plan.spec.control_plane.virtual_ip:
        found[str(plan.spec.control_plane.virtual_ip)] = Claim("controlPlane.virtualIp", nodes)
    for node in plan.changes.values():
        if not node.wanted.identity.dhcp:
            found[node.wanted.identity.address] = Claim(node.key, nodes)
        for adapter in node.wanted.identity.extra_adapters:
            if adapter.address:
                key = f"{node.key}.extraAddresses.{adapter.port_group}"
                found[adapter.address.partition("/")[0]] = Claim(key, adapter.port_group, reachable=False)
    # Once the controller has been installed, its Machines may hold them.
    installed = plan.deployed.begun and ADDON in plan.deployed.begun.addons
    if (span := plan.spec.machine_controller.addresses) and not installed:
        found |= {str(address): Claim(f"{ADDON}.addresses", nodes) for address in addresses_in(span)}
    return found


def to_probe(plan: Plan) -> list[str]:
    """Not what may rightly answer. A node that an update has begun may have a VM that no state lists."""
    nodes = plan.deployed.nodes.values()
    own = {node.begun.identity.address for node in nodes} | {
        node.machine.address for node in nodes if node.machine
    }
    if any(node.installed and node.begun.pool is None for node in nodes):
        own.add(plan.spec.api_host)
    return [address for address, claim in claims(plan).items() if claim.reachable and address not in own]


def check_guests(session: Session, plan: Plan, datacenter: Item) -> Iterator[Finding]:
    """By what VMware Tools report."""
    wanted, nodes = claims(plan), plan.deployed.nodes
    moids = {node.machine.moid for node in nodes.values() if node.machine}
    unlisted = {name_in_vcenter(plan.cluster.name, name) for name in nodes}
    for moid, vm in session.search(datacenter.object, vim.VirtualMachine, "name", "guest.net").items():
        for card in [] if moid in moids or vm["name"] in unlisted else vm.get("guest.net", []):
            for address in wanted.keys() & {*card.ipAddress}:
                claim, cause = wanted[address], f"the VM {vm['name']} has {address}"
                # An interface that only the guest knows, such as a bridge, has a negative id.
                if card.deviceConfigId >= 0 and card.network in (None, claim.port_group.rpartition("/")[2]):
                    yield Finding(claim.key, f"{cause}.", FREE_ONE)
                else:
                    remedy = f"Make sure that this is another network than {claim.port_group}."
                    yield warning(claim.key, f"{cause} on {card.network or 'an adapter of its own'}.", remedy)
