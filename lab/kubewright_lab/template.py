"""Builds the root file system behind a template: a plain cloud image, fit to boot in runc."""

import shutil
import tempfile
from pathlib import Path

from kubewright_lab import addresses, host

DEFAULT = "debian-13"
SUITES = {DEFAULT: "trixie", "debian-12": "bookworm"}
PACKAGES = (
    "ca-certificates",
    "cloud-init",
    "curl",
    "dbus",
    "iproute2",
    "kmod",
    "netbase",
    "netplan.io",
    "openssh-server",
    "procps",
    "sudo",
    "systemd",
    "systemd-resolved",
    "systemd-sysv",
    "systemd-timesyncd",
    "udev",
)

# Five machines install packages at once on a small host, and nobody reads their manuals.
_DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
)

# These would touch the host's kernel or hardware, or do work that nobody asked for.
_MASKED_UNITS = (
    "apt-daily-upgrade.timer",
    "apt-daily.timer",
    "console-getty.service",
    "dev-hugepages.mount",
    "dpkg-db-backup.timer",
    "fstrim.timer",
    "getty.target",
    "kmod-static-nodes.service",
    "modprobe@.service",
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journald-audit.socket",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-udev-trigger.service",
    "systemd-udevd.service",
)

_CLOUD_INIT = """\
datasource_list: [VMware]
# Nothing that resizes disks or configures mirrors, locales or time: the host owns those.
cloud_init_modules:
  [bootcmd, write_files, set_hostname, update_hostname, update_etc_hosts, ca_certs, users_groups, ssh,
   set_passwords]
cloud_config_modules: [runcmd]
cloud_final_modules: [write_files_deferred, scripts_user]
system_info:
  network: {renderers: [netplan], activators: [netplan]}
"""

# Debian 13 runs every stage of cloud-init in the first of these.
_CLOUD_INIT_UNITS = ("cloud-init-main", "cloud-init-local", "cloud-init", "cloud-config", "cloud-final")

# netplan matches a card by its permanent MAC address, and a veth has only a present one.
_MATCH_PRESENT_MAC = """\
[Service]
ExecStartPre=-+find /run/systemd/network -name '*netplan*' -exec sed -i s/^PermanentMAC/MAC/ {} +
"""

_SHUTDOWN_HOOK = "usr/lib/systemd/system-shutdown/tell-hypervisor"

_FILES = {
    # From outside, a reboot and a power-off look alike: init exits.
    _SHUTDOWN_HOOK: '#!/bin/sh\necho "$1" >/.last-shutdown\n',
    "etc/apt/apt.conf.d/90lab": 'Acquire::Languages "none";\n',
    "etc/cloud/cloud.cfg.d/90-lab.cfg": _CLOUD_INIT,
    "etc/hostname": "localhost\n",
    "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "etc/machine-id": "",
    # Nothing here can clash, and the check would hold up cloud-init for a second and a half.
    "etc/sysctl.d/lab.conf": "-net.ipv6.conf.e*.accept_dad = 0\n",
    "etc/systemd/journald.conf.d/lab.conf": "[Journal]\nReadKMsg=no\nAudit=\nSystemMaxUse=200M\n",
    "etc/systemd/resolved.conf.d/lab.conf": "[Resolve]\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n",
    # Pods that ignore SIGTERM would hold up a reboot for 90 seconds.
    "etc/systemd/system.conf.d/lab.conf": "[Manager]\nDefaultTimeoutStopSec=10s\n",
    **{
        f"etc/systemd/system/{unit}.service.d/guestinfo.conf": (
            "[Service]\nEnvironmentFile=/run/hypervisor/guestinfo\n"
        )
        for unit in _CLOUD_INIT_UNITS
    },
    "etc/systemd/system/systemd-networkd.service.d/lab.conf": _MATCH_PRESENT_MAC,
    "etc/systemd/timesyncd.conf.d/lab.conf": "[Time]\nFallbackNTP=\n",
}


def build(target: Path, suite: str) -> None:
    """Builds the template at `target`, which appears whole or not at all. Needs root."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        # apt downloads as an unprivileged user.
        Path(scratch).chmod(0o755)
        root = Path(scratch, "root")
        _bootstrap(root, suite)
        _configure(root, suite)
        if target.exists():
            target.rename(Path(scratch, "old"))
        root.rename(target)


def _bootstrap(root: Path, suite: str) -> None:
    # In a mount namespace of its own, an interrupted build leaves no /proc or /dev mounted in the cache.
    host.run(
        *("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=apt"),
        f"--include={','.join(PACKAGES)}",
        *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS),
        '--customize-hook=systemctl --root="$1" enable systemd-networkd systemd-resolved',
        f'--customize-hook=systemctl --root="$1" mask {" ".join(_MASKED_UNITS)}',
        suite,
        root,
    )


def _configure(root: Path, suite: str) -> None:
    shutil.rmtree(root / "etc/apt/sources.list.d")
    (root / "etc/apt/sources.list.d").mkdir()
    for pattern in ("etc/ssh/ssh_host_*", "var/lib/dbus/machine-id"):
        for path in root.glob(pattern):
            path.unlink()
    (root / "etc/resolv.conf").unlink(missing_ok=True)
    (root / "etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
    # The distribution's defaults set host-wide keys, so `sysctl --system` would fail on them.
    for defaults in root.glob("usr/lib/sysctl.d/*.conf"):
        (root / "etc/sysctl.d" / defaults.name).symlink_to("/dev/null")
    source = f"deb [trusted=yes] http://{addresses.GATEWAY}:{addresses.MIRROR_PORT}/debian/{suite} ./\n"
    for name, text in {**_FILES, "etc/apt/sources.list": source}.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)
    (root / _SHUTDOWN_HOOK).chmod(0o755)
