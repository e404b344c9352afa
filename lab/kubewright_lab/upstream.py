"""A lab that runs released programs, where otherwise it would run its own builds and stand-ins.

The downloads have a folder of their own in the cache. While such a lab runs, UPSTREAM links to that.
"""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from kubewright_lab import host
from kubewright_lab.paths import CACHE, UPSTREAM
from kubewright_lab.supply import debian, files, programs, steps
from kubewright_mirror import pulumi
from kubewright_mirror.layout import Release

# What nobody has released: the simulator and the template. And runc, which the machines are made of.
BUILT = [
    programs.SIMULATOR,
    debian.TEMPLATE,
    debian.PACKAGES,
    *(step for step in programs.HOST_PREBUILT if step.name == "runc"),
]


def folder(source: str | None) -> Path:
    """One for each source, so that what another mirror sent is never taken for upstream's."""
    return CACHE / "upstream" / (re.sub(r"\W+", "-", source.rstrip("/")) if source else "internet")


def build_the_rest(report: Callable[[str], None]) -> None:
    steps.make(BUILT, CACHE / "stamps", report)


def unpack(downloads: Path, kubectl: Release, report: Callable[[str], None]) -> None:
    """Puts the programs that run on the host in `bin`."""

    def action() -> None:
        with files.replacing(downloads / "bin") as draft:
            draft.mkdir()
            archive = downloads / "mirror" / pulumi.cli().file
            host.run("tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", "-C", draft)
            shutil.copyfile(downloads / "mirror" / kubectl.file, draft / "kubectl")
            (draft / "kubectl").chmod(0o755)

    outputs = [downloads / "bin" / name for name in ("pulumi", "kubectl")]
    step = steps.Step(
        "Pulumi and kubectl", steps.Lane.PACK, action, outputs, [pulumi.cli().file, kubectl.file]
    )
    steps.make([step], downloads / "stamps", report)


def install_plugins(pulumi_home: Path) -> None:
    command = ("env", f"PULUMI_HOME={pulumi_home}", "PULUMI_SKIP_UPDATE_CHECK=true", UPSTREAM / "bin/pulumi")
    for name in pulumi.PLUGINS:
        version, archive = pulumi.plugin_version(name), UPSTREAM / "mirror" / pulumi.plugin(name).file
        host.run(*command, "plugin", "install", "resource", name, version, "--exact", "--file", archive)
