"""The stacks that are measured: the dev stack's config, at any size."""

import os
import shutil
import tempfile
from ipaddress import IPv4Network
from pathlib import Path

from tests.e2e.stack import ROOT, Stack, succeeded

UP = ("up", "--yes", "--skip-preview")


def new_stack(parent: Path, kind: str, program: str | None = None) -> Stack:
    """In a folder of its own, which keeps its logs. `program` takes the place of the project's."""
    folder = Path(tempfile.mkdtemp(prefix=f"{kind}-", dir=parent))
    name = f"{kind}-{os.urandom(3).hex()}"
    if program is None:
        return Stack(name, folder)
    shutil.copy(ROOT / "Pulumi.yaml", folder)
    (folder / "__main__.py").write_text(program)
    (folder / ".venv").symlink_to(ROOT / ".venv")
    return Stack(name, folder, project=folder)


def grow(stack: Stack, nodes: int) -> None:
    """To this many nodes in all, with workers from the subnet's 21st address on."""
    subnet = IPv4Network(stack.config["network"]["subnet"])
    workers = range(1, nodes - len(stack.masters["nodes"]) + 1)
    stack.pools["general"]["nodes"] = {f"w{number}": str(subnet[20 + number]) for number in workers}


def enlarge(stack: Stack, nodes: int) -> None:
    """For clusters that never boot, and so need not fit the lab's network."""
    stack.config["network"] |= {"subnet": "10.213.0.0/21", "podSubnet": "10.128.0.0/13"}
    grow(stack, nodes)


def change_nothing(stack: Stack) -> None:
    succeeded(stack.pulumi(*UP, "--expect-no-changes"))
