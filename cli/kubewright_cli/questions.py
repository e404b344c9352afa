"""Asks for what no flag gave. With nobody to ask, a default is taken, and a missing one names its flag."""

from collections.abc import Mapping
from typing import Any

import typer
from pydantic import TypeAdapter, ValidationError

from kubewright_cli import stack as s


class Questions:
    def __init__(self, asking: bool) -> None:
        self._asking = asking

    def value(self, flag: str, given: object, question: str, kind: Any, default: object = None) -> Any:
        """`kind` is one of the spec's, which judges the answer."""
        while True:
            answer = given if given is not None else self._ask(flag, question, default)
            try:
                return TypeAdapter(kind).validate_python(answer)
            except ValidationError as error:
                self._refuse(flag, error.errors()[0]["msg"].removeprefix("Value error, "), given)

    def choice[T](self, flag: str, given: str | None, what: str, options: Mapping[str, T]) -> tuple[str, T]:
        if not options:
            s.fail(f"vCenter shows this user no {what} there. See docs/requirements.md.")
        names = list(options)
        if given is None and len(names) == 1:
            s.report(f"The only {what} is {names[0]}.")
            given = names[0]
        elif given is None and self._asking:
            s.report("\n".join(f"  {number:2}  {name}" for number, name in enumerate(names, 1)))
        elif given is None:
            s.fail(f"Choose a {what} with {flag}: {', '.join(names)}.", s.REFUSED)
        numbered = {str(number): name for number, name in enumerate(names, 1)} if given is None else {}
        while True:
            answer = (given or self._ask(flag, f"Which {what}", None)).strip()
            if (name := answer if answer in options else numbered.get(answer)) is not None:
                return name, options[name]
            self._refuse(flag, f"there is no {what} {answer!r}. Choose from {', '.join(names)}.", given)

    def secret(self, variable: str, question: str, *, twice: bool = False) -> str:
        if not self._asking:
            s.fail(f"Nobody can be asked here. Set {variable}.", s.REFUSED)
        return str(typer.prompt(question, hide_input=True, confirmation_prompt=twice, err=True))

    def _ask(self, flag: str, question: str, default: object) -> str:
        if self._asking:
            return str(typer.prompt(question, default=None if default is None else str(default), err=True))
        if default is None:
            s.fail(f"Nobody can be asked here. Give {flag}.", s.REFUSED)
        return str(default)

    def _refuse(self, flag: str, cause: str, given: object) -> None:
        if given is not None or not self._asking:
            s.fail(f"{flag}: {cause}", s.REFUSED)
        s.report(cause)
