"""A Pulumi project: its name, and where it keeps its stack files."""

from pathlib import Path
from typing import Any, NamedTuple, Self

from kubewright.problems import Refused
lazy from kubewright.spec import stack_yaml


def project_file(folder: Path) -> Path | None:
    return next((file for name in ("Pulumi.yaml", "Pulumi.yml") if (file := folder / name).is_file()), None)


def project_around(folder: Path) -> Path:
    """The nearest folder from here up that has a project, or else this one."""
    folder = folder.absolute()
    return next(filter(project_file, [folder, *folder.parents]), folder)


class Project(NamedTuple):
    name: str | None
    stacks: Path  # The folder of the stack files and the named machines.
    suffix: str

    @classmethod
    def at(cls, folder: Path) -> Self:
        """There need be none. Raises Refused."""
        if not (file := project_file(folder)):
            return cls(None, folder, ".yaml")
        settings = _settings(file)
        return cls(settings.get("name"), folder / str(settings.get("stackConfigDir") or ""), file.suffix)

    def stack_file(self, stack: str) -> Path:
        return self.stacks / f"Pulumi.{stack.rpartition('/')[2]}{self.suffix}"


def _settings(file: Path) -> dict[str, Any]:
    try:
        document, _ = stack_yaml.read(stack_yaml.content(file))
    except Refused as refusal:
        raise Refused(problem.within(file.name) for problem in refusal.problems) from None
    return document if isinstance(document, dict) else {}
