"""A script with its inputs, packed to travel on one SSH connection's standard input."""

import base64
import gzip
import io
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the scripts inside the package, and a checkout at its top.
SCRIPTS = _PACKAGE / "scripts" if (_PACKAGE / "scripts").is_dir() else _PACKAGE.parent.parent / "scripts"

_UNPACK = (
    'sudo -n sh -c \'job=$(mktemp -d /run/kubewright.XXXXXX) && trap "rm -rf $job" EXIT'
    ' && base64 -d | tar -xzm -C "$job" && bash "$job/run.sh" "$@"\' kubewright'
)


def command(script: str, node: str) -> str:
    """What runs a packed job. It holds no secret: errors and `ps` show it."""
    return f"{_UNPACK} {script} {node}"


Inputs = dict[str, str | bool | list[str]]


@dataclass(frozen=True, repr=False)
class Job:
    script: str  # under scripts/steps
    inputs: Mapping[str, str | bool | list[str]] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # by their paths on the node

    def members(self) -> dict[str, str]:
        """Every input is a file of its own, so that no shell ever parses a user's text."""
        members = _sources(self.script) | {f"files{path}": text for path, text in self.files.items()}
        return members | {f"inputs/{name}": _text(value) for name, value in self.inputs.items()}

    def packed(self) -> str:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, text in self.members().items():
                content = text.encode()
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(content), 0o600
                tar.addfile(member, io.BytesIO(content))
        return base64.b64encode(gzip.compress(archive.getvalue(), 6, mtime=0)).decode()


def _text(value: str | bool | list[str]) -> str:
    if isinstance(value, list):
        return "".join(f"{line}\n" for line in value)
    return str(value).lower() if isinstance(value, bool) else value


@cache
def _sources(script: str) -> dict[str, str]:
    """The step, the runner, and the libraries that the step names."""
    step = f"steps/{script}.sh"
    text = (SCRIPTS / step).read_text()
    libraries = [line.split()[1] for line in text.splitlines() if line.startswith("source lib/")]
    return {name: (SCRIPTS / name).read_text() for name in ["run.sh", step, *libraries]}


@cache
def static(name: str) -> str:
    """A file under scripts/files, which nodes get as it is."""
    return (SCRIPTS / "files" / name).read_text()
