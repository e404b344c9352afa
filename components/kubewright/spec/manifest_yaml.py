"""YAML as kubectl reads it. No message repeats a value, since it may be a Secret's."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

_DEEPEST = 150  # The schemas in CRDs nest deeply.
_MOST_VALUES = 2_000_000

_TAG = "tag:yaml.org,2002:"
_BARE = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|yes|Yes|YES|on|On|ON|false|False|FALSE|no|No|NO|off|Off|OFF",
    "merge": r"<<",
    "int": r"[-+]?(0x[0-9a-fA-F]{1,16}|0o?[0-7]{1,22}|0|[1-9][0-9]{0,18})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?",
}


class Unreadable(Exception):
    def __init__(self, mark: Any, message: str) -> None:
        self.line: int | None = mark and mark.line + 1
        super().__init__(message)


class _Loader(yaml.CBaseLoader):
    pass


for _kind, _pattern in _BARE.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def documents(content: bytes) -> Iterator[tuple[int, Any]]:
    """Each with its first line. Raises Unreadable."""
    try:
        text, depth = _text(content), 0
        for event in yaml.parse(text, _Loader):  # Composing recurses in C, and would crash.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _limit(event.start_mark, depth, 0)
        reader = _Reader()
        for node in yaml.compose_all(text, _Loader):
            yield node.start_mark.line + 1, reader.value(node, 0)
    except yaml.MarkedYAMLError as error:
        remedy = "Indent with spaces, quote a value that has signs in it, and render any template first."
        raise Unreadable(error.problem_mark, f"is not YAML: {error.problem}. {remedy}") from None
    except (yaml.YAMLError, UnicodeError):
        raise Unreadable(None, "holds bytes that are not text. Save it as UTF-8.") from None


def _text(content: bytes) -> str:
    """PowerShell writes UTF-16, and files that were joined have a byte order mark each."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = re.sub("(?m)^\ufeff", "", content.decode("utf-16" if wide else "utf-8"))
    if text.lstrip().startswith("{"):  # JSON may write a character as two escapes, which YAML does not know.
        pair = r"(?i)\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})"
        return re.sub(pair, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
    return text


def _limit(mark: Any, depth: int, values: int) -> None:
    if depth > _DEEPEST or values > _MOST_VALUES:
        raise Unreadable(mark, "nests too deeply or expands too far. Check the brackets and aliases.")


class _Reader:
    def __init__(self) -> None:
        self._values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1 + len(node.value) // 32
        _limit(node.start_mark, depth, self._values)
        match node.tag.removeprefix(_TAG), node:
            case "map", yaml.MappingNode():
                return self._mapping(node, depth + 1)
            case "seq", yaml.SequenceNode():
                return [self.value(item, depth + 1) for item in node.value]
            case "str" | "merge", yaml.ScalarNode():
                return node.value
            case kind, yaml.ScalarNode(value=text) if kind in _BARE and re.fullmatch(_BARE[kind], text):
                return _bare_value(kind, text)
        raise Unreadable(node.start_mark, "a value that begins with ! is a YAML tag. Quote or remove it.")

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, content in node.value:
            value = self.value(content, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise Unreadable(key.start_mark, "a key is a list or a mapping. Render any template first.")
            if key.value.startswith("\xa0"):
                raise Unreadable(key.start_mark, "is indented with no-break spaces. Type plain ones.")
            if key.value in own:
                raise Unreadable(key.start_mark, "this key is there twice. Keep one, or add the missing ---.")
            if key.tag != _TAG + "merge":
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise Unreadable(key.start_mark, "<< merges only mappings. Give it one's alias.")
                merged = source | merged
        return merged | own


def _bare_value(kind: str, text: str) -> bool | int | float | None:
    match kind:
        case "null":
            return None
        case "bool":
            return text.lower() in ("true", "yes", "on")
        case "int":
            return int(text, 8 if re.fullmatch(r"[-+]?0[0-7]+", text) else 0)  # A file's mode: 0644.
    return float(text)
