"""What a clone reads from guestinfo at its first boot."""

from kubewright.plan.records import Birth
from kubewright.render.text import base64_of, yaml
from kubewright.trust import Trust

USER = "kubewright"


def guestinfo(node: str, birth: Birth, dns_servers: list[str], trust: Trust) -> dict[str, str]:
    identity, boot_key = birth.identity, trust.boot_key(node, birth.update)
    interface = {
        "match": {"name": "e*"},
        "dhcp4": False,
        "addresses": [f"{identity.address}/{identity.prefix_length}"],
        "routes": [{"to": "0.0.0.0/0", "via": identity.gateway}],
        "nameservers": {"addresses": dns_servers},
    }
    metadata = {
        "instance-id": f"{node}-{birth.update}",
        "local-hostname": node,
        "network": {"version": 2, "ethernets": {"nodes": interface}},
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
