"""A node in a temporary folder.

The scripts run as copies in which every system path leads into that folder, with nothing on PATH but
fakes and a few tools that touch only the files that they are given.
"""

import re
import shutil
import subprocess

import pytest

from kubewright.job import SCRIPTS

_TOOLS = (
    "awk base64 basenc bash cat chmod cmp cp cut date du env find grep gzip head install ln mkdir mktemp "
    "mv od openssl readlink rm sed sha256sum shred sort stat tail tar timeout touch tr wc xargs"
)
_SYSTEM_PATH = re.compile(
    r"(?<![\w/!])/(?=(?:s?bin|boot|etc|home|lib|opt|proc|root|run|srv|sys|tmp|usr|var)\b)"
)


class Node:
    def __init__(self, folder):
        self.root, self.job, self._bin, self._calls = (
            folder / name for name in ("root", "job", "bin", "calls")
        )
        for source in SCRIPTS.rglob("*.sh"):
            _write(
                self.job / source.relative_to(SCRIPTS), _SYSTEM_PATH.sub(f"{self.root}/", source.read_text())
            )
        self._bin.mkdir()
        self._calls.touch()
        for tool in _TOOLS.split():
            (self._bin / tool).symlink_to(shutil.which(tool))
        for command in ("chown", "journalctl", "sleep", "systemctl"):
            self.fake(command)
        self.fake("sync", "(($# == 0)) || [[ $1 == --data ]]")  # uutils' would flush every file system.

    def fake(self, command, body=""):
        path = self._bin / command
        path.unlink(missing_ok=True)
        path.write_text(f'#!{self._bin}/bash\necho "{command} $*" >>{self._calls}\n{body}\n')
        path.chmod(0o755)

    def calls(self, prefix):
        return [line for line in self._calls.read_text().splitlines() if line.startswith(prefix)]

    def file(self, path, text):
        """Below the node's root, which a snippet knows as $ROOT."""
        return _write(self.root / path, text)

    def input(self, name, text):
        _write(self.job / "inputs" / name, text)

    def inputs(self, **texts):
        for name, text in texts.items():
            self.input(name.replace("_", "-"), str(text))

    def take(self, job):
        """A job's inputs and files."""
        for name, text in job.members().items():
            if name.startswith("files/"):
                name = "files" + _SYSTEM_PATH.sub(f"{self.root}/", name.removeprefix("files"), count=1)
            if name.startswith(("files/", "inputs/")):
                _write(self.job / name, text)

    def read(self, path):
        return (self.root / path).read_text()

    def run(self, snippet, *libraries, ok=True):
        """Returns what the snippet printed, on both streams."""
        sources = "".join(f"source lib/{name}.sh\n" for name in libraries)
        done = subprocess.run(
            [self._bin / "bash", "--norc", "-c", sources + snippet],
            cwd=self.job,
            env={"PATH": str(self._bin), "NODE": "cp1", "STEP": "test", "ROOT": str(self.root)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=60,
        )
        assert (done.returncode == 0) == ok, done.stdout
        return done.stdout


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)
