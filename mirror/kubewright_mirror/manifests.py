"""Reads a registry's manifests for what they refer to."""

import json
import re
from typing import Any, NamedTuple

from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import DIGEST, OCI_INDEX, OCI_MANIFEST

# A registry that is not told of a type answers 404, or converts the manifest and so changes its digest.
ACCEPTED = ", ".join(
    [
        OCI_INDEX,
        OCI_MANIFEST,
        "application/vnd.docker.distribution.manifest.list.v2+json",
        "application/vnd.docker.distribution.manifest.v2+json",
    ]
)
_PLATFORM = {"os": "linux", "architecture": "amd64"}


class Parts(NamedTuple):
    manifests: list[str]
    """Of an index, the digests of those that a node may choose."""
    blobs: dict[str, int]
    """Each one's size, by digest."""


def parts(manifest: bytes) -> Parts:
    try:
        document = json.loads(manifest)
        if document["schemaVersion"] == 1:
            raise MirrorError("It has a manifest of schema 1, which containerd refuses. Use a later image.")
        if "manifests" not in document:
            blobs = [document["config"], *document["layers"]]
            return Parts([], {_digest(blob): int(blob["size"]) for blob in blobs})
        chosen = [_digest(entry) for entry in document["manifests"] if _runs_on_nodes(entry)]
    except ValueError, LookupError, TypeError, AttributeError:
        raise MirrorError("The answer is not an image's manifest. Is a proxy's page in the way?") from None
    if not chosen:
        raise MirrorError("It is not built for linux/amd64, which nodes are.")
    return Parts(chosen, {})


def _runs_on_nodes(entry: dict[str, Any]) -> bool:
    """Every variant, since containerd chooses among them. Attestations have the platform `unknown`."""
    return bool(_PLATFORM.items() <= (entry.get("platform") or _PLATFORM).items())


def _digest(descriptor: dict[str, Any]) -> str:
    """It becomes a file's name."""
    if not (found := re.fullmatch(DIGEST, descriptor["digest"])):
        raise ValueError
    return found[0]
