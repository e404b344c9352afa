"""What the lab takes from Debian: the machines' template, their apt repository, and tools for images."""

import shlex
from pathlib import Path

from kubewright_lab import addresses, host, paths, template
from kubewright_lab.supply import files
from kubewright_lab.supply.host_packages import HOST_PACKAGES
from kubewright_lab.supply.steps import Lane, Step

UNPACKED = paths.CACHE / "image-tools"
_REPOSITORY = paths.MIRROR / "debian"
_TEMPLATE = paths.TEMPLATES / template.NAME

_UNPACKED_PACKAGES = ("busybox-static", "conntrack", "iproute2", "ipset", "iptables", "netbase", "nftables")

# Each group is resolved by itself, because the two time daemons conflict.
_SERVED_PACKAGES = (
    (
        "bzip2",
        "ca-certificates",
        "conntrack",
        "containerd",
        "curl",
        "docker-cli",
        "docker.io",
        "ethtool",
        "ipset",
        "iptables",
        "jq",
        "keepalived",
        "kmod",
        "nftables",
        "runc",
        "socat",
        "systemd-timesyncd",
    ),
    ("chrony",),
)


def _fetch_packages() -> None:
    with files.replacing(UNPACKED) as root, files.replacing(_REPOSITORY) as repository:
        (repository / "partial").mkdir(parents=True)
        # The extract variant installs nothing, so apt resolves every group against an empty dpkg status.
        host.run(
            *("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=extract"),
            f"--include={','.join(_UNPACKED_PACKAGES)}",
            *(f"--extract-hook={_download_command(group, repository)}" for group in _SERVED_PACKAGES),
            template.SUITE,
            root,
        )
        _index(repository)


def _download_command(packages: tuple[str, ...], folder: Path) -> str:
    words = ["apt-get", f"--option=Dir::Cache::Archives={folder}", "install", "--download-only", "--yes"]
    return f'APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" {shlex.join([*words, *packages])}'


def _index(repository: Path) -> None:
    (repository / "partial").rmdir()
    (repository / "lock").unlink()
    # apt saves an epoch's colon as %3a, which a server may or may not take for an escape.
    for package in list(repository.glob("*%3a*.deb")):
        package.rename(package.with_name(package.name.replace("%3a", "_")))
    for name in ("Packages", "Release"):
        index = host.run("env", f"--chdir={repository}", "apt-ftparchive", name.lower(), ".")
        (repository / name).write_text(index)


TEMPLATE = Step(
    f"template {template.NAME}",
    Lane.DOWNLOAD,
    lambda: template.build(_TEMPLATE),
    outputs=[_TEMPLATE],
    recipe=[Path(template.__file__), addresses.GATEWAY, str(addresses.MIRROR_PORT)],
    tools=[HOST_PACKAGES],
)

PACKAGES = Step(
    "Debian packages",
    Lane.DOWNLOAD,
    _fetch_packages,
    outputs=[UNPACKED, _REPOSITORY / "Release"],
    recipe=[Path(__file__), template.SUITE],
    tools=[HOST_PACKAGES],
)
