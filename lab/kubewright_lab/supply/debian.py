"""What the lab takes from Debian: the machines' templates, their apt repositories, and tools for images."""

import shlex
import tempfile
from pathlib import Path

from kubewright_lab import addresses, host, paths, template
from kubewright_lab.errors import LabError
from kubewright_lab.supply import files
from kubewright_lab.supply.host_packages import HOST_PACKAGES
from kubewright_lab.supply.steps import Lane, Step

UNPACKED = paths.CACHE / "image-tools"

_UNPACKED_PACKAGES = ("busybox-static", "conntrack", "iproute2", "ipset", "iptables", "netbase", "nftables")

# Each group is resolved by itself, because the two time daemons conflict.
_SERVED_PACKAGES = (
    (
        "bzip2",
        "ca-certificates",
        "conntrack",
        "containerd",
        "curl",
        "?exact-name(docker-cli)",  # A pattern, since Debian 12 has no such package.
        "docker.io",
        "e2fsprogs",
        "ethtool",
        "ipset",
        "iptables",
        "iputils-arping",
        "jq",
        "keepalived",
        "kmod",
        "nftables",
        "runc",
        "socat",
        "systemd-timesyncd",
    ),
    ("chrony", "firewalld", "tinyproxy", "ufw"),
)


def _fetch_packages(suite: str, unpacked: Path) -> None:
    with files.replacing(unpacked) as root, files.replacing(_repository(suite)) as repository:
        (repository / "partial").mkdir(parents=True)
        # The extract variant installs nothing, so apt resolves every group against an empty dpkg status.
        host.run(
            *("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=extract"),
            f"--include={','.join(_UNPACKED_PACKAGES)}",
            *(f"--extract-hook={_download_command(group, repository)}" for group in _SERVED_PACKAGES),
            suite,
            root,
        )
        _index(repository)


def _fetch_packages_alone(suite: str) -> None:
    with tempfile.TemporaryDirectory(dir=paths.CACHE) as scratch:
        # apt downloads as an unprivileged user.
        Path(scratch).chmod(0o755)
        _fetch_packages(suite, Path(scratch, "root"))


def _repository(suite: str) -> Path:
    return paths.MIRROR / "debian" / suite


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


def _template(name: str) -> Step:
    target, suite = paths.TEMPLATES / name, template.SUITES[name]
    return Step(
        f"template {name}",
        Lane.DOWNLOAD,
        lambda: template.build(target, suite),
        outputs=[target],
        recipe=[Path(template.__file__), addresses.GATEWAY, str(addresses.MIRROR_PORT)],
        tools=[HOST_PACKAGES],
    )


def _packages(name: str) -> Step:
    suite, for_images = template.SUITES[name], name == template.DEFAULT
    return Step(
        f"packages for {name}",
        Lane.DOWNLOAD,
        lambda: _fetch_packages(suite, UNPACKED) if for_images else _fetch_packages_alone(suite),
        outputs=[_repository(suite) / "Release", *([UNPACKED] if for_images else [])],
        recipe=[Path(__file__), suite],
        tools=[HOST_PACKAGES],
    )


def release(name: str) -> list[Step]:
    """A template, and the packages that its machines can install."""
    if name not in template.SUITES:
        raise LabError(f"The lab has no template {name}. Choose one of {', '.join(template.SUITES)}.")
    return [_template(name), _packages(name)]


TEMPLATE, PACKAGES = release(template.DEFAULT)
