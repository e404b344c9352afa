"""A template made with `kubewright preload` needs no mirror."""

import pytest
from tests.e2e import workloads
from tests.e2e.stack import address, run, succeeded

from kubewright_lab import walls, workshop

pytestmark = pytest.mark.e2e


def test_a_cluster_is_built_from_preloaded_templates_with_the_mirror_closed(new_stack):
    stack = new_stack("preloaded").shrink(w1=address(21))
    options = ["--kubernetes-version", stack.config["kubernetesVersion"], "--image", workloads.IMAGE]
    for role in ("master", "node"):
        command = ["kubewright", "preload", role, "--config-file", stack.save_config(), *options]
        workshop.bake(f"preloaded-{role}", succeeded(run(command)))
    stack.masters["placement"] = {"template": "preloaded-master"}
    stack.config["placement"]["template"] = "preloaded-node"

    walls.close_mirror()
    stack.up()

    assert stack.ready_nodes() == ["cp1", "w1"]
    workloads.assert_network_works(stack, "cp1", "w1")
    for node in ("cp1", "w1"):
        assert "Failed to connect" in stack.try_on(node, f"curl {stack.config['mirrors']['files']}").stderr
        assert stack.on(node, "docker info --format '{{.ServerVersion}}'")
    assert stack.on("cp1", "cat /etc/machine-id") != stack.on("w1", "cat /etc/machine-id")
    stack.destroy()
