"""A small make: runs the steps whose outputs are missing or whose recipe has changed."""

import enum
import fcntl
import hashlib
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

Report = Callable[[str], None]


class Lane(enum.Enum):
    """Lanes run side by side, and each starts its steps in the order given."""

    DOWNLOAD = enum.auto()
    COMPILE = enum.auto()
    PACK = enum.auto()


# Two Go builds at once would each compile the packages that they share.
_WORKERS = {Lane.DOWNLOAD: 3, Lane.COMPILE: 1, Lane.PACK: 1}


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    lane: Lane
    action: Callable[[], object]
    outputs: Sequence[Path]
    recipe: Sequence[str | Path]
    """Whatever decides the outputs. A path stands for the content of that file or folder."""
    inputs: Sequence[Step] = ()
    """Run first, and count as part of the recipe."""
    tools: Sequence[Step] = ()
    """Run first, but leave no mark on the outputs."""
    prefetch: Callable[[], object] | None = None
    """Downloads what the action will need, while the step waits for its lane."""

    @property
    def needs(self) -> list[Step]:
        return [*self.inputs, *self.tools]

    @cached_property
    def fingerprint(self) -> str:
        parts = [_content_digest(part) if isinstance(part, Path) else part for part in self.recipe]
        parts += [step.fingerprint for step in self.inputs]
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def make(goals: Iterable[Step], stamps: Path, report: Report) -> None:
    """Brings the goals up to date. A step is stamped only once it has finished, so a rerun is safe."""
    steps = in_order(goals)
    if all(_is_current(step, stamps) for step in steps):
        return
    with _lock(stamps, report):
        _run([step for step in steps if not _is_current(step, stamps)], stamps, report)


def in_order(goals: Iterable[Step]) -> list[Step]:
    """The goals in the order given, each after all that it needs. Steps of one name count as one."""
    ordered: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.name not in ordered:
            for need in step.needs:
                visit(need)
            ordered[step.name] = step

    for goal in goals:
        visit(goal)
    return list(ordered.values())


def _run(steps: Sequence[Step], stamps: Path, report: Report) -> None:
    lanes = {lane: ThreadPoolExecutor(workers) for lane, workers in _WORKERS.items()}
    futures: dict[str, Future[object]] = {}
    finished = itertools.count(1)
    reporting = threading.Lock()

    def build(step: Step) -> None:
        if step.lane is Lane.COMPILE:
            with reporting:
                report(f"Compiling {step.name}")
        started = time.monotonic()
        _stamp(step, stamps).unlink(missing_ok=True)
        step.action()
        _stamp(step, stamps).write_text(step.fingerprint)
        with reporting:
            report(f"[{next(finished)}/{len(steps)}] {step.name}: {time.monotonic() - started:.0f} s")

    try:
        # A task waits only for tasks queued before it, so the lanes cannot deadlock.
        for step in steps:
            earlier = [futures[need.name] for need in step.needs if need.name in futures]
            if step.prefetch:
                earlier = [lanes[Lane.DOWNLOAD].submit(_after, earlier, step.prefetch)]
            futures[step.name] = lanes[step.lane].submit(_after, earlier, build, step)
        for future in as_completed(futures.values()):
            future.result()
    finally:
        for lane in lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)
        for lane in lanes.values():
            lane.shutdown()


def _after(earlier: Iterable[Future[object]], task: Callable[..., object], *arguments: object) -> object:
    for future in earlier:
        future.result()
    return task(*arguments)


def _stamp(step: Step, stamps: Path) -> Path:
    return stamps / step.name.replace("/", "-").replace(" ", "-")


def _is_current(step: Step, stamps: Path) -> bool:
    stamp = _stamp(step, stamps)
    return (
        stamp.exists()
        and stamp.read_text() == step.fingerprint
        and all(output.exists() for output in step.outputs)
    )


def _content_digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            digest.update(f"{file.relative_to(path)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


@contextmanager
def _lock(stamps: Path, report: Report) -> Iterator[None]:
    stamps.mkdir(parents=True, exist_ok=True)
    with (stamps / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            report("Waiting for another build of the lab to finish")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
