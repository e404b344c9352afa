"""The figures of a run. Each is saved as it comes, so an interrupted run loses none."""

import json
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

GIB = 2**30


class Target(NamedTuple):
    """The median of `figure`, divided by that of `per` if there is one, lies within the bounds."""

    figure: str
    per: str | None = None
    least: float = 0
    most: float = float("inf")


TARGETS = [
    Target("create, runbook", "create", least=2),
    Target("create preloaded, runbook", "create preloaded", least=2),
    Target("upgrade, runbook", "upgrade", least=1.5),
    Target("no-op", "empty program", most=4),
    Target("no-op, SSH logins", most=0),
    Target("add worker", "create", most=1 / 3),
    Target("add worker to 15", "add worker", most=1.25),
    *(
        target
        for work in ("preview", "no-op")
        for target in (
            Target(f"{work} 500", f"{work} 50", most=12),
            Target(f"{work} 500, GiB", f"{work} 50, GiB", most=12),
            Target(f"{work} 500, GiB", most=2),
        )
    ),
    Target("--help", most=0.5),
    Target("check", most=0.5),
    Target("check 1000", most=2),
]


class Results:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._file = folder, folder / "results.jsonl"
        self._file.touch()

    def add(self, figure: str, value: float) -> None:
        with self._file.open("a") as file:
            print(json.dumps({"figure": figure, "value": round(value, 3)}), file=file)
        print(f"{figure}: {value:.2f}", flush=True)

    @contextmanager
    def timing(self, figure: str) -> Iterator[None]:
        """Work that fails leaves no figure. The host's processor time tells work from waiting."""
        began, busy = time.monotonic(), _busy_seconds()
        yield
        self.add(figure, time.monotonic() - began)
        self.add(f"{figure}, CPU", _busy_seconds() - busy)

    def figures(self) -> dict[str, list[float]]:
        found = defaultdict(list)
        for result in map(json.loads, self._file.read_text().splitlines()):
            found[result["figure"]].append(result["value"])
        return dict(found)

    def report(self) -> str:
        figures = self.figures()
        medians = {figure: statistics.median(values) for figure, values in figures.items()}
        lines = ["| Seconds, unless named | Median | Least | Most | Rounds |", "|---|---|---|---|---|"]
        for figure, values in sorted(figures.items()):
            numbers = " | ".join(f"{value:.2f}" for value in (medians[figure], min(values), max(values)))
            lines.append(f"| {figure} | {numbers} | {len(values)} |")
        lines += ["", "| Target | Bound | Measured | |", "|---|---|---|---|"]
        return "\n".join([*lines, *(_verdict(target, medians) for target in TARGETS)])


def _verdict(target: Target, medians: dict[str, float]) -> str:
    names = [name for name in (target.figure, target.per) if name]
    bound = f"at least {target.least:.3g}" if target.least else f"at most {target.most:.3g}"
    start = f"| {' / '.join(names)} | {bound} |"
    if not {*names} <= {*medians}:
        return f"{start} | not measured |"
    value = medians[target.figure] / (medians[target.per] if target.per else 1)
    return f"{start} {value:.2f} | {'met' if target.least <= value <= target.most else 'missed'} |"


def _busy_seconds() -> float:
    user, nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")
