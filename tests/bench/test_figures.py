"""What the benchmark makes of its measurements."""

from xml.etree import ElementTree

import pytest
from bench import timeline
from bench.results import Results
from bench.timeline import Span


def test_a_target_is_held_against_medians_also_of_an_earlier_run(tmp_path):
    for figure, seconds in [("create", 40), ("create", 500), ("create, runbook", 90), ("--help", 0.6)]:
        Results(tmp_path).add(figure, seconds)
    results = Results(tmp_path)
    results.add("create", 45)

    lines = results.report().splitlines()

    assert "| create | 45.00 | 40.00 | 500.00 | 3 |" in lines
    assert "| create, runbook / create | at least 2 | 2.00 | met |" in lines
    assert "| --help | at most 0.5 | 0.60 | missed |" in lines
    assert "| add worker / create | at most 0.333 | | not measured |" in lines


def test_work_that_fails_leaves_no_figure(tmp_path):
    results = Results(tmp_path)
    with pytest.raises(RuntimeError), results.timing("create"):
        raise RuntimeError
    assert results.figures() == {}


def step(name, start, end, *, kind="command:remote:Command", op="create", custom=True):
    metadata = {"op": op, "urn": f"urn:pulumi:s::p::{kind}::{name}", "type": kind, "new": {"custom": custom}}
    return [
        (start, {"resourcePreEvent": {"metadata": metadata}}),
        (end, {"resOutputsEvent": {"metadata": metadata}}),
    ]


def test_the_timeline_shows_each_change_in_its_lane():
    events = [
        (0, {"preludeEvent": {}}),
        *step("k8s", 0, 30, custom=False),
        *step("k8s/cp1/install", 1, 9),
        *step("k8s/w1/install", 2, 3, op="same"),
        *step("k8s/founded", 9, 12),
        *step("k8s/flannel", 12, 13, kind="kubernetes:apps/v1:DaemonSet"),
    ]

    spans = timeline.spans(sorted(events, key=lambda event: event[0]))

    assert spans == [
        Span("cp1", "install", 1, 9),
        Span("cluster", "founded", 9, 12),
        Span("add-ons", "flannel", 12, 13),
    ]
    texts = [element.text for element in ElementTree.fromstring(timeline.picture(spans, 30))]
    assert {"cp1", "founded", "20 s"} <= {*texts}
