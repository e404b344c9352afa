"""What holds under every schedule, read off the edges of the task graph."""

from itertools import combinations

from hypothesis import assume, given, settings
from tests.plan.strategies import random_pair, randoms
from tests.support.configs import built, planned

from kubewright.plan.order import Phase, Task, order
from kubewright.problems import Refused

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)


def graph(random):
    """An accepted plan, with all that each of its tasks waits for."""
    old, new = random_pair(random)
    try:
        plan = planned(new, built(old))
    except Refused:
        assume(False)
    before = {}
    for task, earlier in order(plan).items():
        before[task] = set(earlier).union(*(before[other] for other in earlier))
    return plan, before


def outages(plan, pool):
    """The first and last task of each span in which a node that served may be down."""
    for name, node in plan.changes.items():
        if node.wanted.pool == pool and node.visited and not node.new:
            if node.kubelet_waits:
                yield Task(Phase.TURN, name), Task(Phase.BACK, name)
            yield Task(Phase.KUBELET if node.kubelet_waits else Phase.TURN, name), Task(Phase.DONE, name)


def can_overlap(spans, before):
    return not any(end in before[start] for start, _ in spans for _, end in spans)


@quick
@given(randoms)
def test_masters_stop_join_and_leave_one_at_a_time(random):
    plan, before = graph(random)
    joins = [(Task(Phase.ETCD, m.name), Task(Phase.DONE, m.name)) for m in plan.masters if m.new]
    spans = [*outages(plan, None), *joins, (Task(Phase.RETIRE_MASTERS),) * 2]
    assert not [pair for pair in combinations(spans, 2) if can_overlap(pair, before)]


@quick
@given(randoms)
def test_each_pool_keeps_to_its_max_unavailable(random):
    plan, before = graph(random)
    for name, pool in plan.spec.worker_pools.items():
        spans = list(outages(plan, name))
        assert not [
            some for some in combinations(spans, pool.max_unavailable + 1) if can_overlap(some, before)
        ]
        assert not [span for span in spans if can_overlap([span, (Task(Phase.RETIRE_WORKERS),) * 2], before)]


@quick
@given(randoms)
def test_new_workers_join_before_another_stops_or_leaves_and_hold_up_no_idle_pool(random):
    plan, before = graph(random)
    joins = {Task(Phase.DONE, worker.name) for worker in plan.workers if worker.new}
    others = [worker for worker in plan.workers if not worker.new]
    assert joins <= before[Task(Phase.RETIRE_WORKERS)]
    waits = any(worker.touched for worker in others)
    for worker in others:
        assert joins & before[Task(Phase.RECORD, worker.name)] == (joins if waits else set())


@quick
@given(randoms)
def test_no_kubelet_gets_ahead_of_an_api_server_that_it_can_reach(random):
    plan, before = graph(random)
    for master in plan.masters:
        assert Task(Phase.CONTROL_PLANE, master.name) in before[Task(Phase.KUBELET, master.name)]
    if plan.deployed.ready.kubernetes != plan.cluster.kubernetes:
        servers = {Task(Phase.RETIRE_MASTERS), *(Task(Phase.CONTROL_PLANE, m.name) for m in plan.masters)}
        # kube-proxy is upgraded at SERVING, under the same rule.
        for task in [Task(Phase.SERVING), *(Task(Phase.KUBELET, worker.name) for worker in plan.workers)]:
            assert servers <= before[task]


@quick
@given(randoms)
def test_all_work_lies_between_the_two_records_of_the_cluster(random):
    _, before = graph(random)
    assert before[Task(Phase.READY)] == set(before) - {Task(Phase.READY)}
    assert [task for task in before if Task(Phase.BEGIN) not in before[task]] == [Task(Phase.BEGIN)]
