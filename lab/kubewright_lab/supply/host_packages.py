"""Installs the Debian or Ubuntu packages that the lab needs on its host."""

import os
import shutil
from pathlib import Path

from kubewright_lab import host
from kubewright_lab.errors import LabError
from kubewright_lab.supply.steps import Lane, Step

# Each package, and a file which shows that it is installed.
_PACKAGES = {
    "apt-utils": Path("/usr/bin/apt-ftparchive"),
    "debian-archive-keyring": Path("/usr/share/keyrings/debian-archive-keyring.gpg"),
    "dnsmasq-base": Path("/usr/sbin/dnsmasq"),
    "gcc": Path("/usr/bin/gcc"),
    "iproute2": Path("/bin/ip"),
    "libc6-dev": Path("/usr/lib/x86_64-linux-gnu/libc.a"),
    "mmdebstrap": Path("/usr/bin/mmdebstrap"),
    "nftables": Path("/usr/sbin/nft"),
    "procps": Path("/usr/bin/pgrep"),
}


def _install() -> None:
    missing = [name for name, file in _PACKAGES.items() if not file.exists()]
    if not missing:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise LabError(f"The lab needs root on Debian or Ubuntu, to install {', '.join(missing)}.")
    apt_get = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--option=DPkg::Lock::Timeout=300")
    host.run(*apt_get, "update")
    host.run(*apt_get, "install", "--yes", "--no-install-recommends", *missing)


HOST_PACKAGES = Step("host packages", Lane.DOWNLOAD, _install, list(_PACKAGES.values()), list(_PACKAGES))
