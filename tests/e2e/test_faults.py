"""The seeded fault run. Any case can run alone, and FAULT_SEED moves every moment, target and flag."""

import os

import pytest
from tests.e2e.fault_operations import OLD
from tests.e2e.faults import FaultRun
from tests.e2e.stack import Stack, address, run, succeeded

from kubewright_lab import disks, lifecycle

pytestmark = pytest.mark.e2e

SEED = int(os.environ.get("FAULT_SEED", "1000"))
IN_CI = [
    ("create", "kill@machine", "corrupt"),
    ("rebuild_master", "kill@machine", "power_cut"),
]
SLOW = [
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
