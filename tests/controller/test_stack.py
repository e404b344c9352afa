"""The stack's side: its keys, what it hands over, and how it lives beside Machines."""

import json
from dataclasses import replace

import pytest
from tests.controller import samples
from tests.controller.samples import TRUST, config, node
from tests.program import engine
from tests.support import configs
from tests.support.configs import REMOVE, S3

from kubewright.live import machines
from kubewright.live.readiness import shortfalls
from kubewright.plan import machine_controller, words
from kubewright.plan.planner import plan
from kubewright.problems import Refused
from kubewright.render.node import MACHINE_LABEL
from kubewright.spec.parse import parse, parse_stack

OFF = {"addons.machineController": False, "machineController": REMOVE}


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"addons.machineController": False}, "machineController: needs addons.machineController"),
        ({"machineController.user": REMOVE}, "user: the controller needs a vCenter account"),
        ({"machineController.image": REMOVE}, "image: is required"),
        ({"machineController.image": "kubewright"}, "is not an image with a tag or a digest"),
        ({"machineControllerPassword": REMOVE}, "machineControllerPassword: the controller needs it"),
        ({"machineController.addresses": "198.51.100.0/28"}, "is not a span"),
        ({"machineController.addresses": "198.51.100.9-198.51.100.5"}, "ends before it begins"),
        ({"machineController.addresses": "198.51.100.250-198.51.100.255"}, "reaches beyond the hosts"),
        ({"machineController.addresses": "198.51.100.99-198.51.100.101"}, "belongs to node w1"),
        ({"machineController.addresses": "198.51.100.2-198.51.100.3"}, "a server in network.dnsServers"),
        (
            {
                "network.podSubnet": "10.244.0.0/21",
                "machineController.addresses": "198.51.100.200-198.51.100.203",
            },
            "has room for 8",
        ),
    ],
)
def test_bad_keys_are_refused(edits, words):
    with pytest.raises(Refused, match=words):
        parse(config(edits))


def test_the_account_is_on_the_stacks_vcenter_and_is_not_the_stacks():
    keys = {f"kubewright:{key}": value for key, value in config({"machineController.server": REMOVE}).items()}
    keys["vsphere:vsphereServer"], secret = "vc.example.com", ["kubewright:machineControllerPassword"]
    assert parse_stack(keys, secret).machine_controller.server == "vc.example.com:443"
    with pytest.raises(Refused, match=r"machineController\.user: is vsphere:user"):
        parse_stack(keys | {"vsphere:user": "Machines@vsphere.local"}, secret)


