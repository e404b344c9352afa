"""The lab's network: a bridge for each port group in the gateway's namespace, and a veth for each card.

No namespace has a name or a mount. Each lives as long as its processes, and takes its links with it.
"""

import contextlib
import ctypes
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import IPv4Network, collapse_addresses
from pathlib import Path

from kubewright_lab import addresses, host
from kubewright_lab.errors import LabError
from kubewright_lab.processes import GATEWAY
from kubewright_lab.vcenter import Card

HOST_LINK = f"kwlab{host.LAB_ID}"
_BRIDGE = "nodes"
_HOST_PORT = "host"
# What Linux calls the first cards of a VM.
_CARD_NAMES = ("ens192", "ens224", "ens256", "ens161")
_PORT_GROUPS = str(*collapse_addresses(addresses.PORT_GROUPS.values()))
_CLONE_NEWNET = 0x40000000


def refuse_if_routed() -> None:
    routes = json.loads(host.run("ip", "-json", "-4", "route", "show", "table", "all"))
    if clash := clashing_route(routes):
        raise LabError(
            f"The lab needs {addresses.SUBNET}, but this machine already routes {clash}. "
            "Stop the other lab, VPN or container network that uses it."
        )


def clashing_route(routes: Iterable[Mapping[str, str]]) -> str | None:
    """Describes the first route that leads into the lab's range."""
    for route in routes:
        target = IPv4Network("0.0.0.0/0" if route["dst"] == "default" else route["dst"])
        # Anything wider than /8 is a default route, or the halves that a VPN splits it into.
        if target.prefixlen >= 8 and target.overlaps(addresses.SUBNET):
            return f"{target} through {route.get('dev', 'another route')}"
    return None


def become_gateway() -> None:
    """Moves this process, which must have one thread, into a new namespace that holds the bridges."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise LabError(f"Cannot make a network namespace: {os.strerror(ctypes.get_errno())}.")
    host.run("ip", "link", "set", "lo", "up")
    for number, (bridge, subnet) in enumerate(addresses.PORT_GROUPS.items(), 1):
        # Without an address of its own, a bridge changes it as ports come and go.
        host.run(
            "ip", "link", "add", bridge, "address", f"02:00:00:00:00:{number:02}", "up", "type", "bridge"
        )
        host.run("ip", "address", "add", f"{subnet[1]}/{subnet.prefixlen}", "dev", bridge)
    # A router with no routes answers "unreachable" at once, where a plain host lets the sender time out.
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


def join_host() -> None:
    _add_port(_HOST_PORT, _BRIDGE, "name", HOST_LINK, "netns", str(os.getpid()))
    isolate(_HOST_PORT)
    host.run("ip", "address", "add", f"{addresses.HOST}/{addresses.SUBNET.prefixlen}", "dev", HOST_LINK)
    host.run("ip", "link", "set", HOST_LINK, "up")


def host_is_joined() -> bool:
    return Path("/sys/class/net", HOST_LINK).exists()


def leave_host() -> None:
    try:
        host.run("ip", "link", "delete", HOST_LINK)
    except LabError:
        if host_is_joined():
            raise


def plug(port: str, pid: int, cards: Sequence[Card]) -> None:
    """Gives the machine whose init is `pid` its network cards. `port` is the first one's other end."""
    if len(cards) > len(_CARD_NAMES):
        raise LabError(f"A machine of the lab has at most {len(_CARD_NAMES)} network cards.")
    for end, name, card in zip(_ports(port), _CARD_NAMES, cards, strict=False):
        _add_port(end, card.port_group, "name", name, "address", card.mac, "netns", str(pid))


def unplug(port: str) -> None:
    # The kernel may have removed them already, along with the machine's namespace.
    with contextlib.suppress(LabError):
        for end in _ports(port):
            _on_bridge("link", "delete", end)


def routes_of(pid: int) -> str:
    """Changes with a machine's addresses, and takes no process to read."""
    return "".join(Path(f"/proc/{pid}/net/{table}").read_text() for table in ("fib_trie", "route"))


def describe_guest(pid: int) -> dict[str, object]:
    """A machine's addresses and gateway. As with VMware Tools, the pod network's links are among them."""
    links = json.loads(_in_namespace(pid, "-json", "-4", "address", "show", "scope", "global"))
    macs = {link["ifname"]: link.get("address") for link in json.loads(_in_namespace(pid, "-json", "link"))}
    routes = json.loads(_in_namespace(pid, "-json", "-4", "route", "show", "default"))
    nics = [
        {
            "mac": macs.get(link["ifname"]),
            "addresses": [f"{each['local']}/{each['prefixlen']}" for each in link["addr_info"] if each],
        }
        for link in links
        if "ifname" in link
    ]
    return {"gateway": routes[0].get("gateway", "") if routes else "", "nics": nics}


def isolate(port: str) -> None:
    """Isolated ports cannot reach each other. The host's always is one, so this hides a machine from it."""
    _on_bridge("link", "set", port, "type", "bridge_slave", "isolated", "on")


def cut_off(port: str) -> None:
    """Drops every frame to and from a machine, whose link stays up."""
    _on_bridge("link", "set", port, "nomaster")


def reconnect(port: str) -> None:
    # The machine may have been destroyed since.
    with contextlib.suppress(LabError):
        _on_bridge("link", "set", port, "master", _BRIDGE)


def forget_neighbours(machine_pids: Iterable[int]) -> None:
    """Empties every ARP cache, since the address of a destroyed machine may return with another MAC."""
    host.run("ip", "neighbour", "flush", "dev", HOST_LINK)
    _on_bridge("neighbour", "flush", "to", _PORT_GROUPS)
    for pid in machine_pids:
        # The machine may be stopping too.
        with contextlib.suppress(LabError):
            _in_namespace(pid, "neighbour", "flush", "to", _PORT_GROUPS)


def in_gateway(*argv: str) -> None:
    """Runs one of the host's programs in the gateway's network."""
    pid = GATEWAY.pid()
    if pid is None:
        raise LabError("The lab's gateway is not running. Run `kubewright lab start`.")
    host.run("nsenter", f"--net=/proc/{pid}/ns/net", *argv)


def _ports(first: str) -> list[str]:
    return [first, *(f"{first}.{number}" for number in range(1, len(_CARD_NAMES)))]


def _add_port(port: str, bridge: str, *peer: str) -> None:
    _on_bridge("link", "add", "name", port, "master", bridge, "up", "type", "veth", "peer", *peer)


def _on_bridge(*ip_arguments: str) -> None:
    in_gateway("ip", *ip_arguments)


def _in_namespace(pid: int, *ip_arguments: str) -> str:
    return host.run("nsenter", f"--net=/proc/{pid}/ns/net", "ip", *ip_arguments)
