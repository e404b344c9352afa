"""Reads the user's own Kubernetes objects from the files and folders that `manifests` names."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kubewright.problems import Problem, refuse
from kubewright.spec.fields import DNS_LABEL, DNS_NAME
from kubewright.spec.identity import Identity
lazy from kubewright.spec import manifest_yaml, yaml_reader

_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_BYTES = 16 * 1024 * 1024
_KUBECTLS_COPY = "kubectl.kubernetes.io/last-applied-configuration"
_THE_SERVERS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
_FORMS = {"apiVersion": rf"({DNS_NAME}/)?v\w+", "kind": r"[A-Z][A-Za-z0-9]*"}


@dataclass(frozen=True)
class Manifest:
    place: str  # FILE:LINE
    content: dict[str, Any] = field(repr=False)

    @property
    def identity(self) -> Identity:
        return Identity.of(self.content)


def load(paths: Sequence[str], project: Path) -> list[Manifest]:
    """Relative paths begin at the project's folder. Raises Refused."""
    problems: list[Problem] = []
    found: dict[Identity, Manifest] = {}
    files = {os.path.realpath(file): file for path in paths for file in _files(path, project, problems)}
    for file in files.values():
        name = str(file.relative_to(project) if file.is_relative_to(project) else file)
        for manifest in _read(file, name, problems):
            if (first := found.setdefault(manifest.identity, manifest)) is not manifest:
                problems.append(
                    Problem(manifest.place, f"{first.identity} is also at {first.place}. Keep one.")
                )
    refuse(problems)
    return list(found.values())


def _files(path: str, project: Path, problems: list[Problem]) -> list[Path]:
    try:
        files = list(_walk(project / path, set())) if (project / path).is_dir() else [project / path]
        if not files:
            problems.append(
                Problem("manifests", f"{path} has no {', '.join(_SUFFIXES)} file. Remove it here.")
            )
        elif not (project / path).exists():
            problems.append(Problem("manifests", f"{path} is not in {project}. Name a file or folder there."))
            return []
    except OSError as error:
        problems.append(Problem("manifests", f"cannot read {error.filename}: {error.strerror}."))
        return []
    return files


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike a glob, it fails at a folder that it cannot read, whose objects would count as removed."""
    seen.add(folder.resolve())  # A link can lead back up.
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(entry, seen) if entry.resolve() not in seen else ()
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _read(file: Path, name: str, problems: list[Problem]) -> Iterator[Manifest]:
    try:
        if not file.is_file() or file.stat().st_size > _MOST_BYTES:
            problems.append(Problem(name, "is not a plain file of up to 16 MiB. Split or remove it."))
            return
        for line, document in manifest_yaml.documents(file.read_bytes()):
            for place, item in _items(f"{name}:{line}", document):
                if complaint := _complaint(item):
                    problems.append(Problem(place, complaint))
                else:
                    yield Manifest(place, _applicable(item))
    except OSError as error:
        problems.append(Problem(name, f"{error.strerror}. Make it readable."))
    except yaml_reader.Unreadable as error:
        problems.append(Problem(f"{name}:{error.line}" if error.line else name, str(error)))


def _items(place: str, document: Any) -> Iterator[tuple[str, Any]]:
    is_list = (
        isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document
    )
    if is_list and isinstance(items := document["items"] or [], list):
        for number, item in enumerate(items, 1):
            yield from _items(f"{place}, item {number}", item)
    elif document is not None:
        yield place, document


def _matches(pattern: str, value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value, re.ASCII))


def _text_maps(item: dict[str, Any]) -> dict[str, Any]:
    texts = {f"metadata.{key}": item["metadata"].get(key) for key in ("labels", "annotations")}
    if item["apiVersion"] == "v1" and item["kind"] in ("Secret", "ConfigMap"):
        texts |= {key: item.get(key) for key in ("data", "stringData")}
    return texts


def _is_text_map(value: Any) -> bool:
    return value is None or (
        isinstance(value, dict) and all(isinstance(v, str | None) for v in value.values())
    )


def _complaint(item: Any) -> str | None:
    if not isinstance(item, dict) or not all(_matches(form, item.get(key)) for key, form in _FORMS.items()):
        return "is not a Kubernetes object. Give it an apiVersion and a kind, or move the file elsewhere."
    if item["apiVersion"].startswith("kustomize.config.k8s.io/"):
        return "is for kustomize. Save the output of `kubectl kustomize`, and name that instead."
    if "sops" in item:
        return "is encrypted with SOPS. Decrypt it to a file outside version control, and name that instead."
    metadata = item.get("metadata")
    if not isinstance(metadata, dict) or not _matches(r"[^/%\s]{1,253}", metadata.get("name")):
        return (
            "has no valid metadata.name. Give it one: without it, a later update could not find the object."
        )
    if metadata.get("namespace") not in (None, "") and not _matches(DNS_LABEL, metadata["namespace"]):
        return "has no valid metadata.namespace. Use up to 63 lower-case letters, digits and inner hyphens."
    for key, value in _text_maps(item).items():
        if not _is_text_map(value):
            return f"{key} has a value that is not text. Quote numbers, and words such as true."
    if Identity.of(item).is_secret and not all(map(_is_base64, (item.get("data") or {}).values())):
        return "data has a value that is not base64. Put plain text under stringData."
    return None


def _is_base64(text: str | None) -> bool:
    try:
        base64.b64decode(re.sub("[\r\n]", "", text or ""), validate=True)
    except ValueError:
        return False
    return True


def _applicable(item: dict[str, Any]) -> dict[str, Any]:
    """Without what `kubectl get` adds. Its copy of the last apply would show a Secret's data in clear."""
    for texts in filter(None, _text_maps(item).values()):
        texts.update({key: "" for key, text in texts.items() if text is None})  # As kubectl takes a blank.
    dropped = _THE_SERVERS if Identity.of(item).namespace else (*_THE_SERVERS, "namespace")
    metadata = {key: value for key, value in item["metadata"].items() if value and key not in dropped}
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {key: text for key, text in annotations.items() if key != _KUBECTLS_COPY}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
