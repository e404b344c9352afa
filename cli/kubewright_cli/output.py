"""Tables, and the JSON beside them. Plain text, so that it reads the same in a pipe."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import typer

UNKNOWN = "-"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[heading.upper() for heading in headings], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return UNKNOWN if value in (None, "") else str(value)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, default=datetime.isoformat))


def distance(moment: datetime | None) -> str | None:
    """Such as `12m ago` or `in 364d`."""
    if moment is None:
        return None
    seconds = (moment - datetime.now(UTC)).total_seconds()
    units = [(86400, "d"), (3600, "h"), (60, "m")]
    length, unit = next((entry for entry in units if abs(seconds) >= 2 * entry[0]), (1, "s"))
    amount = f"{int(abs(seconds) / length)}{unit}"
    return f"in {amount}" if seconds > 0 else f"{amount} ago"


def mebibytes(size: int | None) -> str | None:
    return None if size is None else f"{size / 2**20:.1f} MiB"
