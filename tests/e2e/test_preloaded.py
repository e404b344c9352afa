"""Templates made with `kubewright preload` need no mirror, whatever else the stack asks of its machines."""

import pytest
import yaml
from tests.e2e import workloads
from tests.e2e.stack import address, run, succeeded

from kubewright_lab import addresses, walls, workshop

pytestmark = pytest.mark.e2e

NODES = ["cp1", "w1"]


@pytest.fixture(scope="module")
def stack(new_stack, project):
    catalogue = {"items": [{"machineName": "loaded", "template": "preloaded-node", "cpus": 3}]}
    (project / "vsphere_named_machines.yaml").write_text(yaml.safe_dump(catalogue))
    stack = new_stack("preloaded", project=project).shrink(w1="dhcp")
    stack.config["placement"]["extraPortGroups"] = ["backend"]
    stack.masters.update(template="preloaded-master", etcdDiskGib=8)

    def preload(role):
        options = ["--config-file", stack.save_config(), "--image", workloads.IMAGE]
        return succeeded(run(["kubewright", "preload", role, *options]))

    workshop.bake("preloaded-master", workshop.INSTALL_FIREWALLD, preload("master"))
    workshop.bake("preloaded-node", preload("node"))
    stack.pools["general"]["machine"] = "loaded"
    walls.close_mirror()
    stack.up()
    return stack


def test_the_cluster_works_with_the_mirror_closed(stack):
    assert stack.ready_nodes() == NODES
    workloads.assert_network_works(stack, *NODES)
    for node in NODES:
        assert "Failed to connect" in stack.try_on(node, f"curl {stack.config['mirrors']['files']}").stderr
        assert stack.on(node, "docker info --format '{{.ServerVersion}}'")


def test_the_master_keeps_its_firewall_and_has_a_disk_for_etcd(stack):
    assert stack.on("cp1", "firewall-cmd --state") == "running"
    assert stack.etcd_disk("cp1") == ("/dev/sdb", 8)


def test_the_worker_is_a_named_machine_that_is_known_by_its_first_lease(stack):
    first, second = stack.cards("w1")
    assert first in map(address, addresses.LEASED) and second.startswith("10.213.1.")
    assert stack.nodes()["w1"]["status"]["addresses"][0]["address"] == first
    assert stack.machines()["w1"].cpus == 3
