"""The nodes' network, and the cluster's own ranges."""

from ipaddress import IPv4Address, IPv4Network

from kubewright.spec import fields as f
from kubewright.spec.section import Section


class Network(Section):
    port_group: f.InventoryName
    """The network of each VM's first adapter, which Kubernetes uses."""
    subnet: f.Range
    """The range that holds the nodes, the gateway and `virtualIp`."""
    gateway: f.Address
    """The nodes' default route. To change it or the prefix length, also raise `generation`."""
    dns_servers: list[f.Address]
    """One to three addresses. They go into each node's `/etc/resolv.conf`, and CoreDNS forwards to them."""
    ntp_servers: list[f.Host] = []
    """Names or addresses, given to chrony if the template has it, and otherwise to systemd-timesyncd.
    Default: the template's."""
    pod_subnet: f.Range = IPv4Network("10.244.0.0/16")
    """A /8 to a /22. Each node takes a /24, so the default has room for 256. Fixed once the cluster
    exists."""
    service_subnet: f.Range = IPv4Network("10.96.0.0/12")
    """A /12 to a /27. The cluster's DNS is at its start plus ten. Fixed once the cluster exists."""

    @property
    def cluster_dns(self) -> IPv4Address:
        return self.service_subnet[10]
