"""A plain `pulumi destroy` of Kubewright's own VMs, through the real engine."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from tests.contract.simulator import PASSWORD, USER
from tests.contract.stack import PROGRAMS
from tests.contract.test_teardown import Cluster, add_disk, exists
from tests.support.configs import config

from kubewright.live.vcenter import vim
from kubewright.render.mark import KEY, read_mark

pytestmark = pytest.mark.e2e

STEP = "k8s/teardown"
LAB = {"datacenter": "lab", "computeCluster": "compute", "datastore": "storage", "template": "debian-13"}


def settings(workers="w1", masters="cp1"):
    return config({"placement": LAB}, masters=masters, workers=workers)


@pytest.fixture
def restored(simulator):
    before = simulator.inventory(), simulator.rules()
    return lambda: (simulator.inventory(), simulator.rules()) == before


@pytest.fixture
def stack(new_stack, simulator):
    stack = new_stack("placement")
    stack.env["SSL_CERT_FILE"] = str(simulator.certificate)
    stack.configure({"vsphere:vsphereServer": simulator.server, "vsphere:user": USER})
    run(stack, "config", "set", "--secret", "vsphere:password", PASSWORD)
    return stack


def run(stack, *arguments):
    return stack._pulumi(*arguments, "--stack", stack.name)


def vm_of(stack, simulator, node):
    return simulator.vm(stack.state[f"k8s/{node}/machine"])


def outdate_the_states_password(stack):
    """The simulator has only one password, so it is the state's that changes."""
    file = stack.folder / "exported.json"
    file.write_text(run(stack, "stack", "export", "--show-secrets").replace(PASSWORD, "last year's"))
    run(stack, "stack", "import", "--file", file)


def hand_to_a_teammate(stack, place):
    """Another checkout, whose Python only the project file names."""
    folder = Path(shutil.copytree(stack.folder, place / "checkout"))
    shutil.rmtree(stack.folder)
    (folder / "theirs").symlink_to(sys.prefix)
    project = json.loads((folder / "Pulumi.yaml").read_text())
    project["runtime"] = {"name": "python", "options": {"virtualenv": "theirs"}}
    (folder / "Pulumi.yaml").write_text(json.dumps(project))
    stack.folder, stack.env["PULUMI_BACKEND_URL"] = folder, folder.as_uri()
    del stack.env["PULUMI_PYTHON_CMD"]
    stack.env["PATH"] = ":".join(
        each for each in stack.env["PATH"].split(":") if not each.startswith(sys.prefix)
    )


def test_from_another_checkout_all_goes_but_the_volumes(stack, simulator, restored, tmp_path_factory):
    vcenter = simulator.vcenter
    stack.up(settings("w1", masters="cp1 cp2"))
    assert simulator.rules()
    assert PASSWORD not in stack.state_text
    worker, gone = (vm_of(stack, simulator, node) for node in ("w1", "cp2"))
    vcenter.finish(gone.PowerOff())
    vcenter.finish(gone.Destroy())

    # Two VMs that the state lacks: a killed update's clone, and one with the mark, as the controller makes.
    place, prefix = Cluster(simulator, folder=vcenter.get(worker, "parent")), f"contract-{stack.name}-k8s"
    place.clone(f"{prefix}-w2", instance=None, power=())
    owner = read_mark(vcenter.get(worker, f'config.extraConfig["{KEY}"]').value).owner
    volumes = [add_disk(vcenter, vm, 1) for vm in (worker, place.node(f"{prefix}-extra", owner=owner))]

    hand_to_a_teammate(stack, tmp_path_factory.mktemp("teammate"))
    assert PASSWORD not in stack.destroy().text
    assert restored()
    assert not stack.state
    assert all(exists(vcenter, path) for path in volumes)


@pytest.mark.slow
def test_only_a_destroy_runs_the_step(stack, simulator, restored):
    stack.up(settings("w1 w2"))
    master = stack.state["k8s/cp1/machine"]
    assert stack.up(settings("w1 w2")).changes == {}
    assert STEP not in stack.up(settings("w1@2")).changes
    outdate_the_states_password(stack)
    assert stack.up(settings("w1@2")).changes == {STEP: ["update"]}

    refused = stack._deploy(settings("w1@2"), "up", "--skip-preview", "--replace", f"**{STEP}", fails=True)
    assert "would delete every VM" in refused.text
    assert stack.up(settings("w1@2")).changes == {}
    assert simulator.power_history(master) == ["on"]

    # The state now lists a volume that has since left, on which the provider would fail.
    vcenter, worker = simulator.vcenter, vm_of(stack, simulator, "w1")
    volume = add_disk(vcenter, worker, 1)
    stack.refresh()
    assert len(stack.state["k8s/w1/machine"]["disks"]) == 2
    disk = simulator.disks(stack.state["k8s/w1/machine"])[1]
    change = vim.vm.device.VirtualDeviceSpec(operation="remove", device=disk)
    vcenter.finish(worker.Reconfigure(vim.vm.ConfigSpec(deviceChange=[change])))
    stack.destroy()
    assert restored()
    assert exists(vcenter, volume)


@pytest.mark.slow
def test_with_a_password_that_no_update_has_seen(stack, simulator, restored):
    """The engine logs the provider in before any step, so it must be told to read the config again."""
    stack.up(settings(""))
    outdate_the_states_password(stack)
    assert "Login failure" in stack.destroy(fails=True).text
    assert simulator.power_history(stack.state["k8s/cp1/machine"]) == ["on"]
    stack.env["VSPHERE_PASSWORD"] = PASSWORD
    stack._deploy(settings(""), "destroy", "--skip-preview", "--run-program")
    assert restored()


@pytest.mark.slow
def test_with_the_password_in_the_environment_the_state_holds_none(stack, restored):
    run(stack, "config", "rm", "vsphere:password")
    stack.env["VSPHERE_PASSWORD"] = PASSWORD
    stack.up(settings(""))
    assert PASSWORD not in run(stack, "stack", "export", "--show-secrets")
    stack.destroy()
    assert restored()


@pytest.mark.slow
def test_with_an_explicit_provider_after_refusals_and_beside_a_stranger(new_stack, simulator):
    stack = new_stack("own_provider")
    shutil.copy(PROGRAMS / "placement.py", stack.folder)
    stack.configure({"server": simulator.server, "user": USER})
    run(stack, "config", "set", "--secret", "password", PASSWORD)
    stack.up(settings())
    assert PASSWORD not in stack.state_text
    place = Cluster(simulator, folder=simulator.vcenter.get(vm_of(stack, simulator, "w1"), "parent"))
    stranger = place.clone("database")

    outdate_the_states_password(stack)
    destroy = (settings(), "destroy", "--skip-preview", "--run-program")
    assert "put the new one in VSPHERE_PASSWORD" in stack._deploy(*destroy, fails=True).text
    stack.env["VSPHERE_PASSWORD"] = PASSWORD
    assert "stays, since it holds what is not this cluster's" in stack._deploy(*destroy).text
    assert not stack.state
    assert (place.vms(), simulator.vcenter.get(stranger, "runtime.powerState")) == (["database"], "poweredOn")
