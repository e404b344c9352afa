"""YAML as the Pulumi CLI reads it: libyaml's syntax, with Go's idea of what a bare value is."""

import re
from pathlib import Path
from typing import Any

import yaml

from kubewright.problems import Problem, Refused, shown
from kubewright.spec.fields import Unquoted
from kubewright.spec.yaml_reader import NOT_TEXT, SPECIAL_SPACE, TAG, Reader, Unreadable

MAX_BYTES = 1024 * 1024
_DEEPEST = 20
_MOST_VALUES = 30_000


_BARE = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "plain-int": r"0|-?[1-9][0-9]{0,14}",
    "respelt": r"(?i:(?!_)[-+]?_*(0[box][0-9a-f_]+|([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)(e[-+]?[0-9_]+)?"
    r"|\.inf|\.nan))|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{1,2}:.*)?",
}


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
    reader = _Reader()
    try:
        documents = list(reader.documents(content))
        for extra in documents[1:]:
            if extra.tag != TAG + "null":
                reader.note(extra, "Pulumi ignores a second document. Remove the ---.")
        return reader.value(documents[0]) if documents else None, reader.problems
    except Unreadable as error:
        raise Refused([Problem(f"line {error.line}", str(error))]) from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        remedy = "Indent with spaces, not tabs, and quote a value that has signs in it."
        raise Refused([_at(error.problem_mark, f"{cause}. {remedy}")]) from None
    except yaml.YAMLError:
        raise Refused([Problem("file", NOT_TEXT)]) from None


def _at(mark: Any, message: str) -> Problem:
    return Problem(f"line {mark.line + 1}", message)


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__(_BARE)
        self.problems: list[Problem] = []

    def note(self, node: yaml.Node, message: str) -> None:
        self.problems.append(_at(node.start_mark, message))

    def _text(self, node: yaml.ScalarNode) -> str:
        if not node.style and re.search(r":[^\S \t\n]", node.value):
            raise Unreadable(node.start_mark, SPECIAL_SPACE)
        return super()._text(node)

    def _bare_value(self, kind: str, text: str) -> bool | int | Unquoted:
        match kind:
            case "bool":
                return text.lower() == "true"
            case "plain-int":
                return int(text)
        return Unquoted(text)

    def _key(self, node: yaml.Node, depth: int) -> str:
        key = self.value(node, depth)
        if isinstance(key, dict | list):
            raise Unreadable(node.start_mark, "a key cannot be a list or a mapping. Check the brackets.")
        text: str = node.value
        if key is None or isinstance(key, Unquoted) or (isinstance(key, bool) and not text.islower()):
            self.note(node, f"Pulumi would change the spelling of the key {shown(text)!r}. Quote it.")
        return text

    def _repeated(self, key: yaml.Node) -> None:
        self.note(key, f"{shown(key.value)!r} is there twice. Keep one.")

    def _limit(self, mark: Any, depth: int, values: int) -> None:
        if depth > _DEEPEST:
            raise Unreadable(mark, f"nests more than {_DEEPEST} deep. Check the brackets and aliases.")
        if values > _MOST_VALUES:
            raise Unreadable(mark, f"the file has over {_MOST_VALUES} values by here. Make it smaller.")
