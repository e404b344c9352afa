"""A large cluster is a long row of resources."""

import inspect
import sys

from tests.program.engine import run
from tests.support.configs import config


def test_a_long_lane_takes_no_deeper_recursion_than_a_short_one():
    workers = {f"w{number:02}": f"198.51.100.{100 + number}" for number in range(30)}
    settings = config({"workerPools.general.nodes": workers})
    founded, usual = run(settings), sys.getrecursionlimit()
    # The lane has 180 resources. At Python's usual limit, 170 workers would show the same.
    sys.setrecursionlimit(len(inspect.stack(0)) + 150)
    try:
        running = run(settings, after=founded)
    finally:
        sys.setrecursionlimit(usual)
    assert "k8s/w00/done" in running.waits_for("k8s/w29/machine")
