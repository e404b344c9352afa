"""The contract between Kubewright and the command and vSphere plugins.

These tests run on the stand-ins. With released `pulumi-resource-command` and `pulumi-resource-vsphere`
programs on PATH they run on those, and must pass just the same.
"""

import pytest
from tests.contract.simulator import PASSWORD, USER, Simulator
from tests.contract.ssh_server import SshServer
from tests.contract.stack import Stack

from kubewright_lab import plugins


@pytest.fixture(scope="session")
def pulumi_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("pulumi-home")
    plugins.install(home)
    return home


@pytest.fixture
def new_stack(tmp_path, pulumi_home):
    return lambda program: Stack(tmp_path, pulumi_home, program)


@pytest.fixture
def ssh(tmp_path_factory):
    server = SshServer(tmp_path_factory.mktemp("host"))
    yield server
    server.close()


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    simulator = Simulator(tmp_path_factory.mktemp("vcenter"))
    try:
        simulator.connect()
        yield simulator
    finally:
        simulator.close()


@pytest.fixture
def connected_stack(new_stack, simulator):
    def connect(program):
        stack = new_stack(program)
        stack.configure(
            {"vsphere:vsphereServer": simulator.server, "vsphere:user": USER, "vsphere:password": PASSWORD}
        )
        stack.env["SSL_CERT_FILE"] = str(simulator.certificate)
        return stack

    return connect
