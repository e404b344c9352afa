"""Stand-ins for Pulumi's command and vSphere plugins, for machines that cannot download the released ones.

A stand-in is no kinder than the released plugin, and refuses any input that it does not implement.
The tests in `tests/contract` pass with either.
"""

import os
import shlex
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from kubewright_lab.paths import UPSTREAM

NAMES = ("command", "vsphere")
STAND_IN = "stand-in"


def install(pulumi_home: Path) -> None:
    """Put both stand-ins where Pulumi looks for the plugins that the installed SDKs ask for."""
    for name in NAMES:
        sdk_version = version(f"pulumi-{name}")
        folder = pulumi_home / "plugins" / f"resource-{name}-v{sdk_version}"
        folder.mkdir(parents=True, exist_ok=True)
        # -P: Pulumi starts plugins in the project's folder, whose files must not shadow our imports.
        command = shlex.join([sys.executable, "-P", "-m", __name__, name, sdk_version])
        launcher = folder / f"pulumi-resource-{name}"
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        launcher.chmod(0o755)


def in_use() -> dict[str, str]:
    """For each plugin's name, what the lab has installed, or the path of one that Pulumi finds first."""
    installed = "released" if UPSTREAM.exists() else STAND_IN
    if os.environ.get("PULUMI_IGNORE_AMBIENT_PLUGINS", "").lower() in ("1", "true"):
        return dict.fromkeys(NAMES, installed)
    return {name: shutil.which(f"pulumi-resource-{name}") or installed for name in NAMES}
