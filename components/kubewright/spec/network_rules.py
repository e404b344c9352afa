"""Checks of addresses and ranges against each other."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from kubewright.problems import Problem, shown
from kubewright.spec.fields import DHCP, is_address
from kubewright.spec.model import Spec

_ENDPOINT = "controlPlane.endpoint"
_DOCKER_BRIDGE = IPv4Network("172.17.0.0/16")
_SPECIAL = {
    IPv4Network("0.0.0.0/8"): "reserved",
    IPv4Network("127.0.0.0/8"): "loopback",
    IPv4Network("169.254.0.0/16"): "link-local",
    IPv4Network("224.0.0.0/4"): "multicast",
    IPv4Network("255.255.255.255/32"): "broadcast",
}


def ranges(spec: Spec) -> dict[str, IPv4Network]:
    network = spec.network
    given = {
        "network.subnet": network.subnet,
        "network.podSubnet": network.pod_subnet,
        "network.serviceSubnet": network.service_subnet,
    }
    return {key: value for key, value in given.items() if value}


def _servers(spec: Spec) -> Iterator[tuple[str, IPv4Address]]:
    """Every address outside the cluster that nodes must reach, as far as the spec gives it in numbers."""
    hosts = [("network.dnsServers", str(server)) for server in spec.network.dns_servers or []]
    hosts += [("network.ntpServers", server) for server in spec.network.ntp_servers or []]
    hosts += [(_ENDPOINT, (spec.control_plane.endpoint or "").partition(":")[0])]
    urls = {**spec.mirrors.urls(), "proxy.url": spec.proxy.url, "backup.s3.url": spec.backup.s3.url}
    hosts += [(key, url.split("/")[2].partition(":")[0].lower()) for key, url in urls.items() if url]
    for key, host in hosts:
        if host == "localhost":
            yield key, IPv4Address("127.0.0.1")
        elif host and is_address(host):
            yield key, IPv4Address(host)


def _claims(spec: Spec) -> list[tuple[str, IPv4Address, str]]:
    """Each address that must lie in the subnet and have one owner, with its key and that owner."""
    claims: list[tuple[str, IPv4Address | None, str]]
    claims = [("network.gateway", spec.network.gateway, "the gateway")]
    for node in spec.nodes():
        if isinstance(node.entry.address, IPv4Address):
            claims.append((node.key, node.entry.address, f"node {shown(node.name)}"))
    claims += [("controlPlane.virtualIp", spec.control_plane.virtual_ip, "the API")]
    return [(key, address, owner) for key, address, owner in claims if address]


def taken_addresses(spec: Spec) -> dict[IPv4Address, str]:
    """Each with its owner."""
    servers = {address: f"a server in {key}" for key, address in _servers(spec)}
    return servers | {address: owner for _, address, owner in _claims(spec)}


def _remedy(spec: Spec) -> str:
    return f"Choose an unused address in {spec.network.subnet or 'network.subnet'}."


def addresses_are_usable(spec: Spec) -> Iterator[Problem]:
    if not (subnet := spec.network.subnet):
        return
    claims = [(key, address) for key, address, _ in _claims(spec)]
    outside = [(key, address) for key, address in claims if address not in subnet]
    if len(outside) == len(claims) > 1:
        yield Problem("network.subnet", f"{subnet} holds neither the gateway nor any node. Name their range.")
        return
    for key, address in outside:
        yield Problem(key, f"{address} is outside network.subnet. {_remedy(spec)}")
    for key, address in [*claims, *_servers(spec)]:
        if address in (subnet.network_address, subnet.broadcast_address):
            yield Problem(key, f"{address} is the network or broadcast address. Choose a host's address.")


def addresses_are_unique(spec: Spec) -> Iterator[Problem]:
    # One machine may well be the gateway and several of the servers.
    owners = {address: f"a server in {key}" for key, address in _servers(spec) if key != _ENDPOINT}
    owners.pop(spec.network.gateway, None)
    for key, address, owner in _claims(spec):
        if address in owners:
            yield Problem(key, f"{address} already belongs to {owners[address]}. {_remedy(spec)}")
        owners.setdefault(address, owner)


def masters_have_addresses(spec: Spec) -> Iterator[Problem]:
    for node in spec.nodes():
        if node.pool is None and node.entry.address == DHCP:
            yield Problem(
                node.key, f"etcd knows a master by its address, so it cannot use DHCP. {_remedy(spec)}"
            )


def endpoint_is_no_worker(spec: Spec) -> Iterator[Problem]:
    """A master's own address will do, for a cluster that needs no failover."""
    for node in spec.nodes():
        if node.pool is not None and spec.control_plane.endpoint and str(node.entry.address) == spec.api_host:
            message = f"{spec.api_host} belongs to worker {shown(node.name)}. Name your load balancer."
            yield Problem(_ENDPOINT, message)


def ranges_are_apart(spec: Spec) -> Iterator[Problem]:
    taken = [(special, f"the {kind} range", "Choose a private range.") for special, kind in _SPECIAL.items()]
    if spec.docker:
        taken.append((_DOCKER_BRIDGE, "Docker's bridge", "Choose another range, or set docker to false."))
    for key, network in ranges(spec).items():
        for other, owner, remedy in taken:
            if network.overlaps(other):
                yield Problem(key, f"{network} overlaps {owner} ({other}). {remedy}")
                break
        else:
            taken.append((network, key, "Choose a range apart from it."))


def servers_are_reachable(spec: Spec) -> Iterator[Problem]:
    hidden = {network: key for key, network in ranges(spec).items()}
    if spec.docker:
        hidden.setdefault(_DOCKER_BRIDGE, "Docker's bridge")
    for key, address in _servers(spec):
        if spec.network.subnet and address in spec.network.subnet:
            continue  # Whatever hides it overlaps the subnet, which is reported as such.
        for network, owner in hidden.items():
            if address in network:
                yield Problem(
                    key, f"{address} lies in {owner} ({network}), which would hide it. Move one of the two."
                )
        for network, kind in _SPECIAL.items():
            if address in network and kind != "link-local":
                yield Problem(key, f"{address} is a {kind} address. Name a server that every node can reach.")


def dns_servers_fit(spec: Spec) -> Iterator[Problem]:
    key, servers = "network.dnsServers", spec.network.dns_servers
    if servers is not None and not 1 <= len(servers) <= 3:
        yield Problem(key, f"has {len(servers)} entries. List one to three, as Linux uses no more.")
    for server, count in Counter(servers).items():
        if server and count > 1:
            yield Problem(key, f"{server} is there {count} times. Keep one.")


def pod_range_fits(spec: Spec) -> Iterator[Problem]:
    if not (pods := spec.network.pod_subnet):
        return
    if not 8 <= pods.prefixlen <= 22:
        yield Problem("network.podSubnet", f"{pods} cannot be split among nodes. Use a /8 to a /22.")
    elif (room := pods.num_addresses // 256) < (count := sum(1 for _ in spec.nodes())):
        yield Problem(
            "network.podSubnet",
            f"{pods} has room for {room} nodes at a /24 each, and there are {count}. Choose a larger range.",
        )


def service_range_fits(spec: Spec) -> Iterator[Problem]:
    if (services := spec.network.service_subnet) and not 12 <= services.prefixlen <= 27:
        yield Problem("network.serviceSubnet", f"{services} is too large or too small. Use a /12 to a /27.")


RULES = [
    addresses_are_usable,
    addresses_are_unique,
    masters_have_addresses,
    endpoint_is_no_worker,
    ranges_are_apart,
    servers_are_reachable,
    dns_servers_fit,
    pod_range_fits,
    service_range_fits,
]
