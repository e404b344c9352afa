"""The daemon that holds the lab's network, and serves DHCP, DNS and the mirror on the gateway's address."""

import subprocess

from dnslib import QTYPE, RCODE, RR, A, DNSRecord
from dnslib.server import DNSLogger, DNSServer

from kubewright_lab import addresses, network
from kubewright_lab.mirror import MirrorServer
from kubewright_lab.mirror_fault import MirrorFault
from kubewright_lab.paths import MIRROR, STATE
from kubewright_lab.processes import GATEWAY

_NAMES = {"mirror.lab.": addresses.GATEWAY, "host.lab.": addresses.HOST}
_RESERVATIONS = STATE / "reservations"


class StubResolver:
    """Answers every question itself, so that no machine waits for a name server that it cannot reach."""

    def resolve(self, request: DNSRecord, _handler: object = None) -> DNSRecord:
        reply = request.reply()
        address = _NAMES.get(str(request.q.qname).lower())
        if address is None:
            reply.header.rcode = RCODE.NXDOMAIN
        elif request.q.qtype == QTYPE.A:
            reply.add_answer(RR(request.q.qname, QTYPE.A, ttl=60, rdata=A(address)))
        return reply


def start_dhcp() -> None:
    """Each port group's lease names a router and a name server of its own, as a careless network's would."""
    first, last = addresses.LEASED[0], addresses.LEASED[-1]
    options = ["--conf-file=/dev/null", "--port=0", "--no-ping", "--dhcp-authoritative", "--log-facility=-"]
    _RESERVATIONS.mkdir()
    options.append(f"--dhcp-hostsdir={_RESERVATIONS}")
    for name, subnet in addresses.PORT_GROUPS.items():
        options += [
            f"--dhcp-range=set:{name},{subnet[first]},{subnet[last]},12h",
            f"--dhcp-option=tag:{name},option:dns-server,{subnet[1]}",
        ]
    # In the foreground it stays in this process's group, and so ends with it.
    subprocess.Popen(["dnsmasq", "--no-daemon", f"--dhcp-leasefile={STATE / 'leases'}", *options])


def reserve(mac: str, address: str) -> None:
    """The card gets this address the next time that it asks for one."""
    (_RESERVATIONS / address).write_text(f"{mac},{address}\n")


def main() -> None:
    network.become_gateway()
    start_dhcp()
    for tcp in (False, True):
        DNSServer(StubResolver(), addresses.GATEWAY, tcp=tcp, logger=DNSLogger("error")).start_thread()
    with MirrorServer((addresses.GATEWAY, addresses.MIRROR_PORT), MIRROR, MirrorFault()) as mirror:
        GATEWAY.announce_ready()
        mirror.serve_forever()


if __name__ == "__main__":
    main()
