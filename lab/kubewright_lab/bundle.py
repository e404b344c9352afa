"""Renders what runc needs to run a VM as a container with systemd as its first process."""

import os
import re
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kubewright_lab import host

# Container runtimes cannot stack their overlays on ours, and etcd and the kubelet want a real disk.
VOLUMES = ("/var/lib/containerd", "/var/lib/docker", "/var/lib/kubelet", "/var/lib/kubewright")

# In the kernel's order: a capability's position is its bit.
_CAPABILITIES = re.findall(
    r"\w+",
    """CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
    NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT
    SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE
    AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ
    PERFMON BPF CHECKPOINT_RESTORE""",
)
_WITHHELD = {"AUDIT_CONTROL", "MAC_ADMIN", "SYS_BOOT", "SYS_MODULE", "SYS_RAWIO", "SYS_TIME", "WAKE_ALARM"}

_CGROUP_V1_BOOT = ["systemd.unified_cgroup_hierarchy=0", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"]
_KMSG = {"type": "c", "major": 1, "minor": 11}

# Privileged pods ask for every device, which a v1 cgroup grants only if its parent allows by default.
_DEVICE_RULES = [{"allow": True, "access": "rwm"}, {"allow": False, **_KMSG, "access": "w"}]
_NO_DISK = {"allow": False, "type": "b", "access": "rw"}


def capabilities(bounding_set: int) -> list[str]:
    """All that the host can grant, but those over its clock, modules, power and hardware."""
    return [
        f"CAP_{name}"
        for bit, name in enumerate(_CAPABILITIES)
        if bounding_set >> bit & 1 and name not in _WITHHELD
    ]


def guestinfo_environment(extra_config: Mapping[str, str]) -> str:
    """A systemd EnvironmentFile, from which cloud-init's VMware datasource reads guestinfo."""
    lines = ["VMX_GUESTINFO=true"]
    for key, value in extra_config.items():
        if re.fullmatch(r"guestinfo[\w.]+", key):
            escaped = re.sub(r'[\\"$`]', r"\\\g<0>", value)
            lines.append(f'VMX_{key.upper().replace(".", "_")}="{escaped}"')
    return "\n".join(lines) + "\n"


def volume_folder(folder: Path, volume: str) -> Path:
    return folder / "disk" / Path(volume).name


def runtime_config(
    folder: Path, uuid: str, cgroup: str, *, unified: bool, bounding_set: int
) -> dict[str, Any]:
    """The OCI `config.json` of the machine that lives in `folder`."""
    granted = capabilities(bounding_set)
    return {
        "ociVersion": "1.1.0",
        "root": {"path": "rootfs"},
        "hostname": "localhost",
        "process": {
            "args": ["bash", "/run/firmware.sh", "/sbin/init", *([] if unified else _CGROUP_V1_BOOT)],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "env": [
                "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                "container=runc",
                f"container_uuid={uuid}",
            ],
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), granted),
        },
        "mounts": [
            _mount("/proc", "proc"),
            _mount("/sys", "sysfs"),
            _mount("/sys/fs/cgroup", "cgroup"),
            _mount("/dev", "tmpfs", "mode=755"),
            _mount("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"),
            _mount("/dev/shm", "tmpfs", "mode=1777"),
            _mount("/run", "tmpfs", "mode=755"),
            _bind("/run/firmware.sh", host.SHELL_SCRIPTS / "firmware.sh", "ro"),
            _bind("/run/hypervisor", folder / "hypervisor", "ro"),
            *(_bind(volume, volume_folder(folder, volume)) for volume in VOLUMES),
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount", "cgroup")],
            "cgroupsPath": f"/{cgroup}",
            "devices": [{"path": "/dev/kmsg", **_KMSG, "fileMode": 0o444}],
            "resources": {"devices": [*_DEVICE_RULES, _NO_DISK]},
            "readonlyPaths": ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sysrq-trigger"],
            "maskedPaths": ["/proc/kcore", "/sys/block", "/sys/firmware", "/sys/kernel/security"],
        },
    }


def add_disks(config: dict[str, Any], own: Sequence[int], on_host: Sequence[int]) -> None:
    """As `/dev/sdb` and so on. A wildcard denial takes no exception, so the others are denied by number."""

    def device(number: int) -> dict[str, Any]:
        return {"type": "b", "major": os.major(number), "minor": os.minor(number)}

    linux = config["linux"]
    for letter, number in zip(string.ascii_lowercase[1:], own, strict=False):
        linux["devices"].append({"path": f"/dev/sd{letter}", **device(number), "fileMode": 0o600})
    denied = [_NO_DISK | device(number) for number in on_host if number not in own]
    linux["resources"]["devices"] = [*_DEVICE_RULES, *denied]


def _mount(destination: str, kind: str, *options: str) -> dict[str, Any]:
    return {"destination": destination, "type": kind, "source": kind, "options": ["nosuid", *options]}


def _bind(destination: str, source: Path, *options: str) -> dict[str, Any]:
    return {"destination": destination, "type": "bind", "source": str(source), "options": ["bind", *options]}
