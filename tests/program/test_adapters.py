"""A VM's adapters, and workers whose address comes from DHCP."""

import base64
import json

import pytest
from tests.program.engine import LEASE, differences, run
from tests.support.configs import config

LEASED = config({"workerPools.general.nodes.w1": "dhcp"}, masters="cp1", workers="w1")


def test_every_adapter_is_matched_by_its_own_address_and_only_the_first_has_a_route():
    pool = {
        "placement": {"extraPortGroups": ["storage", "backup"]},
        "nodes": {"w1": {"address": "dhcp", "extraAddresses": {"storage": "203.0.113.5/24"}}},
    }
    vm = run(config({"workerPools.general": pool}, masters="cp1"))["k8s/w1/machine"].inputs
    cards = json.loads(base64.b64decode(vm["extraConfig"]["guestinfo.metadata"]))["network"]["ethernets"]
    first, storage, backup = cards.values()
    assert [card["match"]["macaddress"] for card in cards.values()] == [
        card["macAddress"] for card in vm["networkInterfaces"]
    ]
    assert (first["dhcp4"], first["dhcp-identifier"]) == (True, "mac")
    assert storage.keys() == {"match", "addresses"}
    assert backup["dhcp4-overrides"]["use-routes"] is False


def test_a_static_route_beats_the_one_that_network_manager_takes_from_an_extra_lease():
    made = run(config({"workerPools.general.placement": {"extraPortGroups": ["backup"]}}, masters="cp1"))
    metadata = made["k8s/w1/machine"].inputs["extraConfig"]["guestinfo.metadata"]
    (route,) = json.loads(base64.b64decode(metadata))["network"]["ethernets"]["nodes"]["routes"]
    assert 0 < route["metric"] < 100


def test_a_leased_address_reaches_the_steps_and_then_changes_nothing():
    made = run(LEASED)
    assert made["k8s/w1/install"].inputs["connection"]["host"] == LEASE
    assert f"--node-ip={LEASE}" in "".join(made["k8s/w1/kubelet"].job.values())
    assert not differences(made, run(LEASED, after=made))


@pytest.mark.parametrize(
    ("reported", "moves"),
    [([], False), (["10.244.1.1", "198.51.100.7", LEASE], False), (["fe80::1", "198.51.100.7"], True)],
    ids=["powered-off", "among-others", "another"],
)
def test_after_a_refresh_only_another_lease_moves_the_node(reported, moves):
    made = run(LEASED)
    made["k8s/w1/machine"].outputs["guestIpAddresses"] = reported
    assert ("w1/record" in differences(made, run(LEASED, after=made))) == moves


def test_a_lease_that_the_state_does_not_know_yet_reaches_the_certificate_and_the_node(monkeypatch):
    made = run(LEASED)
    monkeypatch.setattr("tests.program.engine.LEASE", "198.51.100.7")
    moved = run(LEASED, after=made)
    assert {"w1/kubelet", "w1/done"} <= differences(made, moved)
    assert moved["k8s/w1/kubelet"].job["inputs/address"].strip() == "198.51.100.7"
    assert moved["k8s/w1/done"].request.hooks.before_update
