"""What reading a stack file and a manifest have in common. They differ in bare values, keys and limits."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

TAG = "tag:yaml.org,2002:"
NOT_TEXT = "holds bytes that are not text. Save it as UTF-8."
SPECIAL_SPACE = "has a no-break or other special space, where YAML needs a plain one. Type that."
_CHARACTERS_PER_VALUE = 32  # Long text counts as several values, since an alias can repeat it.


class Unreadable(Exception):
    def __init__(self, mark: Any, message: str) -> None:
        self.line: int | None = mark and mark.line + 1
        super().__init__(message)


def _blame_special_space(content: str | bytes, failure: Any) -> None:
    """It looks like the space that YAML needs, and the parser notices on that line or the next."""
    lines = (content if isinstance(content, str) else content.decode(errors="replace")).splitlines()
    for number in range(max(failure.line - 1, 0), min(failure.line + 1, len(lines))):
        if re.match(r"([ -]*|[^#'\"]*:)[^\S \t]", lines[number]):
            raise Unreadable(yaml.Mark("", 0, number, 0, None, 0), SPECIAL_SPACE)


class Reader(ABC):
    """For one file. Raises Unreadable, and for bad syntax PyYAML's own errors."""

    def __init__(self, bare: Mapping[str, str]) -> None:
        """`bare` has a pattern for each kind of unquoted value that is not text."""

        class Loader(yaml.CBaseLoader):
            pass

        self._bare = {"null": r"|~|null|Null|NULL", "merge": r"<<", **bare}
        for kind, pattern in self._bare.items():
            Loader.add_implicit_resolver(TAG + kind, re.compile(f"(?:{pattern})$"), None)
        self._loader = Loader
        self._values = 0

    def documents(self, content: str | bytes) -> Iterator[yaml.Node]:
        try:
            self._limit_nesting(content)
        except yaml.MarkedYAMLError as error:
            _blame_special_space(content, error.problem_mark)
            raise
        yield from yaml.compose_all(content, self._loader)

    def _limit_nesting(self, content: str | bytes) -> None:
        """Composing recurses in C, and would crash."""
        depth = values = 0
        for event in yaml.parse(content, self._loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            values += isinstance(event, yaml.NodeEvent)
            self._limit(event.start_mark, depth, values)

    def value(self, node: yaml.Node, depth: int = 0) -> Any:
        self._values += 1 + len(node.value) // _CHARACTERS_PER_VALUE
        self._limit(node.start_mark, depth, self._values)
        match node.tag.removeprefix(TAG), node:
            case "map", yaml.MappingNode():
                return self._mapping(node, depth + 1)
            case "seq", yaml.SequenceNode():
                return [self.value(item, depth + 1) for item in node.value]
            case "str" | "merge", yaml.ScalarNode():
                return self._text(node)
            case kind, yaml.ScalarNode(value=text) if kind in self._bare:
                if re.fullmatch(self._bare[kind], text):
                    return None if kind == "null" else self._bare_value(kind, text)
        raise Unreadable(node.start_mark, "a value that begins with ! is a YAML tag. Quote or remove it.")

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen = set()
        for key_node, value_node in node.value:
            key, value = self._key(key_node, depth), self.value(value_node, depth)
            if key in seen:
                self._repeated(key_node)
            seen.add(key)
            if key_node.tag != TAG + "merge":
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise Unreadable(key_node.start_mark, "<< merges only mappings. Give it one's alias.")
                merged = source | merged
        return merged | own

    def _text(self, node: yaml.ScalarNode) -> str:
        return str(node.value)

    @abstractmethod
    def _bare_value(self, kind: str, text: str) -> object: ...

    @abstractmethod
    def _key(self, node: yaml.Node, depth: int) -> str: ...

    @abstractmethod
    def _repeated(self, key: yaml.Node) -> None: ...

    @abstractmethod
    def _limit(self, mark: Any, depth: int, values: int) -> None: ...
