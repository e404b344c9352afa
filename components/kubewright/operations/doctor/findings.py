"""What the doctor says."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple, Self

from kubewright.problems import Problem

_MOST_NAMED = 5


class Check(StrEnum):
    CONFIG = auto()
    LOGIN = auto()
    INVENTORY = auto()
    PRIVILEGES = auto()
    TEMPLATE = auto()
    CAPACITY = auto()
    DRS = auto()
    ADDRESSES = auto()


class Finding(NamedTuple):
    key: str
    cause: str
    remedy: str
    fatal: bool = True  # If not, it is a warning: `up` may well work.

    @classmethod
    def of(cls, key: str, message: str) -> Self:
        """From a message whose first sentence is the cause."""
        cause, _, remedy = message.partition(". ")
        return cls(key, cause.removesuffix(".") + ".", remedy)

    def __str__(self) -> str:
        return str(Problem(self.key, f"{self.cause} {self.remedy}".strip()))


def warning(key: str, cause: str, remedy: str) -> Finding:
    return Finding(key, cause, remedy, fatal=False)


@dataclass
class Report:
    findings: dict[Check, list[Finding]] = field(default_factory=dict)  # Of the checks that were made.
    incomplete: set[Check] = field(default_factory=set)  # Another finding kept a part from being checked.

    def add(self, check: Check, findings: Iterable[Finding]) -> None:
        self.findings[check] = list(dict.fromkeys([*self.findings.get(check, []), *findings]))

    def verdict(self, check: Check) -> str:
        if (findings := self.findings.get(check)) is None:
            return "skipped"
        if any(finding.fatal for finding in findings):
            return "error"
        return "warning" if findings else "incomplete" if check in self.incomplete else "ok"


def some(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
