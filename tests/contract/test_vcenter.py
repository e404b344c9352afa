"""Kubewright's own calls to vCenter."""

import socket
import time
from dataclasses import replace

import pytest
from tests.contract.simulator import PASSWORD, USER

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Login, power_states, vim

SETTINGS = {"vsphereServer": "127.0.0.1:1", "user": "me", "password": "hunter2"}


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in ("SERVER", "VCENTER", "USER", "PASSWORD", "ALLOW_UNVERIFIED_SSL"):
        monkeypatch.delenv(f"VSPHERE_{name}", raising=False)


def test_settings_come_before_the_environment(monkeypatch):
    monkeypatch.setenv("VSPHERE_USER", "other")
    monkeypatch.setenv("VSPHERE_ALLOW_UNVERIFIED_SSL", "true")
    assert Login.of(SETTINGS | {"allowUnverifiedSsl": False}) == Login("127.0.0.1:1", "me", "hunter2", True)
    assert Login.of(SETTINGS | {"user": None}) == Login("127.0.0.1:1", "other", "hunter2", False)


def test_the_password_is_never_shown():
    assert "hunter2" not in repr(Login.of(SETTINGS))


def test_a_missing_setting_is_named():
    with pytest.raises(Failure, match="vsphere:password, or VSPHERE_PASSWORD"):
        Login.of(SETTINGS | {"password": ""})


def test_a_silent_vcenter_fails_within_five_seconds():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        began = time.monotonic()
        with pytest.raises(Failure, match="does not answer"):
            power_states(Login(f"127.0.0.1:{silent.getsockname()[1]}", USER, PASSWORD), ["vm-1"])
    assert time.monotonic() - began < 5


@pytest.mark.e2e
def test_power_states_leave_out_what_is_gone(simulator, monkeypatch):
    login = Login(simulator.server, USER, PASSWORD)
    moid = simulator.vcenter.find(vim.VirtualMachine, "vm", "debian-13", simulator.vcenter.root)._moId
    with pytest.raises(Failure, match="not trusted"):
        power_states(login, [moid])
    assert power_states(replace(login, verify=False), ["vm-9999", moid]) == {moid: "poweredOff"}
    monkeypatch.setenv("SSL_CERT_FILE", str(simulator.certificate))
    assert power_states(login, ["vm-9999"]) == {}
    with pytest.raises(Failure, match="refuses"):
        power_states(replace(login, password="wrong"), [moid])
