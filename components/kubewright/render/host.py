"""The install step: the host, containerd and Docker."""

import time

from kubewright.job import Inputs, Job, static
from kubewright.pki import CLOCK_SLACK
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import HostSettings, Runtime
from kubewright.render import software
from kubewright.render.cloud_init import USER
from kubewright.render.text import yaml
from kubewright.trust import Trust

_STATIC = {
    "/etc/systemd/system/containerd.service": "containerd.service",
    "/etc/systemd/network/10-kubewright-flannel.link": "flannel.link",
    "/etc/sysctl.d/90-kubewright.conf": "sysctl.conf",
    "/etc/modules-load.d/kubewright.conf": "modules.conf",
    "/etc/needrestart/conf.d/kubewright.conf": "needrestart.conf",
    "/etc/apt/preferences.d/kubewright": "apt-preferences",
    "/usr/local/sbin/kubewright-reboot": "kubewright-reboot.sh",
    "/runtime-package/DEBIAN/control": "runtime-package.control",
}


def install_job(plan: Plan, node: Change, trust: Trust) -> Job:
    host = node.wanted.host
    host_key = trust.host_key(node.name, plan.birth(node).update)
    packages = ["conntrack", "iptables"]
    files = {path: static(name) for path, name in _STATIC.items()} | {
        "/etc/ssh/ssh_host_ed25519_key": host_key.private,
        "/etc/ssh/ssh_host_ed25519_key.pub": host_key.public + "\n",
        f"/home/{USER}/.ssh/authorized_keys": trust.bundle("ssh"),
        "/etc/resolv.conf": "".join(f"nameserver {server}\n" for server in host.dns_servers),
        "/etc/containerd/config.toml": containerd_config(host.runtime),
        "/etc/crictl.yaml": "runtime-endpoint: unix:///run/containerd/containerd.sock\ntimeout: 30\n",
        "/etc/docker/daemon.json": docker_config(host),
        "/hosts.toml": f'[host."{host.image_mirror}"]\ncapabilities = ["pull", "resolve"]\n',
    }
    inputs: Inputs = {
        **software.inputs(plan, node),
        "packages": packages + ["keepalived"] * (node.master and plan.cluster.floating),
        "docker": host.docker,
        "flannel": host.flannel,
        "ntp-servers": host.ntp_servers,
        "registries": software.REGISTRIES,
        "mirrored": host.image_mirror is not None,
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
restrict_oom_score_adj = {str(runtime.restrict_oom_score_adj).lower()}

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
"""


def docker_config(host: HostSettings) -> str:
    mirrors = [host.image_mirror] if host.image_mirror else []
    return yaml(
        {
            "live-restore": True,
            "log-driver": "local",
            "registry-mirrors": mirrors,
            "insecure-registries": [url.split("/")[2] for url in mirrors if url.startswith("http:")],
        }
    )
