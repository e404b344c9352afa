"""Measures the chosen rows, and prints their medians beside the targets."""

import argparse
import os
from datetime import datetime
from pathlib import Path

from tests.e2e.stack import ROOT, run, succeeded

from bench import clusters, offline, scale
from bench.results import Results
from kubewright_lab import lifecycle

ROWS = ("offline", *clusters.ROWS, *scale.SIZES)
SIDES = {"kubewright": clusters.kubewright_round, "runbook": clusters.runbook_round}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench", description=f"{__doc__} Replaces any running lab."
    )
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS, help="all by default")
    parser.add_argument("--rounds", type=int, default=3, help="3 by default")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=[*SIDES], help="both by default")
    fresh = ROOT / f"build/bench/{datetime.now():%Y%m%d-%H%M%S}"
    parser.add_argument("--into", type=Path, default=fresh, help="an earlier run's folder, to add to it")
    options = parser.parse_args()
    results = Results(options.into.resolve())
    os.environ["PULUMI_DEBUG_COMMANDS"] = "true"  # For --event-log.
    try:
        _measure(options.rows, options.rounds, options.sides, results)
    finally:
        print(f"\n{results.report()}\n\nResults, logs and timelines: {results.folder}")


def _measure(rows: list[str], rounds: int, sides: list[str], results: Results) -> None:
    for _ in range(rounds * ("offline" in rows)):
        offline.one_round(results)
    if {*rows} & {*clusters.ROWS}:
        lifecycle.down()
        succeeded(run(["kubewright", "lab", "start"], seconds=3000))
        # In alternation, so that a host that slows down slows both. After a failure the lab stays up.
        for side in sides * rounds:
            SIDES[side](rows, results)
        lifecycle.down()
    for row, nodes in scale.SIZES.items():
        if row in rows:
            scale.measure(results, nodes, rounds)


main()
