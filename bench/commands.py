"""The other commands, on a running cluster."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from tests.e2e.stack import INIT_FLAGS, Stack, run, succeeded

from bench.results import Results
from kubewright_lab import addresses

_LOOKING = ("status", "certs", "etcd status", "kubeconfig", "backup list", "repair w1")
_IN_TURN = ("etcd defrag", "certs renew")


def one_round(stack: Stack, results: Results) -> None:
    def timed(figure: str, *argv: str | Path, cwd: Path = stack.project) -> str:
        with results.timing(f"kubewright {figure}"):
            return str(succeeded(run(["kubewright", *argv], cwd=cwd)))

    with results.timing("pulumi preview"):
        succeeded(stack.pulumi("preview", "--expect-no-changes"))
    ours = ("--stack", stack.name)
    configured = (*ours, "--config-file", stack.save_config())
    with tempfile.TemporaryDirectory(dir=results.folder) as scratch:
        timed("ssh", "ssh", *ours, "w1", "--", "true")
        timed("support-bundle", "support-bundle", Path(scratch, "bundle.tar.gz"), *ours)
        with patch.dict(os.environ, VSPHERE_PASSWORD=addresses.VCENTER_PASSWORD):
            timed("init", "init", "--stack", Path(scratch).name, *INIT_FLAGS, cwd=Path(scratch))
        timed("doctor", "doctor", *configured)
        timed("mirror", "mirror", Path(scratch, "mirror"), "--like-nodes", *configured)
    os.sync()  # Or the next command would wait for the mirror's files.
    for command in (*_LOOKING, *_IN_TURN):
        timed(command, *command.split(), *ours)
    timed("rotate ssh", "rotate", "ssh", "--yes", *configured)
    timed("restore", "restore", timed("backup", "backup", *ours).strip(), "--yes", *ours)
