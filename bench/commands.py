"""The other commands, on a running cluster."""

import os
import tempfile
from pathlib import Path

from tests.e2e.stack import Stack, run, succeeded

from bench.results import Results

_LOOKING = ("status", "certs", "etcd status", "kubeconfig", "backup", "backup list", "repair w1")
_IN_TURN = ("etcd defrag", "certs renew")


def one_round(stack: Stack, results: Results) -> None:
    def timed(figure: str, *argv: str | Path) -> None:
        with results.timing(f"kubewright {figure}"):
            succeeded(run(["kubewright", *argv], cwd=stack.project))

    with results.timing("pulumi preview"):
        succeeded(stack.pulumi("preview", "--expect-no-changes"))
    ours = ("--stack", stack.name)
    configured = (*ours, "--config-file", stack.save_config())
    with tempfile.TemporaryDirectory(dir=results.folder) as scratch:
        timed("ssh", "ssh", *ours, "w1", "--", "true")
        timed("support-bundle", "support-bundle", Path(scratch, "bundle.tar.gz"), *ours)
        timed("doctor", "doctor", *configured)
        timed("mirror", "mirror", Path(scratch, "mirror"), "--like-nodes", *configured)
    os.sync()  # Or the next command would wait for the mirror's files.
    for command in (*_LOOKING, *_IN_TURN):
        timed(command, *command.split(), *ours)
