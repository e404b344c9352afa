from concurrent.futures import ThreadPoolExecutor

import pytest
from pyVmomi import vim
from tests.contract.simulator import PASSWORD, USER
from tests.contract.stack import UNKNOWN, is_secret

from kubewright_lab import plugins

pytestmark = pytest.mark.e2e

REBUILT = ["delete-replaced", "replace", "create-replacement"]


@pytest.fixture
def stack(connected_stack):
    return connected_stack("machines")


def scenario(stack, machines, **more):
    return {"folder": stack.name, "machines": machines, **more}


def test_our_own_login_is_that_of_the_provider_in_use(connected_stack, simulator):
    stack = connected_stack("logins")
    stack.up(None)
    found = stack.state[f"contract-{stack.name}"]

    assert found["default"] == [simulator.server, USER, PASSWORD, True, None]
    assert found["explicit"] == [
        simulator.server.replace("127.0.0.1", "localhost"),
        USER,
        PASSWORD,
        False,
        None,
    ]


def test_lookups(connected_stack, simulator):
    stack = connected_stack("lookups")
    stack.up(None)
    found = stack.state[f"contract-{stack.name}"]

    assert found["template"] == {
        "firmware": "bios",
        "secureBoot": None,
        "scsiType": "pvscsi",
        "disks": [[20, 0, True]],
        "cards": ["vmxnet3"],
        "vappTransports": [],
    }
    assert found["scanned"] == ["mixed", 1]
    assert simulator.vcenter.path_of(simulator.vcenter.object(vim.Folder, found["top"])) == "/lab/vm"
    assert "cannot locate folder: folder '/lab/vm/nowhere' not found" in found["folder"]
    assert "error fetching datacenter: datacenter 'nowhere' not found" in found["datacenter"]
    assert "error loading cluster: cluster 'nowhere' not found" in found["compute_cluster"]
    assert "error fetching datastore: datastore 'nowhere' not found" in found["datastore"]
    assert "Network nowhere not found" in found["network"]
    assert "error fetching virtual machine: vm 'nowhere' not found" in found["virtual_machine"]


def test_logging_in(new_stack, simulator):
    stack = new_stack("machines")
    login = {"vsphere_server": simulator.server, "user": USER, "password": PASSWORD}
    unverified = login | {"allow_unverified_ssl": True}

    untrusted = stack.preview(scenario(stack, {}, provider=login), fails=True)
    assert "certificate" in untrusted.text
    wrong = stack.preview(scenario(stack, {}, provider=unverified | {"password": "wrong"}), fails=True)
    assert "Login failure" in wrong.text

    preview = stack.preview(scenario(stack, {"a": {}, "b": {}}, provider=unverified, rule=True))
    assert preview.changes == {name: ["create"] for name in ("folder", "a", "b", "rule")}
    assert preview.outputs("a").get("moid", UNKNOWN) == UNKNOWN
    assert stack.name not in simulator.inventory()


def test_what_each_change_does(stack, simulator):
    template_changed = {"guestinfo": "second", "firmware": "efi", "clone": {"template_uuid": "another"}}
    edits = {
        "ignored": template_changed,
        "cpus": {"num_cpus": 4},
        "memory": {"memory": 4096},
        "guestinfo": {"guestinfo": "second", "ignore": []},
        "disk": {"size": 30},
        "live": {"annotation": "second", "name": "renamed", "folder": None},
        "network": {"network_id": simulator.add_port_group("other")},
        "stopped": {"annotation": "second"},
        "rebuilt": {"replace_trigger": "2", "guestinfo": "second"},
    }
    first = scenario(stack, {name: {} for name in edits}, rule=True)
    second = scenario(stack, edits, rule=True)
    stack.up(first)
    before = stack.state
    assert before["cpus"]["powerState"] == "on"
    assert is_secret(before["cpus"]["extraConfig"])
    assert "userdata-first" not in stack.state_text
    simulator.set_tools_running(before["cpus"])
    simulator.vcenter.finish(simulator.vm(before["stopped"]).PowerOff())

    expected = {name: ["update"] for name in [*edits, "rule"] if name != "ignored"} | {"rebuilt": REBUILT}
    preview = stack.preview(second)
    assert preview.changes == expected
    assert preview.outputs("cpus")["moid"] == before["cpus"]["moid"]
    assert stack.up(second).changes == expected
    after = stack.state

    assert {name: simulator.power_history(after[name]) for name in edits} == {
        "ignored": ["on"],
        "cpus": ["on", "shutdown", "off", "on"],
        "memory": ["on", "off", "on"],
        "guestinfo": ["on", "off", "on"],
        "disk": ["on"],
        "live": ["on"],
        "network": ["on"],
        "stopped": ["on", "off", "on"],
        "rebuilt": ["on"],
    }
    assert {name for name in edits if after[name]["moid"] != before[name]["moid"]} == {"rebuilt"}
    assert {name for name in edits if simulator.guestinfo(after[name]) == "userdata-second"} == {
        "guestinfo",
        "rebuilt",
    }
    assert simulator.vcenter.get(simulator.vm(after["cpus"]), "config.hardware.numCPU") == 4
    assert after["disk"]["disks"][0]["size"] == 30
    assert after["network"]["networkInterfaces"][0]["networkId"] == edits["network"]["network_id"]
    assert "renamed" in simulator.inventory()
    assert simulator.rules()[stack.name] == {after[name]["moid"] for name in edits}

    stack.refresh()
    assert "userdata-second" not in stack.state_text
    assert stack.preview(second).changes == {}

    simulator.vcenter.finish(simulator.vm(after["stopped"]).PowerOff())
    stack.destroy()
    assert not {stack.name, "renamed"} & simulator.inventory()
    assert stack.name not in simulator.rules()


