"""When each resource of an update was at work, from the engine's events, as a table and as a picture."""

import json
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

_CLUSTER, _ADDONS = "cluster", "add-ons"
_LEFT, _WIDTH, _ROW, _TOP = 70, 810, 26, 30
_COLOURS = {
    "machine": "#8c8c8c",
    "install": "#3b78b5",
    "etcd": "#8460b3",
    "control-plane": "#c96a12",
    "kubelet": "#3d8f4a",
    "upkeep": "#8c564b",
    _ADDONS: "#c2508f",
}
_CHECKS = "#c9b037"


class Span(NamedTuple):
    lane: str
    step: str
    start: float
    end: float


@contextmanager
def recording(stem: Path) -> Iterator[Path]:
    """Yields a pipe for `--event-log`. Events are timed as they arrive, since they carry whole seconds."""
    pipe, events, began = stem.with_suffix(".pipe"), list[tuple[float, Any]](), time.monotonic()
    os.mkfifo(pipe)

    def listen() -> None:
        with pipe.open() as lines:
            events.extend((time.monotonic() - began, json.loads(line)) for line in lines)

    listener = threading.Thread(target=listen)
    listener.start()
    # Held open, so that the listener ends even if the engine never writes.
    with pipe.open("w"):
        yield pipe
    seconds = time.monotonic() - began
    listener.join()
    pipe.unlink()
    found = spans(events)
    lines = (f"{span.start:6.1f} {span.end:6.1f}  {span.lane} {span.step}\n" for span in found)
    stem.with_suffix(".txt").write_text("".join(lines))
    stem.with_suffix(".svg").write_text(picture(found, seconds))


def spans(events: Iterable[tuple[float, Any]]) -> list[Span]:
    """Of the resources that changed, by their start. Components only enclose others."""
    started, found = dict[str, float](), list[Span]()
    for moment, event in events:
        step = (event.get("resourcePreEvent") or event.get("resOutputsEvent") or {}).get("metadata")
        if not step or step["op"] == "same" or not (step.get("new") or {}).get("custom"):
            continue
        if "resourcePreEvent" in event:
            started[step["urn"]] = moment
        elif step["urn"] in started:
            found.append(Span(*_place(step["urn"], step["type"]), started.pop(step["urn"]), moment))
    return sorted(found, key=lambda span: span.start)


def _place(urn: str, kind: str) -> tuple[str, str]:
    """From names such as `k8s/cp1/etcd` and `k8s/founded`."""
    *owners, step = urn.rpartition("::")[2].split("/")
    if kind.startswith("kubernetes:"):
        return _ADDONS, step
    return owners[1] if len(owners) > 1 else _CLUSTER, step


def picture(found: list[Span], seconds: float) -> str:
    lanes = [_CLUSTER, *sorted({span.lane for span in found} - {_CLUSTER, _ADDONS}), _ADDONS]
    scale, bottom = _WIDTH / seconds, _TOP + _ROW * len(lanes)
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for second in range(0, math.ceil(seconds), 10):
        x = _LEFT + second * scale
        parts.append(f'<path d="M{x:.1f} {_TOP - 6}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x - 6, _TOP - 10, f"{second} s"))
    parts += [_text(6, _TOP + _ROW * row + 15, lane) for row, lane in enumerate(lanes)]
    for span in found:
        x, y = _LEFT + span.start * scale, _TOP + _ROW * lanes.index(span.lane)
        width = (span.end - span.start) * scale
        parts.append(_box(x, y, width, _COLOURS.get(span.lane) or _COLOURS.get(span.step, _CHECKS)))
        if span.lane == _CLUSTER and width > 7 * len(span.step):
            parts.append(_text(x + 3, y + 15, span.step))
    for place, (name, colour) in enumerate((_COLOURS | {"checks": _CHECKS}).items()):
        x = _LEFT + 102 * place
        parts += [_box(x, bottom + 8, 10, colour), _text(x + 14, bottom + 23, name)]
    size = f'width="{_LEFT + _WIDTH + 20}" height="{bottom + 38}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>", ""])


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{max(width, 0.5):.1f}" height="{_ROW - 5}" fill="{colour}"/>'


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y}">{escape(text)}</text>'
