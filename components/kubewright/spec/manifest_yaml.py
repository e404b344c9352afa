"""YAML as kubectl reads it. No message repeats a value, since it may be a Secret's."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from kubewright.spec.yaml_reader import NOT_TEXT, SPECIAL_SPACE, TAG, Reader, Unreadable

_DEEPEST = 150  # The schemas in CRDs nest deeply.
_MOST_VALUES = 2_000_000

_BARE = {
    "bool": r"true|True|TRUE|yes|Yes|YES|on|On|ON|false|False|FALSE|no|No|NO|off|Off|OFF",
    "int": r"[-+]?(0x[0-9a-fA-F]{1,16}|0o?[0-7]{1,22}|0|[1-9][0-9]{0,18})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?",
}


def documents(content: bytes) -> Iterator[tuple[int, Any]]:
    """Each with its first line. Raises Unreadable."""
    reader = _Reader(_BARE)
    try:
        for node in reader.documents(_text(content)):
            yield node.start_mark.line + 1, reader.value(node)
    except yaml.MarkedYAMLError as error:
        remedy = "Indent with spaces, quote a value that has signs in it, and render any template first."
        raise Unreadable(error.problem_mark, f"is not YAML: {error.problem}. {remedy}") from None
    except yaml.YAMLError, UnicodeError:
        raise Unreadable(None, NOT_TEXT) from None


def _text(content: bytes) -> str:
    """PowerShell writes UTF-16, and files that were joined have a byte order mark each."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = re.sub("(?m)^\ufeff", "", content.decode("utf-16" if wide else "utf-8"))
    if text.lstrip().startswith("{"):  # JSON may write a character as two escapes, which YAML does not know.
        pair = r"(?i)\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})"
        return re.sub(pair, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
    return text


class _Reader(Reader):
    def _bare_value(self, kind: str, text: str) -> bool | int | float:
        match kind:
            case "bool":
                return text.lower() in ("true", "yes", "on")
            case "int":
                return int(text, 8 if re.fullmatch(r"[-+]?0[0-7]+", text) else 0)  # A file's mode: 0644.
        return float(text)

    def _key(self, node: yaml.Node, depth: int) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise Unreadable(node.start_mark, "a key is a list or a mapping. Render any template first.")
        if node.value.startswith("\xa0"):
            raise Unreadable(node.start_mark, SPECIAL_SPACE)
        return str(node.value)

    def _repeated(self, key: yaml.Node) -> None:
        if key.tag != TAG + "merge":
            raise Unreadable(key.start_mark, "this key is there twice. Keep one, or add the missing ---.")

    def _limit(self, mark: Any, depth: int, values: int) -> None:
        if depth > _DEEPEST or values > _MOST_VALUES:
            raise Unreadable(mark, "nests too deeply or expands too far. Check the brackets and aliases.")
