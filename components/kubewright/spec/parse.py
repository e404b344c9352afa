"""From what the user wrote to a Spec, or to all that is wrong with it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kubewright.problems import Problem, Refused, refuse, shown
from kubewright.spec.fields import UNREAD
from kubewright.spec.inside_rules import own_account
from kubewright.spec.layers import CATALOGUE
from kubewright.spec.model import SECRET_KEYS, Spec
from kubewright.spec.rules import RULES
from kubewright.spec.section import SALVAGE, Section

NAMESPACE = "kubewright:"
_PASSWORD = "vsphere:password"
_HIDDEN = object()  # Stands in for a secret, so that no message can show it.
_MACHINES = "namedMachines"

Rule = Callable[[Spec], Iterator[Problem]]

_REMEDIES = {
    "missing": "is required, and missing or empty. Set it.",
    "int": "is not a whole number. Write digits alone: the unit is in the key's name.",
    "finite": "is not a whole number. Write digits alone.",
    "bool": "is not a switch. Write true or false.",
    "list": "is not a list. Write it as [first, second].",
    "dict": "is not a mapping. Write it as {key: value}.",
    "model": "is not a mapping. Write it as {key: value}.",
}


def parse(data: Mapping[str, Any], rules: Sequence[Rule] = RULES) -> Spec:
    """Validate the keys under `kubewright:`, given without that prefix. Raises Refused."""
    try:
        spec = Spec.model_validate(data)
    except ValidationError as error:
        salvaged = Spec.model_validate(data, context=SALVAGE)
        raise Refused([*_explain(error.errors()), *_broken_rules(salvaged, rules)]) from None
    refuse(_broken_rules(spec, rules))
    return spec


def parse_stack(
    config: Mapping[str, Any], secret: Collection[str], found: Iterable[Problem] = (), machines: Any = None
) -> Spec:
    """Validate a stack's whole config, given with the keys that are stored encrypted and the named machines.

    Raises Refused, with the problems that the caller has `found` already among the rest.
    """
    problems = [*found, *_misspelt_namespaces(config)]
    for key in (_PASSWORD, *(NAMESPACE + name for name in SECRET_KEYS)):
        if config.get(key) and key not in secret:
            problems.append(Problem(key, f"is stored in clear. Run `pulumi config set --secret {key}`."))
    own, hidden = {}, []
    for key, value in config.items():
        if (name := key.removeprefix(NAMESPACE)) == key:
            continue
        if name in SECRET_KEYS:
            own[name] = UNREAD if isinstance(value, Mapping) and "secure" in value else value
        elif key in secret:
            hidden.append(name)
            own[name] = _HIDDEN
        else:
            own[name] = _decoded(name, value, problems)
    if _MACHINES in own:
        problems.append(Problem(_MACHINES, f"does not belong in a stack file. List them in {CATALOGUE}."))
    own[_MACHINES] = machines
    for key in ("cloudAccount", "machineController"):
        own[key] = own_account(key, own.get(key), config, problems)
    exposed = "holds a `secure:` value, which would reach the state in clear. Set it without --secret."
    problems += [Problem(name, exposed) for name in hidden]
    try:
        spec = parse(own)
    except Refused as refusal:
        raise Refused(problems + [p for p in refusal.problems if p.key not in hidden]) from None
    refuse(problems)
    return spec


def provider_settings(config: Mapping[str, str]) -> dict[str, str]:
    """The vSphere provider's part of a stack's config."""
    return {
        key.removeprefix("vsphere:"): value for key, value in config.items() if key.startswith("vsphere:")
    }


def _misspelt_namespaces(config: Mapping[str, Any]) -> Iterator[Problem]:
    known = Spec.known_keys()
    for key in config:
        namespace, _, name = key.partition(":")
        if name not in known or key.startswith(NAMESPACE):
            continue
        if SequenceMatcher(None, f"{namespace.lower()}:", NAMESPACE).ratio() > 0.75:
            yield Problem(key, f"nothing reads this namespace. Did you mean {NAMESPACE}{name}?")


def _decoded(name: str, value: Any, problems: list[Problem]) -> Any:
    """Pulumi hands a mapping or a list to a program as JSON text."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                problems.append(Problem(name, f"has the key {shown(key)!r} {count} times. Keep one."))
        return dict(pairs)

    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, object_pairs_hook=mapping)
    return value


def _broken_rules(spec: Spec, rules: Sequence[Rule]) -> Iterator[Problem]:
    return (problem for rule in rules for problem in rule(spec))


def _explain(errors: list[ErrorDetails]) -> list[Problem]:
    problems, misspelt = [], set()
    for error in errors:
        path, kind = [str(part) for part in error["loc"] if part != "[key]"], error["type"]
        if kind in ("extra_forbidden", "invalid_key"):
            section = _section_at(error["loc"][:-1])
            unknown = str(error["loc"][-1])
            message = _unknown_key(section, unknown)
            misspelt.add(".".join([*path[:-1], section.meant_by(unknown) or ""]))
        elif kind == "value_error":
            message = str(error["ctx"]["error"])
        elif kind == "literal_error":
            message = f"must be {error['ctx']['expected']}."
        else:
            message = _REMEDIES.get(kind.partition("_")[0], "cannot be read. Write it as plain text.")
        problems.append(Problem(".".join(path) or "config", message))
    return [
        _in_catalogue(p) for p in problems if not (p.key in misspelt and p.message == _REMEDIES["missing"])
    ]


def _in_catalogue(problem: Problem) -> Problem:
    if not (found := re.fullmatch(rf"{_MACHINES}(?:\.([0-9]+))?(.*)", problem.key, re.DOTALL)):
        return problem
    place = f"item {int(found[1]) + 1}" if found[1] else "items"
    return Problem(f"{CATALOGUE}: {place}{found[2]}", problem.message)


def _section_at(path: Sequence[str | int]) -> type[Section]:
    section: Any = Spec
    for part in path:
        # Below a list or a mapping of names, the section is the type of the values.
        section = get_args(section)[-1] if get_args(section) else section.known_keys()[part].annotation
    found: type[Section] = section
    return found


def _unknown_key(section: type[Section], key: str) -> str:
    if "." in key and key.partition(".")[0] in section.known_keys():
        return "unknown key. Nest it, or give --path to `pulumi config set`."
    if meant := section.meant_by(key):
        return f"unknown key. Did you mean {meant}?"
    return f"unknown key. The keys here are {', '.join(section.known_keys())}."
