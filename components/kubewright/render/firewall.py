"""The ports of each role, and the rules that open them in firewalld and ufw."""

from typing import NamedTuple

from kubewright.plan.change import Change
from kubewright.plan.model import Plan

API, ETCD_CLIENTS, ETCD_PEERS, KUBELET = 6443, 2379, 2380, 10250
_METRICS = [2381, 2382]
_PROXY_HEALTH, _KURED_METRICS = 10256, 9880
_ON_LOOPBACK, _ON_MASTERS_LOOPBACK = [10248, 10249], [10257, 10259]


class Opening(NamedTuple):
    protocol: str
    ports: list[str]  # each a number or FIRST-LAST
    source: str | None = None  # None for anywhere


def overlay_port(node: Change) -> int | None:
    host = node.wanted.host
    return host.flannel_port if host.flannel else None


def _between_nodes(node: Change) -> list[int]:
    return [ETCD_CLIENTS, ETCD_PEERS, *_METRICS] * node.master + [KUBELET, _PROXY_HEALTH]


def own_ports(node: Change) -> list[str]:
    """Those that must be free, as PROTOCOL PORT."""
    overlay = overlay_port(node)
    tcp = [API, *_ON_MASTERS_LOOPBACK] * node.master + _between_nodes(node) + _ON_LOOPBACK
    return [f"tcp {port}" for port in tcp] + [f"udp {overlay}"] * bool(overlay)


def openings(plan: Plan, node: Change) -> list[Opening]:
    """To the nodes' subnet and not to each node, so that a new node changes nothing on the others."""
    host, nodes, overlay = node.wanted.host, str(plan.spec.network.subnet), overlay_port(node)
    return [
        Opening("tcp", [str(API)] * node.master + [host.node_ports]),
        Opening("udp", [host.node_ports]),
        Opening("tcp", [*map(str, [*_between_nodes(node), _KURED_METRICS])], nodes),
        *[Opening("udp", [str(overlay)], nodes)] * bool(overlay),
        *[Opening("vrrp", [], nodes)] * (node.master and plan.cluster.floating),
    ]


def ufw_rules(plan: Plan, node: Change) -> list[str]:
    rules = []
    for protocol, ports, source in openings(plan, node):
        port = f" port {','.join(ports).replace('-', ':')}" if ports else ""
        rules.append(f"allow proto {protocol} from {source or '0.0.0.0/0'} to any{port}")
    pods = plan.cluster.pod_subnet
    return [*rules, f"allow from {pods}", f"route allow from {pods}", f"route allow to {pods}"]


def _accept(source: str | None, what: str = "") -> str:
    origin = f'<source address="{source}"/>' if source else ""
    return f'<rule family="ipv4">{origin}{what}<accept/></rule>'


def _xml(tag: str, attributes: str, *children: str) -> str:
    lines = "".join(f"  {child}\n" for child in children)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<{tag} {attributes}>\n{lines}</{tag}>\n'


def _policy(egress: str, *rules: str) -> str:
    zones = ['<ingress-zone name="ANY"/>', f'<egress-zone name="{egress}"/>']
    return _xml("policy", 'target="CONTINUE"', *zones, *rules)


def firewalld_files(plan: Plan, node: Change) -> dict[str, str]:
    """Policies hold in whichever zone an adapter is, and leave the administrator's zones as they are."""
    rules = []
    for protocol, ports, source in openings(plan, node):
        matches = [f'<port port="{port}" protocol="{protocol}"/>' for port in ports]
        rules += [_accept(source, match) for match in matches or [f'<protocol value="{protocol}"/>']]
    return {
        "/etc/firewalld/policies/kubewright-host.xml": _policy("HOST", *rules),
        "/etc/firewalld/zones/kubewright-pods.xml": _xml(
            "zone", 'target="ACCEPT"', f'<source address="{plan.cluster.pod_subnet}"/>'
        ),
        # Without an overlay, a node reaches another's pods from its own address.
        "/etc/firewalld/policies/kubewright-route.xml": _policy(
            "kubewright-pods", _accept(str(plan.spec.network.subnet))
        ),
    }
