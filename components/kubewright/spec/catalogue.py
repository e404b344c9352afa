"""Reads the named machines, which lie beside the stack files and are shared by all of them."""

from pathlib import Path
from typing import Any

from kubewright.problems import Problem, Refused
from kubewright.spec import stack_yaml
from kubewright.spec.layers import CATALOGUE


def read(folder: Path) -> tuple[Any, list[Problem]]:
    """The items, still to be validated, and what is wrong with the file itself. There need be no file."""
    if not (file := folder / CATALOGUE).exists():
        return None, []
    try:
        document, problems = stack_yaml.read(stack_yaml.content(file))
    except Refused as refusal:
        raise Refused(map(_in_file, refusal.problems)) from None
    if document is not None and not (isinstance(document, dict) and document.keys() <= {"items"}):
        problem = Problem("file", "must hold `items:` alone, with a list of machines below it.")
        raise Refused(map(_in_file, [*problems, problem]))
    return (document or {}).get("items"), [*map(_in_file, problems)]


def _in_file(problem: Problem) -> Problem:
    return problem.within(CATALOGUE)
