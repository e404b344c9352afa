"""Downloads the programs that the controller runs, for its image: FOLDER KUBERNETES_VERSION [MIRROR]."""

import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from kubewright.render.software import kubernetes_release
from kubewright_mirror import pulumi
from kubewright_mirror.errors import MirrorError
from kubewright_mirror.fill import fill
from kubewright_mirror.folder import Folder
from kubewright_mirror.layout import Release
from kubewright_mirror.progress import Progress
from kubewright_mirror.source import Mirrors, Source


def download(target: Path, kubernetes: str, mirror: str | None = None) -> None:
    """A Machine's program runs in the controller's own Python, and needs no language host."""
    kubectl = Release(*kubernetes_release("kubectl", kubernetes)[1:])
    archives = {f"pulumi-resource-{name}": pulumi.plugin(name) for name in ("command", "vsphere")}
    archives["pulumi"] = pulumi.cli()
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        fill(Folder(Path(scratch)), [kubectl, *archives.values()], Source(Mirrors.at(mirror)), Progress())
        with Path(scratch, kubectl.file).open("rb") as program:
            _install(program, target / "kubectl")
        for name, release in archives.items():
            with tarfile.open(Path(scratch, release.file)) as archive:
                (member,) = (item for item in archive if item.isfile() and Path(item.name).name == name)
                packed = archive.extractfile(member)
                assert packed
                _install(packed, target / name)


def _install(program: IO[bytes], path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(program, file)
    path.chmod(0o755)


if __name__ == "__main__":
    try:
        download(Path(sys.argv[1]), *sys.argv[2:])
    except MirrorError as error:
        sys.exit(str(error))
