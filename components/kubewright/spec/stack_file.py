"""Reads a stack file, without Pulumi or beside it."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from kubewright.problems import Problem, Refused
from kubewright.spec import catalogue, stack_yaml
from kubewright.spec.fields import Unquoted
from kubewright.spec.model import Spec
from kubewright.spec.parse import NAMESPACE, parse_stack
from kubewright.spec.project import Project, project_around

# Pulumi passes the config in one environment variable, and Linux takes none that is longer.
MAX_CONFIG_BYTES = 128 * 1024 - len("PULUMI_CONFIG=\0")


def load(path: Path, folder: Path | None = None) -> Spec:
    """`folder` has the named machines, if they are not beside the file. Raises Refused."""
    folder = folder or path.parent
    config, problems = _config(path, Project.at(project_around(folder)))
    if _size_for_pulumi(config) > MAX_CONFIG_BYTES:
        message = "is over 128 KiB as JSON, more than Pulumi can pass on. Use fewer or shorter names."
        raise Refused([*problems, Problem("config", message)])
    machines, faults = catalogue.read(folder)
    secret = {key for key, value in config.items() if any(map(_is_secret, _within(value)))}
    return parse_stack(config, secret, [*problems, *faults], machines)


def as_passed(values: Mapping[str, str], secret: Collection[str], path: Path, project: Project) -> Spec:
    """The spec in the values that Pulumi passes on. Raises Refused.

    The file is read only for slips that leave no trace in them, such as 0100, which has become 64.
    """
    try:
        typed, problems = _config(path, project)
    except Refused:  # Pulumi has its values from elsewhere, or has found the file good enough.
        typed, problems = {}, []
    machines, faults = catalogue.read(project.stacks)
    problems += faults
    if respelt := {
        key: value
        for key, value in typed.items()
        if key.startswith(NAMESPACE) and any(isinstance(part, Unquoted) for part in _within(value))
    }:
        parse_stack({**values, **respelt}, secret, problems, machines)
    return parse_stack(values, secret, problems, machines)


def _config(path: Path, project: Project) -> tuple[dict[str, Any], list[Problem]]:
    """Each key with its namespace, and the problems that did not stop the reading."""
    document, problems = stack_yaml.read(stack_yaml.content(path))
    given = document.get("config") if isinstance(document, dict) else None
    if not isinstance(given, dict):
        missing = Problem("config", "is missing. Put the settings under it, as in any Pulumi stack file.")
        raise Refused([*problems, missing])
    known = Spec.known_keys()
    for key in document:
        if ":" in key or key in known:
            problems.append(Problem(key, "is outside `config:`, where Pulumi ignores it. Indent it."))
    # As in Pulumi, a key without a namespace belongs to the project.
    own, config = f"{project.name}:" if project.name else NAMESPACE, {}
    for key, value in given.items():
        if (full := key if ":" in key else own + key) in config:
            problems.append(Problem(full, "is there both with and without its namespace. Keep one."))
        if own != NAMESPACE and key in known and NAMESPACE + key not in given:
            remedy = f"Write {NAMESPACE}{key}, or {full} if your own program reads it."
            problems.append(Problem(key, f"belongs to the project, so Kubewright would miss it. {remedy}"))
        config[full] = value
    return config, problems


def _size_for_pulumi(config: dict[str, Any]) -> int:
    dump = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=str).encode
    texts = {key: value if isinstance(value, str) else dump(value) for key, value in config.items()}
    return len(dump(texts).encode())


def _within(value: object) -> Iterator[object]:
    """The value, and all that it holds."""
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item)


def _is_secret(value: object) -> bool:
    return isinstance(value, dict) and list(value) == ["secure"] and isinstance(value["secure"], str)
