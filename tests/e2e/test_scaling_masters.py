"""A cluster without workers, from one master to five and back."""

import pytest
from tests.e2e import workloads
from tests.e2e.stack import address, eventually

pytestmark = [pytest.mark.e2e, pytest.mark.slow]


def masters(*numbers):
    return {f"cp{number}": address(10 + number) for number in numbers}


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("scale")
    stack.config.update(docker=False, workerPools={})
    stack.masters["nodes"] = masters(1)
    stack.up()
    stack.kubectl("create", "configmap", "keepsake")
    return stack


def assert_whole(stack):
    names = sorted(stack.masters["nodes"])
    assert stack.healthy_members(names[0]) == stack.ready_nodes() == sorted(stack.nodes()) == names
    assert sorted(stack.machines()) == names
    assert len(stack.holders(names)) == 1
    assert stack.get("configmap", "keepsake")


def test_a_lone_master_takes_pods(stack):
    workloads.deploy(stack, "web", 1)
    workloads.start(stack, "client", "cp1")
    eventually(lambda: workloads.reaches(stack, "client", "web"), 20)
    stack.kubectl("delete", "pod", "client")


def test_the_only_master_cannot_be_rebuilt(stack):
    stack.masters["generation"] = 2
    refusal = stack.refused()
    del stack.masters["generation"]
    assert "rebuilding the only master" in refusal


def test_taking_back_a_setting_that_broke_the_only_etcd(stack):
    stack.set_flag("etcd", "no-such-flag", "1")
    failure = stack.up_fails()
    assert "the API is away while cp1 restarts" in failure and "no-such-flag" in failure
    stack.unset_flag("etcd", "no-such-flag")
    stack.up()
    assert_whole(stack)


def test_taking_back_a_master_that_was_half_added(stack):
    # The newcomer gets as far as a vote in etcd.
    stack.masters["nodes"] = masters(1, 2)
    stack.set_flag("scheduler", "no-such-flag", "1")
    assert "cp2: healthy: kube-scheduler is not healthy" in stack.up_fails()
    assert stack.healthy_members("cp1") == ["cp1", "cp2"]
    stack.masters["nodes"] = masters(1)
    stack.unset_flag("scheduler", "no-such-flag")
    stack.up()
    assert_whole(stack)


@pytest.mark.parametrize(
    "numbers",
    [
        pytest.param((1, 2, 3), id="3"),
        pytest.param((1, 2, 3, 4, 5), id="5"),
        pytest.param((2, 4, 5), id="3-again"),
        pytest.param((2,), id="1"),
    ],
)
def test_scale_to(stack, numbers):
    staying = sorted(stack.masters["nodes"].keys() & masters(*numbers).keys())
    running = stack.processes(staying)
    stack.masters["nodes"] = masters(*numbers)
    stack.up()
    assert_whole(stack)
    assert stack.processes(staying) == running
