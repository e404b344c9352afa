"""The record of a fault run: one row for each fault, appended as soon as it is known."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from tests.e2e.stack import ROOT

TABLE = Path(os.environ.get("FAULT_TABLE", ROOT / "build/faults.md"))


@dataclass
class Row:
    seed: int
    operation: str
    fault: str
    target: str
    moment: str
    flag: str
    first_result: str = "rode it out"
    steps_needed: list[str] = field(default_factory=list)
    seconds: int = 0
    """From the fault to the end of the operation, or to the next fault."""
    outcome: str = ""

    def append(self):
        TABLE.parent.mkdir(parents=True, exist_ok=True)
        cells = asdict(self) | {"steps_needed": ", ".join(f"`{step}`" for step in self.steps_needed)}
        lines = [] if TABLE.exists() else [_HEADINGS, ["---"] * len(_HEADINGS)]
        with TABLE.open("a") as table, TABLE.with_suffix(".jsonl").open("a") as rows:
            table.writelines(f"| {' | '.join(map(str, line))} |\n" for line in [*lines, cells.values()])
            print(json.dumps(asdict(self)), file=rows)


_HEADINGS = [column.name.replace("_", " ").capitalize() for column in fields(Row)]
