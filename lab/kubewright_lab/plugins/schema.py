"""The inputs that a stand-in implements. Checking fills in the defaults and refuses everything else."""

from dataclasses import dataclass
from typing import Any

from pulumi.runtime import rpc

from kubewright_lab.plugins.values import known

NOT_IMPLEMENTED = "the lab's stand-in plugin does not implement"


@dataclass(frozen=True)
class Field:
    kind: type
    default: Any = None
    required: bool = False
    choices: tuple[Any, ...] = ()
    fields: Fields | None = None
    """The shape of an object."""
    items: Field | None = None
    """The shape of each item in a list or a map."""


Fields = dict[str, Field]
Problem = tuple[str, str]


def check(fields: Fields, values: Any) -> tuple[Any, list[Problem]]:
    """The values with their defaults, and each problem as a path and a reason."""
    problems: list[Problem] = []
    return _check(Field(dict, fields=fields), values, "", problems), problems


def _check(field: Field, value: Any, path: str, problems: list[Problem]) -> Any:
    if rpc.is_rpc_secret(value):
        return value | {"value": _check(field, value.get("value"), path, problems)}
    if value is None:
        value = field.default
    if value is None:
        if field.required:
            problems.append((path, f"missing required property '{path}'"))
    elif not known(value):
        pass
    elif not isinstance(value, field.kind):
        problems.append((path, f"'{path}' must be of type {field.kind.__name__}"))
    elif field.choices and value not in field.choices:
        problems.append((path, f"{NOT_IMPLEMENTED} '{path}' other than {list(field.choices)}"))
    elif isinstance(value, dict) and field.fields is not None:
        return _check_object(field.fields, value, f"{path}." if path else "", problems)
    elif isinstance(value, dict) and field.items:
        return {key: _check(field.items, item, f"{path}.{key}", problems) for key, item in value.items()}
    elif isinstance(value, list) and field.items:
        return [_check(field.items, item, f"{path}[{index}]", problems) for index, item in enumerate(value)]
    return value


def _check_object(fields: Fields, values: dict[str, Any], prefix: str, problems: list[Problem]) -> Any:
    for key in sorted(values.keys() - fields.keys()):
        if not key.startswith("__"):  # Pulumi's own bookkeeping
            problems.append((prefix + key, f"{NOT_IMPLEMENTED} '{prefix}{key}'"))
    checked = {key: _check(field, values.get(key), prefix + key, problems) for key, field in fields.items()}
    return {key: value for key, value in checked.items() if value is not None}
