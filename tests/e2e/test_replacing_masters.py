"""No master is special: each can be replaced, alive or dead."""

import pytest
from tests.e2e import workloads
from tests.e2e.probe import undisturbed
from tests.e2e.stack import address

pytestmark = pytest.mark.e2e


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("masters")
    stack.config["docker"] = False
    stack.up()
    workloads.deploy(stack, "web", 2, available=1)
    return stack


def assert_whole(stack):
    masters = sorted(stack.masters["nodes"])
    workers = sorted(stack.pools["general"]["nodes"])
    assert stack.healthy_members(masters[0]) == masters
    assert stack.ready_nodes() == sorted(stack.nodes()) == sorted(stack.machines()) == masters + workers
    assert len(stack.holders(masters)) == 1
    assert stack.get("deployment", "web")["status"]["availableReplicas"] == 2


def test_docker_can_be_left_out(stack):
    assert stack.try_on("w1", "command -v dockerd").returncode == 1


@pytest.mark.slow
def test_replace_all_three_by_generation(stack):
    before = stack.machines()
    backup = stack.kubewright("backup").strip()
    stack.masters["generation"] = 2
    with undisturbed(stack, "web", "w1"):
        assert "rebuild cp1, cp2, cp3 in turn" in stack.up()
    assert_whole(stack)
    assert [name for name, vm in stack.machines().items() if vm.moid == before[name].moid] == ["w1", "w2"]
    assert backup in [item["name"] for item in stack.backups()]


def test_while_a_master_is_dead_no_other_may_stop(stack):
    stack.power("power_off", "cp1")
    running = stack.processes(["cp2", "cp3"])
    stack.masters["nodes"]["cp2"] = {"address": address(12), "generation": 2}
    assert "stopping cp2 would cost etcd its quorum, because cp1 is already down" in stack.up_fails()
    stack.masters["nodes"].update(cp2=address(12), cp4=address(14))
    assert "etcd takes no new member while cp1 is down" in stack.up_fails()
    del stack.masters["nodes"]["cp4"]
    assert "Plan:" not in stack.preview()
    assert stack.processes(["cp2", "cp3"]) == running
    assert stack.try_on("cp2", "touch /run/reboot-required; kubewright-reboot wanted").returncode == 1


@pytest.mark.slow
def test_while_a_master_is_dead_workers_come_and_go(stack):
    stack.power("power_off", "cp1")
    stack.pools["general"]["nodes"] = {"w1": address(21), "w3": address(23)}
    stack.up()
    assert [name for name in stack.ready_nodes() if name.startswith("w")] == ["w1", "w3"]
    assert "w2" not in {*stack.nodes(), *stack.machines()}


def test_replace_the_dead_first_master_by_a_new_name(stack):
    stack.power("power_off", "cp1")
    del stack.masters["nodes"]["cp1"]
    stack.masters["nodes"]["cp4"] = address(14)
    stack.up()
    assert_whole(stack)


@pytest.mark.slow
def test_replace_a_master_whose_vm_was_deleted_by_hand(stack):
    stack.power("delete", "cp3")
    stack.refresh()
    assert "rebuild cp3" in stack.up()
    assert_whole(stack)


@pytest.mark.slow
def test_replace_all_three_by_new_names(stack):
    stack.masters["nodes"] = {f"m{number}": address(40 + number) for number in (1, 2, 3)}
    with undisturbed(stack, "web", "w1"):
        stack.up()
    assert_whole(stack)
