"""Takes ready-made programs from conda-forge."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

lazy import rattler
lazy from rattler.exceptions import GatewayError, InstallerError

from kubewright_lab import paths
from kubewright_lab.errors import LabError
from kubewright_lab.supply import files
from kubewright_lab.supply.steps import Lane, Step

_HOME = paths.CACHE / "conda"


def package(name: str, version: str, programs: Sequence[str], libraries: Sequence[str] = ()) -> Step:
    """One package, and of its dependencies only `libraries`. `programs` are paths inside the package."""
    specs = [f"{name} =={version.removeprefix('v')}", *libraries]
    prefix = _HOME / f"{name}-{version}"
    return Step(
        f"{name} {version}",
        Lane.DOWNLOAD,
        lambda: asyncio.run(_install(specs, prefix)),
        outputs=[prefix / program for program in programs],
        recipe=specs,
    )


async def _install(specs: Sequence[str], prefix: Path) -> None:
    gateway = rattler.Gateway(cache_dir=_HOME / "repodata")
    try:
        records = []
        for spec in specs:
            (builds,) = await gateway.query(["conda-forge"], ["linux-64"], [spec], recursive=False)
            if not builds:
                raise LabError(f"conda-forge has no package {spec}.")
            records.append(max(builds))
        files.remove(prefix)
        await rattler.install(records, prefix, cache_dir=_HOME / "packages", show_progress=False)
    except (GatewayError, InstallerError) as error:
        raise LabError(f"Cannot get {specs[0]} from conda-forge: {error}") from None
