"""A cluster whose certificates last minutes. No clock is moved, so these scenarios mostly wait."""

import json
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from tests.e2e import data, workloads
from tests.e2e.probe import Writer
from tests.e2e.stack import address, eventually, succeeded

pytestmark = [pytest.mark.e2e, pytest.mark.slow]

MASTERS = ["cp1", "cp2", "cp3"]
NODES = [*MASTERS, "w1"]
MINUTES = 5


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("certificates")
    stack.config |= {"docker": False, "certificateMinutes": MINUTES}
    stack.pools["general"]["nodes"] = {"w1": address(21)}
    succeeded(stack.pulumi("up", "--yes", "--skip-preview"))
    use_a_lasting_credential(stack)
    workloads.deploy(stack, "web", 1)
    data.write(stack, "first")
    stack.before = data.read(stack)
    return stack


def expiries(stack):
    listed = json.loads(stack.try_kubewright("certs", "--json").stdout)
    on_nodes = [item for item in listed if item["holder"] in NODES]
    assert len(on_nodes) == 3 * 12 + 2
    return [datetime.fromisoformat(item["expires"]) for item in on_nodes]


def wait_past(moment):
    time.sleep(max(0, (moment - datetime.now(UTC)).total_seconds()) + 2)


def use_a_lasting_credential(stack):
    stack.kubeconfig.write_text(
        stack.kubewright("kubeconfig", "--user=test", "--group=kubeadm:cluster-admins")
    )


def test_certificates_renew_unaided_one_master_at_a_time(stack):
    writer, last = Writer(stack), max(expiries(stack))
    with writer.writing():
        wait_past(last)
    assert min(expiries(stack)) > last
    assert not writer.lost(stack) and writer.longest_absence()[0] <= 3
    assert stack.ready_nodes() == NODES and data.read(stack) == stack.before
    stack.kubectl("logs", "deployment/web")

    def first_renewal(master):
        log = stack.on(
            master, "journalctl -u kubewright@renew -o short-unix | grep -E 'renewing the|renewed the'"
        )
        return [float(line.split()[0]) for line in log.splitlines()[:2]]

    turns = sorted(map(first_renewal, MASTERS))
    assert [ended < began for (_, ended), (began, _) in pairwise(turns)] == [True, True]


def test_a_cluster_that_was_off_past_their_expiry_is_revived(stack):
    last = max(expiries(stack))
    stack.power("power_off", *NODES)
    wait_past(last)
    stack.power("power_on", *NODES)
    eventually(lambda: "w1: /var/lib/kubelet/pki" in stack.kubewright_fails("status"))
    assert "For the exported kubeconfig, run `pulumi up`" in stack.try_kubewright("certs", "renew").stderr
    assert min(expiries(stack)) > datetime.now(UTC)

    expired = stack.stack_command("output", "kubeconfig", "--show-secrets")
    succeeded(stack.pulumi("up", "--yes", "--skip-preview"))
    stack.save_kubeconfig()
    assert stack.kubeconfig.read_text() != expired
    assert stack.ready_nodes() == NODES and data.read(stack) == stack.before
    workloads.start(stack, "client", "w1")
    eventually(lambda: workloads.reaches(stack, "client", "web"), 60)
