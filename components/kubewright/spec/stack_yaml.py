"""YAML as the Pulumi CLI reads it: libyaml's syntax, with Go's idea of what a bare value is."""

import re
from pathlib import Path
from typing import Any

import yaml

from kubewright.problems import Problem, Refused, shown
from kubewright.spec.fields import Unquoted

MAX_BYTES = 1024 * 1024
_DEEPEST = 20
_MOST_VALUES = 30_000
_CHARACTERS_PER_VALUE = 32  # Long text counts as several values, since an alias can repeat it.

_TAG = "tag:yaml.org,2002:"
_BARE = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "merge": r"<<",
    "plain-int": r"0|-?[1-9][0-9]{0,14}",
    "respelt": r"(?i:(?!_)[-+]?_*(0[box][0-9a-f_]+|([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)(e[-+]?[0-9_]+)?"
    r"|\.inf|\.nan))|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{1,2}:.*)?",
}


class _Loader(yaml.CBaseLoader):
    pass


for _kind, _pattern in _BARE.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            found = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused([Problem("file", f"{error.strerror}. Check its name.")]) from None
    if len(found) > MAX_BYTES:
        raise Refused([Problem("file", "is larger than 1 MiB. Check that it is the right one.")])
    return found


def read(content: bytes) -> tuple[Any, list[Problem]]:
    """The document, and the problems that did not stop the reading. Raises Refused for those that do."""
    try:
        _limit_nesting(content)
        documents = list(yaml.compose_all(content, _Loader))
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        remedy = "Indent with spaces, not tabs, and quote a value that has signs in it."
        raise Refused([_at(error.problem_mark, f"{cause}. {remedy}")]) from None
    except yaml.YAMLError:
        raise Refused([Problem("file", "holds bytes that are not text. Save it as UTF-8.")]) from None
    reader = _Reader()
    for extra in documents[1:]:
        if extra.tag != _TAG + "null":
            reader.problems.append(_at(extra.start_mark, "Pulumi ignores a second document. Remove the ---."))
    return reader.value(documents[0], 0) if documents else None, reader.problems


def _at(mark: Any, message: str) -> Problem:
    return Problem(f"line {mark.line + 1}", message)


def _limit(mark: Any, depth: int, values: int) -> None:
    if depth > _DEEPEST:
        raise Refused([_at(mark, f"nests more than {_DEEPEST} deep. Check the brackets and aliases.")])
    if values > _MOST_VALUES:
        raise Refused([_at(mark, f"the file has over {_MOST_VALUES} values by here. Make it smaller.")])


def _limit_nesting(content: bytes) -> None:
    """Before composing, which recurses in C and would crash."""
    depth = 0
    for count, event in enumerate(yaml.parse(content, _Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _limit(event.start_mark, depth, count)


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1 + len(node.value) // _CHARACTERS_PER_VALUE
        _limit(node.start_mark, depth, self._values)
        match node.tag.removeprefix(_TAG), node:
            case "map", yaml.MappingNode():
                return self._mapping(node, depth + 1)
            case "seq", yaml.SequenceNode():
                return [self.value(item, depth + 1) for item in node.value]
            case "str" | "merge", yaml.ScalarNode():
                if not node.style and re.search(r":[^\S \t\n]", node.value):
                    message = "a colon is followed by a no-break or other special space. Type a plain one."
                    raise Refused([_at(node.start_mark, message)])
                return node.value
            case kind, yaml.ScalarNode(value=text) if kind in _BARE and re.fullmatch(_BARE[kind], text):
                return _bare_value(kind, text)
        raise Refused([_at(node.start_mark, "a value that begins with ! is a YAML tag. Quote or remove it.")])

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen = set()
        for key_node, value_node in node.value:
            key, value = self._key(key_node, depth), self.value(value_node, depth)
            if key in seen:
                self.problems.append(_at(key_node.start_mark, f"{shown(key)!r} is there twice. Keep one."))
            seen.add(key)
            if key_node.tag != _TAG + "merge":
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise Refused([_at(key_node.start_mark, "<< merges only mappings. Give it one's alias.")])
                merged = source | merged
        return merged | own

    def _key(self, node: yaml.Node, depth: int) -> str:
        key = self.value(node, depth)
        if isinstance(key, dict | list):
            raise Refused([_at(node.start_mark, "a key cannot be a list or a mapping. Check the brackets.")])
        text: str = node.value
        if key is None or isinstance(key, Unquoted) or (isinstance(key, bool) and not text.islower()):
            message = f"Pulumi would change the spelling of the key {shown(text)!r}. Quote it."
            self.problems.append(_at(node.start_mark, message))
        return text


def _bare_value(kind: str, text: str) -> bool | int | Unquoted | None:
    match kind:
        case "null":
            return None
        case "bool":
            return text.lower() == "true"
        case "plain-int":
            return int(text)
    return Unquoted(text)
