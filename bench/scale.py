"""`preview` and an `up` with nothing to do, for clusters of simulated VMs that never boot.

The engine, its file backend and the plugins are the lab's. They run with a simulator of their own, in
namespaces that hold no other process to count and no network to dial.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.e2e.stack import ROOT, succeeded

from bench.results import GIB, Results
from bench.stacks import UP, change_nothing, enlarge, new_stack
from kubewright_lab import environment, lifecycle, plugins
from kubewright_lab.paths import STATE
from kubewright_lab.processes import SIMULATOR

SIZES = {"50-nodes": 50, "500-nodes": 500}


def measure(results: Results, nodes: int, rounds: int) -> None:
    apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with tempfile.TemporaryDirectory() as state:
        command = [*apart, sys.executable, "-m", "bench.scale", str(results.folder), str(nodes), str(rounds)]
        subprocess.run(command, env=os.environ | {"XDG_STATE_HOME": state}, cwd=ROOT, check=True)


def _measure_apart(results: Results, nodes: int, rounds: int) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    STATE.mkdir(parents=True)
    lifecycle.start_vcenter()
    environment.install()
    plugins.install(environment.PULUMI_HOME)

    program = Path(__file__).with_name("without_steps.py").read_text() + (ROOT / "__main__.py").read_text()
    stack = new_stack(results.folder, "scale", program)
    enlarge(stack, nodes)
    # Their provider would need an API server.
    stack.config["addons"] = dict.fromkeys(["flannel", "kubeRouter", "kubeDns"], False)
    stack.create()
    # Not measured, and so spared the backend's writes. The second `up` notes the order of a running cluster.
    with patch.dict(os.environ, PULUMI_SKIP_CHECKPOINTS="true"):
        succeeded(stack.pulumi(*UP))
        change_nothing(stack)
    for _ in range(rounds):
        with _measuring(results, f"preview {nodes}"):
            succeeded(stack.pulumi("preview", "--expect-no-changes"))
        with _measuring(results, f"no-op {nodes}"):
            change_nothing(stack)
    state = next(environment.BACKEND.rglob(f"stacks/*/{stack.name}.json"))
    results.add(f"state {nodes}, MiB", state.stat().st_size / 2**20)


@contextmanager
def _measuring(results: Results, figure: str) -> Iterator[None]:
    """Time, and the peak of what the engine, the program and the plugins hold in memory together."""
    others, samples, done = {os.getpid(), SIMULATOR.pid()}, [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.1):
            pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
            samples.append(sum(_resident_bytes(pid) for pid in pids if pid not in others))

    threading.Thread(target=sample, daemon=True).start()
    with results.timing(figure):
        yield
    done.set()
    results.add(f"{figure}, GiB", max(samples) / GIB)


def _resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except FileNotFoundError, ProcessLookupError:
        return 0


if __name__ == "__main__":
    _measure_apart(Results(Path(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
