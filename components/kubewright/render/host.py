"""The install step: the host, containerd and Docker."""

import json
import time
from urllib.parse import urlsplit

from kubewright.job import Inputs, Job, static
from kubewright.pki import CLOCK_SLACK
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import Runtime
from kubewright.render import access, firewall, software
from kubewright.render.cloud_init import USER
from kubewright.render.probes import probes
from kubewright.render.text import yaml
from kubewright.trust import Trust

_OF_SOFTWARE = {
    "/etc/apparmor.d/local/kubewright-curl": "apparmor-curl",
    "/etc/apt/preferences.d/kubewright": "apt-preferences",
    "/etc/kubewright/kubewright.cil": "selinux.cil",
    "/etc/modules-load.d/kubewright.conf": "modules.conf",
    "/etc/sysctl.d/99-zz-kubewright-apparmor.conf": "apparmor-sysctl.conf",
    "/etc/sysctl.d/99-zz-kubewright.conf": "sysctl.conf",  # After a hardened template's 99-sysctl.conf.
    "/etc/systemd/system/containerd.service": "containerd.service",
    "/proxy.conf": "proxy.conf",
    "/runtime-package.spec": "runtime-package.spec",
    "/runtime-package/DEBIAN/control": "runtime-package.control",
}
_OF_NODES = {
    "/etc/NetworkManager/conf.d/99-zz-kubewright.conf": "network-manager.conf",
    "/etc/needrestart/conf.d/kubewright.conf": "needrestart.conf",
    "/etc/sudoers.d/kubewright": "sudoers",
    "/etc/systemd/network/10-kubewright-flannel.link": "flannel.link",
    "/etc/systemd/system/etcd.service.d/disk.conf": "etcd-disk.conf",
    "/etc/systemd/system/var-lib-kubewright-etcd.mount": "etcd.mount",
    "/probe.py": "probe.py",
    "/usr/libexec/keepalived/kubewright-check": "keepalived-check.sh",
    "/usr/local/sbin/kubewright-reboot": "kubewright-reboot.sh",
}


def software_files(plan: Plan, node: Change) -> dict[str, str]:
    """What `install_software` needs, on a node and on a template alike. So are the inputs below."""
    return {path: static(name) for path, name in _OF_SOFTWARE.items()} | {
        "/etc/containerd/config.toml": containerd_config(node.wanted.host.runtime),
        "/etc/crictl.yaml": "runtime-endpoint: unix:///run/containerd/containerd.sock\ntimeout: 30\n",
        "/etc/docker/daemon.json": docker_config(access.registries(plan.spec).get("docker.io")),
    }


def packages(plan: Plan, node: Change) -> list[str]:
    """By Debian's names."""
    keepalived, own_disk = node.master and plan.cluster.floating, bool(node.wanted.identity.etcd_disk_gib)
    return ["conntrack", "iptables"] + ["keepalived"] * keepalived + ["e2fsprogs"] * own_disk


def software_inputs(plan: Plan, node: Change) -> Inputs:
    return {
        **software.inputs(plan, node),
        **access.inputs(plan.spec),
        "packages": packages(plan, node),
        "docker": node.wanted.host.docker,
        "selinux": node.wanted.host.selinux,
    }


def install_job(plan: Plan, node: Change, trust: Trust) -> Job:
    host = node.wanted.host
    host_key = trust.host_key(node.name, plan.birth(node).update)
    files = {
        **software_files(plan, node),
        **{path: static(name) for path, name in _OF_NODES.items()},
        **firewall.firewalld_files(plan, node),
        "/etc/ssh/ssh_host_ed25519_key": host_key.private,
        "/etc/ssh/ssh_host_ed25519_key.pub": host_key.public + "\n",
        f"/home/{USER}/.ssh/authorized_keys": trust.bundle("ssh"),
        "/etc/resolv.conf": "".join(f"nameserver {server}\n" for server in host.dns_servers),
    }
    inputs: Inputs = {
        **software_inputs(plan, node),
        **access.passwords(plan.spec),
        "own-ports": firewall.own_ports(node),
        "probes": json.dumps(probes(plan, node)),
        "ufw-rules": firewall.ufw_rules(plan, node),
        "flannel": host.flannel,
        "ntp-servers": host.ntp_servers,
        "etcd-disk-gib": str(node.wanted.identity.etcd_disk_gib or ""),
        "grow-disk": node.resized or node.retried,
        "not-before": str(int(time.time() - CLOCK_SLACK.total_seconds())),
    }
    return Job("install", inputs, files)


def containerd_config(runtime: Runtime) -> str:
    return f"""\
version = 3

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "{software.image("pause", {"pause": runtime.pause})}"

[plugins."io.containerd.cri.v1.images".registry]
config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.cri.v1.runtime"]
enable_selinux = true
restrict_oom_score_adj = {str(runtime.restrict_oom_score_adj).lower()}

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
"""


def docker_config(mirror: str | None) -> str:
    # Debian 12's Docker does not start with a mirror that has a path.
    mirrors = [mirror] if mirror and not urlsplit(mirror).path else []
    return yaml(
        {
            "live-restore": True,
            "log-driver": "local",
            "registry-mirrors": mirrors,
            "insecure-registries": [urlsplit(url).netloc for url in mirrors if url.startswith("http:")],
        }
    )