def test_what_is_refused(stack):
    machines = {"good": {"size": 30}, "small": {"size": 10}, "alien": {"guest_id": "otherGuest64"}}
    run = stack.up(scenario(stack, machines), fails=True)
    assert "at least the same size of source when cloning (expected: >= 20 GiB)" in run.said("small", "error")
    assert 'invalid guest ID "otherGuest64" for clone' in run.said("alien", "error")

    for smaller in ({"size": 25}, {"size": 25, "replace_trigger": "2"}):
        run = stack.preview(scenario(stack, {"good": smaller}), fails=True)
        assert "virtual disks cannot be shrunk (old: 30 new: 25)" in run.text


def test_changes_made_by_hand(stack, simulator):
    vcenter = simulator.vcenter
    program = scenario(stack, {"deleted": {}, "resized": {}, "stopped": {}}, rule=True)
    stack.up(program)
    vms = {name: simulator.vm(stack.state[name]) for name in program["machines"]}
    for vm in vms.values():
        vcenter.finish(vm.PowerOff())
    vcenter.finish(vms["deleted"].Destroy())
    vcenter.finish(vms["resized"].Reconfigure(vim.vm.ConfigSpec(numCPUs=8)))

    run = stack.up(scenario(stack, {"resized": {}, "stopped": {}}, rule=True), fails=True)
    assert run.changes == {"rule": ["update"], "deleted": ["delete"]}
    assert "cannot locate virtual machine with UUID" in run.said("deleted", "error")

    stack.refresh()
    assert stack.state["stopped"]["powerState"] == "off"
    assert stack.up(program).changes == {"deleted": ["create"], "resized": ["update"], "rule": ["update"]}

    rebuilt = simulator.vm(stack.state["deleted"])
    vcenter.finish(rebuilt.PowerOff())
    vcenter.finish(rebuilt.Destroy())
    stack.refresh()
    assert len(stack.state["rule"]["virtualMachineIds"]) == 2

    vcenter.get(vms["stopped"], "parent").CreateFolder("stranger")
    assert "folder is not empty" in stack.destroy(fails=True).said("folder", "error")
    assert not vms.keys() & stack.state.keys()


def test_a_disk_that_somebody_else_attached(stack, simulator):
    stack.up(scenario(stack, {"node": {}}))
    simulator.attach_disk(stack.state["node"])
    stack.refresh()

    assert stack.preview(scenario(stack, {"node": {}})).changes == {"node": ["update"]}
    assert stack.preview(scenario(stack, {"node": {"ignore": ["disks"]}})).changes == {}
    stack.up(scenario(stack, {"node": {"ignore": ["disks"], "num_cpus": 4}}))
    assert len(simulator.disks(stack.state["node"])) == 2


def test_several_adapters_and_the_wait_for_an_address(stack, simulator):
    fixed = "00:50:56:01:02:03"
    cards = [
        {"network_id": simulator.port_group("nodes")},
        {"network_id": simulator.port_group("backend"), "use_static_mac": True, "mac_address": fixed},
    ]
    program = scenario(stack, {"node": {"network_interfaces": cards, "wait_for_guest_net_timeout": 1}})
    with ThreadPoolExecutor() as pool:
        update = pool.submit(stack.up, program)
        vm = simulator.await_running(f"{stack.name}-node")
        assigned, second = (
            card.macAddress for card in simulator.devices(vm, vim.vm.device.VirtualEthernetCard)
        )
        simulator.report_addresses(vm, "", {assigned: ["10.1.0.5/24"]})
        simulator.report_addresses(vm, "10.2.0.1", {assigned: ["10.1.0.5/24"], fixed: ["10.2.0.5/24"]})
        update.result()

    assert second == fixed
    assert stack.state["node"]["defaultIpAddress"] == "10.2.0.5"
    assert stack.state["node"]["guestIpAddresses"] == ["10.1.0.5", "10.2.0.5"]
    simulator.vcenter.finish(vm.PowerOff())
    stack.refresh()
    assert stack.state["node"]["defaultIpAddress"] == "10.2.0.5"
    assert stack.state["node"]["guestIpAddresses"] == []
    assert stack.preview(program).changes == {}


@pytest.mark.skipif(plugins.in_use()["vsphere"] != plugins.STAND_IN, reason="about the stand-in alone")
def test_the_stand_in_refuses_what_it_does_not_implement(stack):
    machine = {"cpu_hot_add_enabled": True, "wait_for_guest_ip_timeout": 1}
    run = stack.preview(scenario(stack, {"fancy": machine}), fails=True)
    assert "does not implement 'cpuHotAddEnabled'" in run.text
    assert "does not implement 'waitForGuestIpTimeout'" in run.text
