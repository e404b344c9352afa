"""What `kubewright init` offers: the names that vCenter has, and addresses that look free."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, ip_address, ip_interface
from itertools import islice
from typing import Any

from kubewright.live.inventory import Inventory, Item, Kind
from kubewright.live.vcenter import Session, vim
from kubewright.operations.doctor import probe

_LEFT_TO_ROUTERS = 10
_MOST_PROBED = 1000


def by_name(items: Iterable[Item]) -> dict[str, Item]:
    """Each under what a stack file must call it."""
    listed = list(items)
    counts = Counter(item.name for item in listed)
    named = {item.name if counts[item.name] == 1 else item.path: item for item in listed}
    return dict(sorted(named.items()))


def usable(inventory: Inventory, kind: Kind, datacenter: Item, compute_cluster: Item) -> list[Item]:
    """The datastores or port groups that a compute cluster's hosts have."""
    own = compute_cluster.properties.get("datastore" if kind is Kind.DATASTORE else "network", [])
    moids = {item._moId for item in own}
    return [item for item in inventory.all(kind, datacenter) if item.moid in moids]


def templates(inventory: Inventory, datacenter: Item) -> list[Item]:
    return [vm for vm in inventory.all(Kind.VM, datacenter) if vm.properties.get("config.template")]


@dataclass
class Neighbours:
    """What the guests on a port group report, with how many of them agree."""

    subnets: Counter[str] = field(default_factory=Counter)
    gateways: Counter[str] = field(default_factory=Counter)
    dns_servers: Counter[str] = field(default_factory=Counter)
    taken: set[str] = field(default_factory=set)  # on any port group

    @classmethod
    def of(cls, session: Session, datacenter: Item, port_group: Item) -> Neighbours:
        found = cls()
        for vm in session.search(
            datacenter.object, vim.VirtualMachine, "guest.net", "guest.ipStack"
        ).values():
            for card in vm.get("guest.net", []):
                found.taken.update(card.ipAddress)
                if card.network == port_group.name and card.ipConfig:
                    found._note(card.ipConfig.ipAddress, vm.get("guest.ipStack", []))
        return found

    def _note(self, addresses: list[Any], stacks: list[Any]) -> None:
        networks = [ip_interface(f"{each.ipAddress}/{each.prefixLength}").network for each in addresses]
        own = [
            net for net in networks if net.version == 4 and net.num_addresses > 1 and not net.is_link_local
        ]
        self.subnets.update(map(str, own))
        for stack in stacks:
            for route in stack.ipRouteConfig.ipRoute if stack.ipRouteConfig else []:
                gateway = route.prefixLength == 0 and route.gateway.ipAddress
                if gateway and any(ip_address(gateway) in network for network in own):
                    self.gateways[gateway] += 1
            named = map(ip_address, stack.dnsConfig.ipAddress if stack.dnsConfig else [])
            self.dns_servers.update(str(each) for each in named if each.version == 4 and not each.is_loopback)


async def free_addresses(
    subnet: IPv4Network, first: IPv4Address | None, count: int, taken: set[str]
) -> list[str]:
    """From `first` on, those that no guest reports and at which nothing answers. There may be too few."""
    free: list[str] = []
    candidates = islice(_untaken(subnet, first, taken), _MOST_PROBED)
    while len(free) < count and (batch := list(islice(candidates, 2 * count))):
        free += await probe.silent(batch)
    return free[:count]


def _untaken(subnet: IPv4Network, first: IPv4Address | None, taken: set[str]) -> Iterator[str]:
    start = first or subnet[min(_LEFT_TO_ROUTERS, subnet.num_addresses // 8) or 1]
    addresses = (str(IPv4Address(number)) for number in range(int(start), int(subnet.broadcast_address)))
    return (address for address in addresses if address not in taken)
