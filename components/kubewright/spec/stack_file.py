"""Reads a stack file without Pulumi."""

import json
from pathlib import Path
from typing import Any

from kubewright.problems import Problem, Refused
from kubewright.spec import catalogue, stack_yaml
from kubewright.spec.model import Spec
from kubewright.spec.parse import NAMESPACE, parse_stack

# Pulumi passes the config in one environment variable, and Linux takes none that is longer.
MAX_CONFIG_BYTES = 128 * 1024 - len("PULUMI_CONFIG=\0")


def load(path: Path, folder: Path | None = None) -> Spec:
    """`folder` has the named machines, if they are not beside the file. Raises Refused."""
    document, problems = stack_yaml.read(stack_yaml.content(path))
    given = document.get("config") if isinstance(document, dict) else None
    if not isinstance(given, dict):
        missing = Problem("config", "is missing. Put the settings under it, as in any Pulumi stack file.")
        raise Refused([*problems, missing])
    for key in document:
        if ":" in key or key in Spec.known_keys():
            problems.append(Problem(key, "is outside `config:`, where Pulumi ignores it. Indent it."))
    config = {}
    for key, value in given.items():
        # As in Pulumi, a key without a namespace belongs to the project.
        if (full := key if ":" in key else NAMESPACE + key) in config:
            problems.append(Problem(full, "is there both with and without its namespace. Keep one."))
        config[full] = value
    if _size_for_pulumi(config) > MAX_CONFIG_BYTES:
        message = "is over 128 KiB as JSON, more than Pulumi can pass on. Use fewer or shorter names."
        raise Refused([*problems, Problem("config", message)])
    machines, faults = catalogue.read(folder or path.parent)
    secret = {key for key, value in config.items() if _holds_secret(value)}
    return parse_stack(config, secret, [*problems, *faults], machines)


def _size_for_pulumi(config: dict[str, Any]) -> int:
    dump = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=str).encode
    texts = {key: value if isinstance(value, str) else dump(value) for key, value in config.items()}
    return len(dump(texts).encode())


def _holds_secret(value: object) -> bool:
    if isinstance(value, dict):
        is_secret = list(value) == ["secure"] and isinstance(value["secure"], str)
        return is_secret or any(map(_holds_secret, value.values()))
    return isinstance(value, list) and any(map(_holds_secret, value))
