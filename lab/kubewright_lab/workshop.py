"""Makes VMs and templates by hand, as an administrator or Packer does before Kubewright comes."""

import base64
import json

from kubewright_lab import addresses, host, machine, template
from kubewright_lab.errors import LabError
from kubewright_lab.vcenter import VCenter

# The least that makes a used machine fit to clone.
SEAL = "cloud-init clean --logs; rm -f /etc/ssh/ssh_host_* /etc/netplan/*; : >/etc/machine-id"


def start_vm(name: str, address: str | None = None, source: str = template.DEFAULT) -> None:
    """Clones and boots a VM on the port group `nodes`. Without an address it uses DHCP."""
    power_on_clone(name, address, source)
    run(name, "timeout 120 sh -c 'until test -e /run/cloud-init/result.json; do sleep 0.2; done'")


def power_on_clone(name: str, address: str | None, source: str, cloud_config: object = None) -> None:
    """Does not wait for the boot."""
    static = {
        "addresses": [f"{address}/{addresses.SUBNET.prefixlen}"],
        "nameservers": {"addresses": [addresses.GATEWAY]},
    }
    card = {"match": {"name": "e*"}, **(static if address else {"dhcp4": True})}
    metadata = {
        "instance-id": name,
        "local-hostname": name,
        "network": {"version": 2, "ethernets": {"nodes": card}},
    }
    texts = {"metadata": json.dumps(metadata)}
    if cloud_config:
        texts["userdata"] = f"#cloud-config\n{json.dumps(cloud_config)}"
    guestinfo = {f"guestinfo.{key}": base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    guestinfo |= {f"guestinfo.{key}.encoding": "base64" for key in texts}
    with VCenter() as vcenter:
        vcenter.clone(source, name, guestinfo)
        vcenter.power_on(name)


def run(name: str, script: str) -> str:
    """Runs a bash script as root on a VM's console."""
    done = machine.run(name, ["bash", "-ec", "cat >/run/script; bash -e /run/script </dev/null"], script)
    if done.returncode:
        raise LabError(f"The script failed on {name}:\n{host.last_lines(done.stdout + done.stderr)}")
    return done.stdout


def install(*packages: str) -> str:
    """A script that installs from the lab's apt mirror."""
    options = "--yes --no-install-recommends --no-remove"
    return f"apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install {options} {' '.join(packages)}"


# Debian's firewalld and cloud-init wait for each other at boot, so Debian 13 declares a conflict. Debian 12's
# firewalld will not do: it crashes on the sets that the newer nft in the lab's kube-proxy image makes.
INSTALL_FIREWALLD = f"""
cd /tmp; apt-get update; apt-get download firewalld; dpkg-deb --raw-extract firewalld_*.deb package
sed -i 's/^Package: .*/&-after-network/' package/DEBIAN/control
sed -i s/^Before=network-pre.target/Before=ssh.service/ package/usr/lib/systemd/system/firewalld.service
dpkg-deb --build -Znone package mended.deb; {install("./mended.deb")}
"""


def bake(name: str, *scripts: str, source: str = template.DEFAULT) -> None:
    """Makes a template of a VM that has run the scripts. It lasts until the lab is down."""
    start_vm(name, source=source)
    for script in scripts:
        run(name, script)
    with VCenter() as vcenter:
        guest = machine.Machine(vcenter.machine(name).moid)
        vcenter.shut_down(name)
        if not host.wait_until(lambda: guest.booted_at() is None, seconds=60):
            raise LabError(f"{name} did not shut down.")
        vcenter.mark_as_template(name)
