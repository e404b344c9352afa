"""How Kubewright says no: every problem at once, each with its key, cause and remedy."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_LONGEST_SHOWN = 200


def shown(text: str) -> str:
    """What a message may repeat of the user's text: no URL's password or query, and no flag's value."""
    credentials, at, place = text.rpartition("@")
    if ":" in credentials:
        text = f"{credentials.partition(':')[0]}:...{at}{place}"
    text = re.sub(r"(?s)(?<=[?=]).+", "...", text)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


class Problem(NamedTuple):
    key: str
    message: str

    def within(self, file: str) -> Problem:
        """For one that is not in the stack file."""
        return Problem(f"{file}: {self.key}".removesuffix(": file"), self.message)

    def __str__(self) -> str:
        line = f"{shown(self.key)}: {self.message}"
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


class Refused(Exception):
    """The config cannot be applied."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(self.report("The config"))

    def report(self, source: str) -> str:
        count = len(self.problems)
        heading = f"{source} has {count} problem{'s' * (count != 1)}"
        return "\n  ".join([heading, *map(str, self.problems)])


def refuse(problems: Iterable[Problem]) -> None:
    """Raise if there are any."""
    if found := list(problems):
        raise Refused(found)
