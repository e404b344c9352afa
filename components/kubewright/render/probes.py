"""What a new node asks of its network before it changes anything. scripts/files/probe.py does the asking."""

from collections.abc import Iterator
from typing import Any

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.render.firewall import API, ETCD_CLIENTS, ETCD_PEERS, KUBELET, overlay_port

Probe = dict[str, Any]
_SSH = 22


def _probe(kind: str, *, settled: bool = True, **arguments: object) -> Probe:
    """One that is not `settled` goes to a peer whose firewall may still be as the template has it."""
    return {"kind": kind, "settled": settled, "with": arguments}


def _addresses(plan: Plan, node: Change) -> Iterator[Probe]:
    identity = node.wanted.identity
    if not identity.dhcp:
        yield _probe("address", address=identity.address, beside=identity.address, key=node.key)
    for adapter in identity.extra_adapters:
        if address := (adapter.address or "").partition("/")[0]:
            yield _probe("address", address=address, beside=address, key=f"{node.key}.extraAddresses")
    # No master takes the floating address before the cluster is founded.
    if node.master and plan.founding and plan.cluster.floating:
        key = "controlPlane.virtualIp"
        yield _probe("address", address=plan.spec.api_host, beside=identity.address, key=key)


def _masters(plan: Plan, node: Change) -> Iterator[Probe]:
    overlay = overlay_port(node)
    for master in plan.masters:
        settled = master.applied is not None
        # Of another template's firewall, this node can tell nothing.
        if master.name == node.name or not (settled or master.wanted.origin == node.wanted.origin):
            continue
        peer = {"name": master.name, "host": plan.address(master)}
        for port in [API] + [ETCD_CLIENTS, ETCD_PEERS] * node.master:
            yield _probe("tcp", settled=settled, **peer, port=port, witness=[peer["host"], _SSH])
        # Later on, a peer's overlay may hold the port, and takes any datagram in silence.
        if overlay and plan.founding:
            yield _probe("udp", settled=False, **peer, port=overlay, kubelet=KUBELET)


def _api(plan: Plan, node: Change) -> Iterator[Probe]:
    """Masters use their own API server."""
    serving = next((master for master in plan.masters if master.applied), None)
    if serving and not node.master:
        host, _, port = plan.cluster.api_address.partition(":")
        witness = [host, _SSH] if plan.cluster.floating else [plan.address(serving), API]
        yield _probe("tcp", name="the API", host=host, port=int(port), witness=witness)


def probes(plan: Plan, node: Change) -> list[Probe]:
    return [*_addresses(plan, node), *_masters(plan, node), *_api(plan, node)]
