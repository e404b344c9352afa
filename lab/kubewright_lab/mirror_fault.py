"""Makes the mirror misbehave. It is told through a file, since it runs in the gateway's process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kubewright_lab.paths import STATE

Kind = Literal["down", "corrupt"]
Part = Literal["files", "images", "packages"]

_PREFIXES: dict[str, Part] = {"v2": "images", "debian": "packages"}


@dataclass(frozen=True)
class MirrorFault:
    folder: Path = STATE

    def begin(self, kind: Kind, part: Part) -> None:
        (self.folder / "mirror-victims").write_text("")
        (self.folder / "mirror-fault").write_text(f"{kind} {part}")

    def end(self) -> None:
        (self.folder / "mirror-fault").unlink(missing_ok=True)

    def victims(self) -> list[str]:
        """The paths whose download the latest fault has spoilt."""
        return (self.folder / "mirror-victims").read_text().splitlines()

    def strikes(self, kind: Kind, path: str) -> bool:
        """Whether to spoil this download, which then counts as a victim."""
        part = _PREFIXES.get(path.lstrip("/").partition("/")[0], "files")
        try:
            if (self.folder / "mirror-fault").read_text() != f"{kind} {part}":
                return False
        except FileNotFoundError:
            return False
        with (self.folder / "mirror-victims").open("a") as victims:
            victims.write(f"{path}\n")
        return True
