"""What a clone reads from guestinfo at its first boot."""

from typing import Any

from kubewright.plan.records import Birth
from kubewright.render.text import base64_of, yaml
from kubewright.trust import Trust

USER = "kubewright"

# By default the client's identifier comes from the machine-id, which a server's reservations cannot know.
_DHCP = {"dhcp4": True, "dhcp-identifier": "mac"}
# For NetworkManager, cloud-init passes on only the metric in ifcfg files, and none of these in keyfiles.
_NO_WAY_OUT = {"use-routes": False, "use-dns": False, "use-hostname": False, "route-metric": 1000}
# So the node's own route must beat the one from an extra adapter's lease, which gets a metric from 100 up.
_OWN_METRIC = 50


def guestinfo(node: str, birth: Birth, dns_servers: list[str], trust: Trust) -> dict[str, str]:
    boot_key = trust.boot_key(node, birth.update)
    metadata = {
        "instance-id": f"{node}-{birth.update}",
        "local-hostname": node,
        "network": {"version": 2, "ethernets": _ethernets(birth, dns_servers)},
    }
    user = {
        "name": USER,
        "shell": "/bin/bash",
        "sudo": "ALL=(ALL) NOPASSWD:ALL",
        "lock_passwd": True,
        "ssh_authorized_keys": [trust.in_use("ssh").public],
    }
    userdata = {
        "users": [user],
        "manage_etc_hosts": "localhost",
        "ssh_pwauth": False,
        "ssh_deletekeys": True,
        "ssh_keys": {"ecdsa_private": boot_key.private, "ecdsa_public": boot_key.public},
    }
    return {
        "guestinfo.metadata": base64_of(yaml(metadata)),
        "guestinfo.metadata.encoding": "base64",
        "guestinfo.userdata": base64_of("#cloud-config\n" + yaml(userdata)),
        "guestinfo.userdata.encoding": "base64",
    }


def _ethernets(birth: Birth, dns_servers: list[str]) -> dict[str, dict[str, Any]]:
    identity = birth.identity
    static = {
        "addresses": [f"{identity.address}/{identity.prefix_length}"],
        "routes": [{"to": "0.0.0.0/0", "via": identity.gateway, "metric": _OWN_METRIC}],
    }
    leased = _DHCP | {"dhcp4-overrides": {"use-dns": False, "use-hostname": False}}
    cards = {"nodes": (leased if identity.dhcp else static) | {"nameservers": {"addresses": dns_servers}}}
    for number, adapter in enumerate(identity.extra_adapters, 1):
        cards[f"extra{number}"] = (
            {"addresses": [adapter.address]} if adapter.address else _DHCP | {"dhcp4-overrides": _NO_WAY_OUT}
        )
    return {
        name: {"match": {"macaddress": mac}, **card}
        for (name, card), mac in zip(cards.items(), birth.mac_addresses, strict=True)
    }
