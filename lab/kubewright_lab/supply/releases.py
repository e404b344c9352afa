"""Release files for the mirror, with the addresses, archive layouts and checksum files of upstream's."""

import bz2
import gzip
import tarfile
from collections.abc import Sequence
from pathlib import Path

from kubewright_lab import paths
from kubewright_lab.supply import files, programs, versions
from kubewright_lab.supply.steps import Lane, Step

_BARE_HASH = "{hash}"
_HASH_AND_NAME = "{hash}  {name}\n"


def kubernetes(version: str) -> list[Step]:
    steps = []
    for name in ("kubeadm", "kubelet", "kubectl"):
        step, program = programs.kubernetes(name, version)
        target = paths.MIRROR / f"dl.k8s.io/release/{version}/bin/linux/amd64/{name}"
        steps.append(release(target, program, [step], f"{name}.sha256", _BARE_HASH))
    return steps


def node_software() -> list[Step]:
    etcd = f"etcd-{versions.ETCD}-linux-amd64"
    containerd = f"containerd-{versions.CONTAINERD.removeprefix('v')}-linux-amd64.tar.gz"
    cni = f"cni-plugins-linux-amd64-{versions.CNI_PLUGINS}.tgz"
    crictl = f"crictl-{versions.CRICTL}-linux-amd64.tar.gz"
    restic = f"restic_{versions.RESTIC.removeprefix('v')}_linux_amd64.bz2"
    return [
        release(
            _github("restic/restic", versions.RESTIC, restic),
            programs.RESTIC.outputs[0],
            [programs.RESTIC],
            "SHA256SUMS",
        ),
        release(
            _github("opencontainers/runc", versions.RUNC, "runc.amd64"),
            programs.RUNC.outputs[0],
            [programs.RUNC],
            "runc.sha256sum",
        ),
        release(
            _github("containernetworking/plugins", versions.CNI_PLUGINS, cni),
            "./",
            [programs.CNI_PLUGINS],
            f"{cni}.sha256",
        ),
        release(
            _github("etcd-io/etcd", versions.ETCD, f"{etcd}.tar.gz"), f"{etcd}/", programs.ETCD, "SHA256SUMS"
        ),
        release(
            _github("containerd/containerd", versions.CONTAINERD, containerd),
            "bin/",
            programs.CONTAINERD,
            f"{containerd}.sha256sum",
        ),
        release(
            _github("kubernetes-sigs/cri-tools", versions.CRICTL, crictl),
            "",
            [programs.CRICTL],
            f"{crictl}.sha256",
            _BARE_HASH,
        ),
    ]


def release(
    target: Path, content: Path | str, inputs: Sequence[Step], checksums: str, line: str = _HASH_AND_NAME
) -> Step:
    """A file and its checksum file.

    `content` is the file itself, or the prefix under which an archive holds the outputs of `inputs`.
    """

    def publish() -> None:
        if isinstance(content, Path) and target.suffix == ".bz2":
            files.write(target, bz2.compress(content.read_bytes(), 1))
        elif isinstance(content, Path):
            files.link(content, target)
        else:
            _archive(target, {content + path.name: path for step in inputs for path in step.outputs})
        text = line.format(hash=files.sha256(target), name=target.name)
        files.write(target.with_name(checksums), text.encode())

    return Step(
        str(target.relative_to(paths.MIRROR)),
        Lane.PACK,
        publish,
        outputs=[target, target.with_name(checksums)],
        recipe=[Path(__file__), Path(files.__file__)],
        inputs=inputs,
    )


def _github(repository: str, version: str, name: str) -> Path:
    return paths.MIRROR / "github.com" / repository / "releases/download" / version / name


def _archive(target: Path, tree: files.Tree) -> None:
    with (
        files.replacing(target) as draft,
        draft.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        files.add_tree(archive, tree)
