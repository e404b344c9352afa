"""The lab's network: a bridge in the gateway's namespace, with one veth to the host and one to each machine.

No namespace has a name or a mount. Each lives as long as its processes, and takes its links with it.
"""

import contextlib
import ctypes
import json
import os
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Network
from pathlib import Path

from kubewright_lab import addresses, host
from kubewright_lab.errors import LabError
from kubewright_lab.processes import GATEWAY

HOST_LINK = f"kwlab{host.LAB_ID}"
_BRIDGE = "nodes"
_HOST_PORT = "host"
_MACHINE_LINK = "eth0"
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
    """Moves this process, which must have one thread, into a new namespace that holds the bridge."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise LabError(f"Cannot make a network namespace: {os.strerror(ctypes.get_errno())}.")
    host.run("ip", "link", "set", "lo", "up")
    # Without an address of its own, a bridge changes it as ports come and go.
    host.run("ip", "link", "add", _BRIDGE, "address", "02:00:00:00:00:01", "up", "type", "bridge")
    host.run("ip", "address", "add", f"{addresses.GATEWAY}/{addresses.SUBNET.prefixlen}", "dev", _BRIDGE)
    # A router with no routes answers "unreachable" at once, where a plain host lets the sender time out.
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


def join_host() -> None:
    _add_port(_HOST_PORT, "name", HOST_LINK, "netns", str(os.getpid()))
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


def plug(port: str, pid: int, mac: str) -> None:
    """Gives the machine whose init is `pid` its network card."""
    _add_port(port, "name", _MACHINE_LINK, "address", mac, "netns", str(pid))
    # Vendors' images use netplan, which honours a `match` by name. The template's leaner networkd renderer
    # looks for a link named like the config's entry, so the card also answers to its port group's name.
    _in_namespace(pid, "link", "property", "add", "dev", _MACHINE_LINK, "altname", _BRIDGE)


def unplug(port: str) -> None:
    # The kernel may have removed it already, along with the machine's namespace.
    with contextlib.suppress(LabError):
        _on_bridge("link", "delete", port)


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
    _on_bridge("neighbour", "flush", "dev", _BRIDGE)
    for pid in machine_pids:
        # The machine may be stopping too.
        with contextlib.suppress(LabError):
            _in_namespace(pid, "neighbour", "flush", "dev", _MACHINE_LINK)


def _add_port(port: str, *peer: str) -> None:
    _on_bridge("link", "add", "name", port, "master", _BRIDGE, "up", "type", "veth", "peer", *peer)


def _on_bridge(*ip_arguments: str) -> None:
    pid = GATEWAY.pid()
    if pid is None:
        raise LabError("The lab's gateway is not running. Run `kubewright lab start`.")
    _in_namespace(pid, *ip_arguments)


def _in_namespace(pid: int, *ip_arguments: str) -> None:
    host.run("nsenter", f"--net=/proc/{pid}/ns/net", "ip", *ip_arguments)
