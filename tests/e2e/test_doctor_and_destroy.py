"""The two ends of a cluster's life: the doctor before it, and a destroy after the worst."""

import json

import pytest
from tests.e2e.attempt import Attempt
from tests.e2e.stack import address, succeeded

from kubewright_lab.vcenter import VCenter

pytestmark = [pytest.mark.e2e, pytest.mark.slow]


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("ends").shrink()
    stack.config["docker"] = False
    return stack


def errors(stack):
    done = stack.try_kubewright("doctor", "--json", "--config-file", str(stack.save_config()))
    report = json.loads(done.stdout)
    assert not {"skipped", "incomplete"} & {*report["checks"].values()}, report
    keys = {finding["key"] for finding in report["findings"] if finding["level"] == "error"}
    assert done.returncode == bool(keys)
    return keys


def test_the_doctor_tells_a_clusters_own_addresses_from_taken_ones(stack, new_stack):
    assert errors(stack) == set()
    succeeded(stack.pulumi("up", "--yes", "--skip-preview"))
    logins = stack.logins(["cp1"])
    assert errors(stack) == set()
    assert errors(new_stack("twin").shrink()) == {"controlPlane.virtualIp", "controlPlane.nodes.cp1"}
    assert stack.logins(["cp1"]) == logins


def test_a_destroy_after_a_killed_update_with_the_master_dead(stack):
    stack.pools["general"]["nodes"] = {"w1": address(21)}
    with Attempt(stack, ["pulumi", "up"]) as attempt:
        assert attempt.wait(until=lambda: "w1" in stack.machines()), attempt.output
    stack.cancel()
    resources = json.loads(stack.stack_command("export"))["deployment"]["resources"]
    assert not any(resource["urn"].endswith("w1/machine") for resource in resources)
    stack.power("power_off", "cp1")
    # As after a change of vCenter's password. Other scenarios destroy without the flag.
    succeeded(stack.pulumi("destroy", "--yes", "--skip-preview", "--run-program"))
    with VCenter() as vcenter:
        assert (vcenter.machines(), vcenter.folders(), vcenter.rules()) == ([], [], {})