def test_no_key_of_the_cluster_and_no_other_accounts_password_is_handed_over():
    edits = S3 | {"extraArgs.apiServer": {"v": "a flag's secret"}}
    handed = json.dumps(samples.objects(edits))
    keys = [pair.private.splitlines() for pair in TRUST.pairs.values()]
    secrets = [
        S3["backupPassphrase"],
        S3["backupSecretKey"],
        "a flag's secret",
        *(k[len(k) // 2] for k in keys),
    ]
    assert [secret for secret in secrets if secret in handed] == []
    assert TRUST.in_use("kubernetes-ca").public.splitlines()[1] in handed


def test_the_controller_restarts_for_what_concerns_it_and_for_nothing_else():
    first, deployment = engine.run(config()), "kubewright-machines/machine-controller"
    hidden = [engine.without_secrets(resource.marked, lambda _: "") for resource in first.by_urn.values()]
    assert "the controller's password" not in json.dumps(hidden)
    assert engine.differences(first, engine.run(config(), after=first)) == set()
    assert deployment not in engine.differences(first, engine.run(config(workers="w1 w2 w3"), after=first))
    for edit in (
        {"machineControllerPassword": "new"},
        {"namedMachines": [{"machineName": "big", "cpus": 9}]},
    ):
        assert deployment in engine.differences(first, engine.run(config(edit), after=first))


def test_the_preview_names_a_change_of_its_settings():
    planned = configs.planned(config({"machineController.image": "a/b:2"}), configs.built(config()))
    assert words.summary(planned) == "change the machine controller's settings"


def found(name="m1", kind="Machine", **status):
    return {"kind": kind, "metadata": {"name": name}, "status": {"vmName": "vm", **status}}


@pytest.mark.parametrize(
    ("wanted", "there", "complaint"),
    [
        (config(OFF), found(), "nothing would look after Machine m1"),
        (config(OFF), found("web", "MachinePool"), "nothing would look after MachinePool web"),
        (config(workers="w1 w2 w3"), found("w3"), "a Machine has this name"),
        (config(workers="w1 w2 w3"), found("w3", vmName=None), "a Machine has this name"),
        (config(workers="w1 w2 w3"), found(address=configs.address("w3")), "the Machine m1 has this address"),
        (
            config({"kubernetesVersion": "v1.37.2"}),
            found(kubeletVersion="v1.33.4"),
            "ahead of the Machine m1",
        ),
    ],
)
def test_an_update_that_would_harm_a_machine_is_refused(wanted, there, complaint):
    planned = configs.planned(wanted, configs.built(config()))
    assert machine_controller.is_at_stake(planned)
    assert complaint in str(*machines.objections(planned, [there]))
    assert list(machines.objections(planned, [])) == []


def in_folders(masters, workers):
    return config({"controlPlane.placement.folder": masters, "workerPools.general.placement.folder": workers})


@pytest.mark.parametrize(
    ("before", "after", "refused"),
    [
        ((None, None), ("a", "a"), False),
        (("a", "b"), ("c", "b"), False),
        (("a", "a"), ("a", "b"), False),
        (("a", "b"), ("a", "a"), False),
        ((None, None), ("a", None), True),
        (("a", "b"), ("b", "b"), True),
        (("a", "b"), ("b", "a"), True),
        (("a", "b"), ("d", "c"), True),
    ],
)
def test_the_masters_leave_no_machine_behind_in_their_folder(before, after, refused):
    planned = configs.planned(in_folders(*after), configs.built(in_folders(*before)))
    assert machine_controller.is_at_stake(planned) == refused
    assert len(list(machines.objections(planned, [found()]))) == refused
    assert list(machines.objections(planned, [found("web", "MachinePool")])) == []


def test_an_update_that_failed_once_the_folder_had_moved_can_go_on():
    half = replace(configs.built(in_folders("a", "a")), folders=frozenset("b"))
    assert not machine_controller.is_at_stake(configs.planned(in_folders("b", "b"), half))


def test_a_machine_that_was_refused_a_name_holds_up_no_rebuild():
    planned = configs.planned(config({"workerPools.general.generation": 2}), configs.built(config()))
    assert list(machines.objections(planned, [found("w1", vmName=None)])) == []


def test_other_updates_do_not_ask():
    assert not machine_controller.is_at_stake(
        configs.planned(config({"docker": False}), configs.built(config()))
    )
    assert not machine_controller.is_at_stake(
        configs.planned(config(workers="w3"), configs.built(config(OFF)))
    )


def test_a_rotation_waits_for_the_machines_that_have_joined():
    def awaited(keys):
        return machine_controller.keys_to_await(plan(configs.built(config()), parse(config()), keys=keys))

    assert (awaited({"ca": 1}), awaited({"ssh": 1})) == ({}, None)
    there = [found("done", joined=True, keys={"ca": 1}), found("behind", joined=True), found("unborn")]
    assert machines.lagging(there, {"ca": 1}) == ["behind"]


def test_a_pool_of_the_same_name_does_not_hide_a_machine_from_a_rotation():
    there = [found("web", joined=True), found("web", "MachinePool")]
    assert machines.lagging(there, {"ca": 1}) == ["web"]


def test_an_update_does_not_wait_for_a_machines_pods():
    metadata = {"name": "flannel", "annotations": {"deprecated.daemonset.template.generation": "1"}}
    spec = {"selector": {"matchLabels": {}}, "template": {"spec": {}}}
    objects = [
        node("w1"),
        node("m1", labels={MACHINE_LABEL: "m1"}),
        {"kind": "DaemonSet", "metadata": metadata, "spec": spec},
    ]
    assert list(shortfalls(objects, [], ["flannel"], network=True)) == ["flannel is not ready on w1 (no pod)"]
