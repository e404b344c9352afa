"""Prints why this node could not work on its network, or nothing. It runs on a node's Python, 3.9 or later.

Silence alone proves nothing, as a peer may not be up yet. So a port counts as blocked only if a witness
answers at once, and where none does the whole run takes about half a second.
"""

from __future__ import annotations

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GLANCE, PATIENCE = 0.3, 4.0
_ARP = 0x0806
_REQUEST, _REPLY = bytes.fromhex("0001 0800 06 04 0001"), bytes.fromhex("0001 0800 06 04 0002")


def adapters() -> dict[str, tuple[str, str]]:
    """This machine's name and MAC address of the adapter, for each of its addresses."""
    links = json.loads(subprocess.check_output(["ip", "-json", "address"]))
    return {
        entry["local"]: (link["ifname"], link.get("address", ""))
        for link in links
        for entry in link.get("addr_info", [])
    }


def taken(address: str, beside: str, key: str) -> str | None:
    """Asks as RFC 5227 does, from no address, so that nobody's cache learns anything."""
    own = adapters()
    if beside not in own:
        return f"the machine did not get the address {beside}. Check cloud-init's networking in the template."
    name, mac = own[beside]
    wanted, ours = socket.inet_aton(address), {mac for _, mac in own.values()}
    question = _REQUEST + bytes.fromhex(mac.replace(":", "")) + bytes(10) + wanted
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as link:
        link.bind((name, _ARP))
        for _ in range(3):
            link.sendto(question, (name, _ARP, 0, 0, b"\xff" * 6))
            deadline = time.monotonic() + GLANCE / 3
            while (left := deadline - time.monotonic()) > 0:
                link.settimeout(left)
                try:
                    answer = link.recv(64)
                except OSError:
                    break
                holder = answer[8:14].hex(":")
                if answer[:8] == _REPLY and answer[14:18] == wanted and holder not in ours:
                    return f"{address} is taken by the machine with the MAC address {holder}. Change {key}."
    return None


def knock(host: str, port: int, seconds: float) -> str:
    """`open`, `closed` if the host itself said so, or `silent`."""
    try:
        socket.create_connection((host, port), seconds).close()
    except (ConnectionRefusedError, socket.gaierror):
        return "closed"
    except OSError:
        return "silent"
    return "open"


def tcp_blocked(name: str, host: str, port: int, witness: tuple[str, int]) -> str | None:
    def peer_is_up() -> bool:
        return knock(*witness, GLANCE) == "open"

    # Again and longer, since a floating address may just be moving.
    if all(knock(host, port, wait) == "silent" and peer_is_up() for wait in (GLANCE, PATIENCE, PATIENCE)):
        return f"TCP port {port} of {name} ({host}) is blocked on the way from this node. Open it."
    return None


def bounces(host: str, port: int) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams:
        datagrams.settimeout(GLANCE / 2)
        try:
            datagrams.connect((host, port))
            datagrams.send(b"\0")
            datagrams.recv(1)
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
    return False


def udp_blocked(name: str, host: str, port: int, kubelet: int) -> str | None:
    """A peer with no kubelet has no overlay yet, so it refuses a datagram to that port as to any other."""
    for _ in range(3):
        if bounces(host, port) or not bounces(host, port ^ 1) or knock(host, kubelet, GLANCE) != "closed":
            return None
        time.sleep(1.1)  # A host sends one refusal a second.
    return (
        f"UDP port {port} of {name} ({host}) is blocked on the way from this node, as NSX does with VXLAN. "
        "Open it, or change flannel.port or flannel.backend."
    )


def main(file: str, *flags: str) -> None:
    kinds = {"address": taken, "tcp": tcp_blocked, "udp": udp_blocked}
    probes = [p for p in json.loads(Path(file).read_text()) if p["settled"] or "--filtered" not in flags]
    with ThreadPoolExecutor(len(probes) or 1) as pool:
        findings = pool.map(lambda probe: kinds[probe["kind"]](**probe["with"]), probes)  # type: ignore[operator]
        print(next(filter(None, findings), ""))


if __name__ == "__main__":
    main(*sys.argv[1:])
