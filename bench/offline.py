"""The rows that need no lab: what starts quickly, and what is refused quickly."""

import sys
from pathlib import Path

from tests.e2e.stack import ROOT, run, succeeded

from bench.results import Results
from bench.stacks import enlarge, new_stack
from kubewright.spec.rules import MAX_NODES


def one_round(results: Results) -> None:
    def with_nodes(nodes: int) -> Path:
        stack = new_stack(results.folder, "check")
        enlarge(stack, nodes)
        return Path(stack.save_config())

    small = ROOT / "Pulumi.dev.yaml"
    commands: dict[str, list[str | Path]] = {
        "--help": ["kubewright", "--help"],
        "check": ["kubewright", "check", small],
        "check 1000": ["kubewright", "check", with_nodes(1000)],
        "kubewright preload": ["kubewright", "preload", "master", "--config-file", small],
        "import Cluster": [sys.executable, "-c", "from kubewright import Cluster"],
    }
    for figure, command in commands.items():
        with results.timing(figure):
            succeeded(run(command))
    too_large = with_nodes(MAX_NODES + 1)
    with results.timing("check, one node too many"):
        assert f"Keep it to {MAX_NODES}" in run(["kubewright", "check", too_large]).stderr
