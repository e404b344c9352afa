"""The seeded fault run. Any case can run alone, and FAULT_SEED moves every moment, target and flag."""

import json
import os
import re

import pytest
from tests.e2e.attempt import Attempt
from tests.e2e.fault_kinds import ON_THE_MIRROR
from tests.e2e.fault_operations import OLD
from tests.e2e.faults import UP, FaultRun, assert_whole
from tests.e2e.stack import Stack, address, run, succeeded

from kubewright_lab import disks, lifecycle
from kubewright_lab.vcenter import VCenter

pytestmark = pytest.mark.e2e

SEED = int(os.environ.get("FAULT_SEED", "1000"))
IN_CI = [
    ("create", "kill@machine", "corrupt"),
]
SLOW = [
    ("rebuild_master", "kill@machine", "power_cut"),
    ("upgrade", "mirror_down", "full_disk", "kill", "partition"),
    ("rename_worker", "kill@machine", "taken_back"),
    ("rebuild_master", "kill@machine", "taken_back"),
    ("rebuild_worker", "kill@-machine"),
    ("rename_worker", "full_disk"),
    ("rebuild_worker", "corrupt"),
    ("rename_master", "partition"),
    ("rename_master", "kill"),
    ("rebuild_master", "mirror_down", "full_disk"),
    ("rotate_ca", "kill", "power_cut", "full_disk"),
    ("rotate_service_account", "partition", "kill"),
    ("create", "mirror_down", "power_cut", "full_disk"),
    ("rename_worker", "power_cut"),
    ("rebuild_worker", "partition"),
    ("upgrade", "corrupt", "power_cut", "kill"),
    ("create", "partition", "kill"),
]


class Site:
    """Hands a cluster on from case to case, for as long as it is sound and fits the operation."""

    def __init__(self, folders):
        self._folders, self.stack = folders, None

    def take(self, operation):
        stack, self.stack = self.stack, None
        upgraded = stack and stack.config["kubernetesVersion"] != OLD
        if stack and operation != "create" and not (operation == "upgrade" and upgraded):
            return stack
        stack = self._new_stack()
        if operation != "create":
            stack.up()
        return stack

    def _new_stack(self):
        lifecycle.down()
        succeeded(run(["kubewright", "lab", "start"], seconds=3000))
        disks.keep_in_memory()
        stack = Stack("faults", self._folders.mktemp("faults"))
        stack.config |= {"docker": False, "kubernetesVersion": OLD}
        stack.pools["general"]["nodes"] = {"w1": address(21)}
        # A node whose disk was full would otherwise refuse pods for five more minutes.
        stack.set_flag("kubelet", "eviction-pressure-transition-period", "5s")
        stack.create()
        return stack


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    yield Site(tmp_path_factory)
    if not os.environ.get("FAULT_KEEP_LAB"):
        lifecycle.down()


def cases():
    for number, (operation, *faults) in enumerate(IN_CI + SLOW, start=1):
        name = "-".join([f"case{number:02}", operation, *(fault.partition("@")[0] for fault in faults)])
        marks = [pytest.mark.slow] if number > len(IN_CI) else []
        yield pytest.param(SEED + number, operation, faults, id=name, marks=marks)


@pytest.mark.parametrize(("seed", "operation", "faults"), list(cases()))
def test_up_converges_after(site, seed, operation, faults):
    stack = site.take(operation)
    FaultRun(stack, seed, operation, faults).run()
    site.stack = stack


@pytest.mark.slow
def test_a_vm_that_never_lets_anyone_in_is_named_and_can_be_rebuilt(site):
    stack = site.take("rebuild_worker")
    nodes = stack.pools["general"]["nodes"]
    nodes["mute"] = address(99)
    with ON_THE_MIRROR["mirror_down"](stack, "files"):
        stack.up_fails()
    stack.on("mute", "rm /etc/ssh/ssh_host_* && systemctl stop ssh")
    with Attempt(stack, UP) as attempt:
        assert attempt.wait(60, until=lambda: "raise its generation to rebuild it" in attempt.output)
    assert f"mute ({address(99)}) does not answer over SSH" in attempt.output
    stack.cancel()
    nodes["mute"] = {"address": address(99), "generation": 2}
    stack.up()
    assert_whole(stack)


def import_state(stack, state, keep):
    resources = [resource for resource in state["deployment"]["resources"] if keep(resource)]
    kept = {resource["urn"] for resource in resources}
    for resource in resources:
        resource["dependencies"] = [urn for urn in resource.get("dependencies", []) if urn in kept]
        resource.pop("propertyDependencies", None)
    file = stack.folder / "state.json"
    file.write_text(json.dumps(state | {"deployment": state["deployment"] | {"resources": resources}}))
    stack.stack_command("import", "--file", str(file))


@pytest.mark.slow
def test_a_folder_and_a_rule_that_the_state_lacks_are_made_again(site):
    stack = site.take("create")
    with VCenter() as vcenter:
        folders = vcenter.service.content.searchIndex.FindByInventoryPath("lab/vm")
        folders.CreateFolder(stack.vm("").removesuffix("-"))
    stack.up()
    state = json.loads(stack.stack_command("export"))
    import_state(stack, state, lambda resource: "/masters-apart." not in resource["urn"])
    assert re.search(r"masters-apart\S+ created", stack.up())
    assert_whole(stack)
    site.stack = stack


@pytest.mark.slow
def test_a_state_from_before_the_vms_deletes_none(site):
    def early(resource):
        names = r"/(begin|prepare|record|turn|folder|[\w-]+\.\d+)$|providers:(pulumi|vsphere)"
        return not resource["custom"] or re.search(names, resource["urn"])

    stack = site.take("create")
    stack.up()
    before, state = stack.machines(), json.loads(stack.stack_command("export"))
    import_state(stack, state, early)
    output = stack.up_fails()
    for vm in before.values():
        assert f"{vm.name} ({vm.moid}) is not in the stack's state, and is left alone: Kubernetes" in output
    assert stack.machines() == before
