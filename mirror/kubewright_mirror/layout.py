"""What a mirror holds, and where. A path in the folder is also the path of its URL.

HOST/PATH                                a release file, or its checksum file
v2/REPOSITORY/manifests/TAG-OR-DIGEST    without the registry, which containerd leaves out too
v2/REPOSITORY/blobs/DIGEST
"""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple, Self

from kubewright_mirror.errors import MirrorError

OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"

DIGEST = r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}"
_WORD = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    r"(?:(?P<registry>(?=localhost/|[^/]*[.:])[A-Za-z0-9][-A-Za-z0-9.]*(?::[0-9]{1,5})?)/)?"
    rf"(?P<repository>{_WORD}(?:/{_WORD})*)(?::(?P<tag>\w[-\w.]{{0,127}}))?(?:@(?P<digest>{DIGEST}))?",
    re.ASCII,
)
# Pulumi lists its vSphere plugin by SHA-1.
_ALGORITHMS = {40: "sha1", 64: "sha256"}


class Release(NamedTuple):
    """A file and the one that lists its checksum, as addresses without `https://`."""

    file: str
    checksums: str

    def __str__(self) -> str:
        return self.file

    def digest_in(self, listing: bytes) -> str | None:
        """From a bare hash or from a list of names. Lines of a signature around it are passed over."""
        for words in map(str.split, listing.decode(errors="replace").splitlines()):
            if not (words and len(words[0]) in _ALGORITHMS and re.fullmatch("[0-9a-f]+", words[0])):
                continue
            if len(words) == 1 or words[1].lstrip("*").rpartition("/")[2] == self.file.rpartition("/")[2]:
                return f"{_ALGORITHMS[len(words[0])]}:{words[0]}"
        return None


class Image(NamedTuple):
    registry: str
    repository: str
    reference: str
    """A tag or a digest."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """As a pod's `image` is read: Docker Hub and `latest` by default, and a digest before a tag."""
        if not (parts := len(text) < 512 and _REFERENCE.fullmatch(text)):
            # Not repeated if it may hold a password.
            what = "One name" if re.search("@(?!sha)", text) else repr(text[:200])
            raise MirrorError(f"{what} is not an image. Write it like registry.k8s.io/pause:3.10.")
        registry, repository = parts["registry"] or "docker.io", parts["repository"]
        registry = "docker.io" if registry == "index.docker.io" else registry
        if registry == "docker.io" and "/" not in repository:
            repository = f"library/{repository}"
        return cls(registry, repository, parts["digest"] or parts["tag"] or "latest")

    def __str__(self) -> str:
        return f"{self.registry}/{self.repository}{'@' if self.pinned else ':'}{self.reference}"

    @property
    def pinned(self) -> bool:
        return ":" in self.reference

    @property
    def manifest(self) -> str:
        return f"v2/{self.repository}/manifests/{self.reference}"

    def blob(self, digest: str) -> str:
        return f"v2/{self.repository}/blobs/{digest}"

    def at(self, digest: str) -> Self:
        return self._replace(reference=digest)


def media_type(manifest: bytes) -> str:
    """OCI lets a manifest leave its type out, and its shape then tells."""
    document = json.loads(manifest)
    return str(document.get("mediaType") or (OCI_INDEX if "manifests" in document else OCI_MANIFEST))


def digest_of(content: bytes | Path, like: str = "sha256") -> str:
    """With the algorithm of the digest `like`."""
    algorithm = like.partition(":")[0]
    if isinstance(content, bytes):
        return f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"
    with content.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
