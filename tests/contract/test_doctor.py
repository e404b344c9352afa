"""The doctor against a vCenter simulator. Every address is on loopback, and the knock is a stand-in."""

import json
import os

import pytest
from tests.contract.estate import Estate
from tests.contract.simulator import PASSWORD, USER, free_port, write_certificate
from tests.support.configs import REMOVE
from tests.support.loopback import VIRTUAL_IP, address, allow_loopback, config
from typer.testing import CliRunner

from kubewright.live.vcenter import Session, vim
from kubewright.operations.doctor import privileges, probe
from kubewright.operations.doctor.examine import examine
from kubewright.operations.doctor.findings import Check, Report
from kubewright.operations.doctor.probe import _Answer as Answer
from kubewright.plan.planner import drafted, outcome, plan
from kubewright.plan.records import Deployed
from kubewright.spec.parse import parse
from kubewright_cli.main import app
from kubewright_lab.addresses import CONTROLLER_USER

pytestmark = pytest.mark.e2e

POOL = "workerPools.general"


@pytest.fixture(scope="module")
def estate(simulator):
    return Estate(simulator)


class Doctor:
    def __init__(self, simulator):
        self.login = {"vsphereServer": simulator.server, "user": USER, "password": PASSWORD}
        self.answers, self.knocked = {}, []

    async def knock(self, address):
        self.knocked.append(address)
        return self.answers.get(address, Answer.SILENCE)

    def __call__(self, edits=None, *, deployed=None, login=None, **how):
        """Each finding as `level key`, with its text."""
        self.report = Report()
        planned = drafted(deployed or Deployed(), parse(config(edits, **how)))
        examine(planned, self.login | (login or {}), self.report)
        found = {}
        for finding in (each for some in self.report.findings.values() for each in some):
            assert finding.cause and finding.remedy and PASSWORD not in str(finding)
            name = f"{'error' if finding.fatal else 'warning'} {finding.key}"
            found[name] = f"{found.get(name, '')}{finding.cause} {finding.remedy}\n"
        return found


@pytest.fixture
def doctor(simulator, estate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(simulator.certificate))
    doctor = Doctor(simulator)
    monkeypatch.setattr(probe, "_knock", doctor.knock)
    allow_loopback(monkeypatch)
    return doctor


def reconfigure(estate, vm, **changes):
    estate.vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(**changes)))


def test_a_good_config_passes_and_nothing_changes(doctor, estate):
    def tasks():
        return len(
            estate.vcenter.get(vim.TaskManager("TaskManager", estate.vcenter.root._stub), "recentTask")
        )

    placement = {
        "resourcePool": "kubernetes/production",
        "folder": "teams/data",
        "template": "debian-in-library",
        "contentLibrary": "images",
        "firmware": "efi",
        "tags": ["team/data"],
        "storagePolicy": "vSAN Default Storage Policy",
        "extraPortGroups": ["/lab/network/backend"],
    }
    before = tasks()
    assert doctor({f"{POOL}.placement": placement}) == {}
    assert {doctor.report.verdict(check) for check in list(Check)[1:]} == {"ok"}
    assert tasks() == before


def test_every_wrong_name_at_once_under_the_key_that_gave_it(doctor):
    placement = {
        "resourcePool": "kubernetes/prodution",
        "folder": "teams/nobody",
        "datastoreCluster": "storage",
        "template": "none",
        "contentLibrary": "images",
        "firmware": "efi",
        "tags": ["team/none", "teams/data"],
        "storagePolicy": "gold",
        "extraPortGroups": ["bakend"],
    }
    found = doctor({f"{POOL}.placement": placement, "placement.template": "debian-1*"})
    keys = [key for key in placement if key not in ("contentLibrary", "firmware")]
    assert found.keys() == {"error placement.template", *(f"error {POOL}.placement.{key}" for key in keys)}
    assert "Did you mean production?" in found[f"error {POOL}.placement.resourcePool"]
    assert "/lab/vm/debian-12, /lab/vm/debian-13" in found["error placement.template"]
    assert doctor.report.verdict(Check.TEMPLATE) == "incomplete"
    assert doctor({"placement.datacenter": "lap"}).keys() == {"error placement.datacenter"}
    assert doctor.report.verdict(Check.PRIVILEGES) == "skipped"


def test_each_zone_and_the_storage_class_are_looked_at(doctor, simulator):
    edits = {
        "zones": {"a": {"computeCluster": "compute"}, "b": {"computeCluster": "compute-c"}},
        f"{POOL}.placement.zones": ["a", "b"],
        "addons": {"vsphereCloudProvider": True, "vsphereCsi": True},
        "cloudAccount": {"user": "nobody@vsphere.local", "server": simulator.server},
        "cloudPassword": "wrong",
        "storage": {"storagePolicy": "gold", "topologyCategories": ["team", "none"]},
    }
    keys = ("zones.b.computeCluster", "storage.storagePolicy", "storage.topologyCategories", "cloudPassword")
    assert doctor(edits).keys() == {f"error {key}" for key in keys}


def test_a_failed_log_in_is_blamed_on_its_key_and_addresses_are_still_probed(doctor, monkeypatch):
    doctor.answers[address("w1")] = Answer.OPEN
    taken = f"error {POOL}.nodes.w1"
    assert doctor(login={"password": "wrong"}).keys() == {"error vsphere:password", taken}
    for server, words in {
        f"127.0.0.1:{free_port()}": "does not answer",
        "https://127.0.0.1/sdk": "HOST:PORT",
    }.items():
        assert words in doctor(login={"vsphereServer": server})["error vsphere:vsphereServer"]
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "not trusted" in doctor()["error vsphere:vsphereServer"]
    assert doctor(login={"allowUnverifiedSsl": "true"}).keys() == {
        "warning vsphere:allowUnverifiedSsl",
        taken,
    }


def test_only_the_privileges_of_the_options_in_use_are_asked_for(doctor, monkeypatch):
    # The simulator grants everything to everyone.
    monkeypatch.setattr(Session, "lacking", lambda _, item, privileges: privileges)
    plain = doctor({"controlPlane.antiAffinity": False})["error vsphere:user"]
    assert "lacks VirtualMachine.Provisioning.DeployTemplate on /lab/vm/debian-13." in plain
    assert "lacks Network.Assign on /lab/network/nodes." in plain
    placement = {"tags": ["team/data"], "template": "debian-snapshot", "datastoreCluster": "pod"}
    more = doctor({f"{POOL}.placement": placement})["error vsphere:user"]
    for words in (
        "Host.Inventory.EditCluster on /lab/host/compute.",
        "InventoryService.Tagging.AttachTag",
        "Provisioning.Clone on /lab/vm/debian-snapshot.",
        "Resource.ApplyRecommendation on /lab/datastore/pod.",
        "Datastore.AllocateSpace on /lab/datastore/pod/pod-1.",
    ):
        assert words in more
        assert words.split()[0] not in plain or "Allocate" in words


def test_a_template_that_will_not_do(doctor, estate):
    vm = estate.copy_template("unfit")
    reconfigure(estate, vm, guestId="windows9_64Guest")
    estate.vcenter.finish(vm.PowerOn())
    found = doctor({f"{POOL}.placement": {"template": "unfit", "linkedClone": True}})
    assert "windows9_64Guest" in found[f"error {POOL}.placement.template"]
    assert "running" in found[f"warning {POOL}.placement.template"]
    assert "exactly one snapshot" in found[f"error {POOL}.placement.linkedClone"]
    assert "Use 20" in found[f"error {POOL}.diskGib"]
    fit = {f"{POOL}.placement": {"template": "debian-snapshot", "linkedClone": True}, f"{POOL}.diskGib": 20}
    assert not any(name.startswith("error") for name in doctor(fit))


def test_capacity_counts_what_an_update_adds(doctor):
    large = {f"{POOL}.cpus": 128, f"{POOL}.memoryGib": 2048, f"{POOL}.diskGib": 8000}
    large["placement.memoryReservationGib"] = 4
    found = doctor(large)
    assert "64 or fewer" in found[f"error {POOL}.cpus"]
    assert "GiB free" in found["warning placement.computeCluster"]
    assert "can grow to 16120 GiB" in found["warning placement.datastore"]
    assert "reserve 20 GiB more" in found["error placement.memoryReservationGib"]
    running = doctor(large, deployed=outcome(plan(Deployed(), parse(config(large)))))
    assert running.keys() == {f"error {POOL}.cpus", f"warning {POOL}.memoryGib"}


def test_hosts_and_drs_for_the_masters(doctor, estate):
    cluster = estate.find(vim.ClusterComputeResource, "compute-b")
    drs = vim.cluster.ConfigSpecEx(drsConfig=vim.cluster.DrsConfigInfo(enabled=False))
    estate.vcenter.finish(cluster.ReconfigureEx(drs, True))
    found = doctor({"placement.computeCluster": "compute-b"})
    assert "2 usable hosts for 3 masters" in found["error controlPlane.antiAffinity"]
    assert "DRS is off" in found["error controlPlane.antiAffinity"]
    assert "no host in compute-b has storage" in found["error placement.datastore"]
    found = doctor({"placement.computeCluster": "compute-b", "controlPlane.antiAffinity": False})
    assert "error controlPlane.antiAffinity" not in found
    assert "random hosts" in found["warning placement.computeCluster"]


def test_taken_addresses_and_the_stacks_own(doctor, estate):
    vm = estate.copy_template("squatter")
    estate.vcenter.finish(vm.PowerOn())
    (mac,) = [
        d.macAddress for d in estate.vcenter.get(vm, "config.hardware.device") if hasattr(d, "macAddress")
    ]
    cards = [
        {"mac": mac, "addresses": [f"{address('w8')}/24"]},
        {"mac": "inner", "addresses": [f"{address('w9')}/24"]},
    ]
    reconfigure(
        estate, vm, extraConfig=[vim.option.OptionValue(key="lab.guest", value=json.dumps({"nics": cards}))]
    )
    doctor.answers = {address("cp1"): Answer.REFUSED, VIRTUAL_IP: Answer.OPEN}
    found = doctor(workers="w8 w9")
    assert found.keys() == {
        f"error {POOL}.nodes.w8",
        f"warning {POOL}.nodes.w9",
        "warning controlPlane.nodes.cp1",
        "error controlPlane.virtualIp",
    }
    assert "squatter" in found[f"error {POOL}.nodes.w8"]

    deployed = outcome(plan(Deployed(), parse(config(workers="w8"))))
    own = deployed.nodes["w8"]
    own.machine = own.machine.model_copy(update={"moid": vm._moId})
    doctor.knocked.clear()
    assert (
        doctor(
            {f"{POOL}.nodes": {"w7": address("w7"), "w8": address("w8"), "leased": "dhcp"}}, deployed=deployed
        )
        == {}
    )
    assert doctor.knocked == [address("w7")]


def test_a_thousand_nodes_ask_vcenter_no_more_than_two(doctor, monkeypatch):
    retrieve, calls = Session._retrieve, []
    monkeypatch.setattr(Session, "_retrieve", lambda *given: calls.append(1) or retrieve(*given))
    doctor()
    few = len(calls)
    many = {f"w{n}": f"127.77.{n // 250 + 1}.{n % 250 + 1}" for n in range(997)}
    doctor.knocked.clear()
    doctor({f"{POOL}.nodes": many, "network.podSubnet": "10.128.0.0/12"})
    assert (len(calls), len(doctor.knocked)) == (2 * few, 1001)


def test_the_accounts_of_pods_log_in_as_their_pods_would(doctor, simulator, monkeypatch, tmp_path):
    write_certificate(tmp_path / "other.crt", tmp_path / "other.key")
    account = {"user": USER, "server": simulator.server, "ca": simulator.certificate.read_text()}
    edits = {
        "addons": {"vsphereCloudProvider": True},
        "cloudAccount": account,
        "cloudPassword": PASSWORD,
    }
    assert doctor(edits | {"cloudPassword": "wrong"}).keys() == {"error cloudPassword"}
    assert doctor.report.verdict(Check.PRIVILEGES) == "incomplete"
    monkeypatch.setattr(Session, "lacking", lambda _, item, privileges: privileges)
    found = doctor(edits)
    assert "lacks System.Read on /lab." in found["error cloudAccount.user"]
    assert "Cns.Searchable" not in found["error cloudAccount.user"]
    edits["cloudAccount"] = {
        "user": USER,
        "server": simulator.server,
        "ca": (tmp_path / "other.crt").read_text(),
    }
    assert "not trusted" in doctor(edits)["error cloudAccount.ca"]


def test_the_controllers_account_and_addresses(doctor, simulator, monkeypatch):
    account = {"user": CONTROLLER_USER, "server": simulator.server, "ca": simulator.certificate.read_text()}
    edits = {
        "addons.machineController": True,
        "machineController": account | {"image": "localhost/own:1", "addresses": "127.77.1.1-127.77.1.3"},
        "machineControllerPassword": PASSWORD,
    }
    doctor.answers["127.77.1.2"] = Answer.OPEN
    assert doctor(edits).keys() == {"error machineController.addresses"}
    assert doctor(edits, deployed=outcome(plan(Deployed(), parse(config(edits))))) == {}
    monkeypatch.setattr(Session, "lacking", lambda _, item, privileges: privileges)
    lacking = doctor(edits)["warning machineController.user"]
    assert f"{CONTROLLER_USER} lacks" in lacking
    assert "on the cluster's own folder after `up`" in lacking
    assert "Folder.Create" not in lacking


def test_the_privileges_are_vcenters(estate):
    roles = vim.AuthorizationManager("AuthorizationManager", estate.vcenter.root._stub)
    (admin,) = [role for role in estate.vcenter.get(roles, "roleList") if role.name == "Admin"]
    ours = {name for needs in privileges.NEEDS.values() for need in needs for name in need.privileges.split()}
    assert ours <= {*admin.privilege}


def test_the_command(doctor, simulator, new_stack, monkeypatch):
    stack = new_stack("placement")
    monkeypatch.chdir(stack.folder)
    monkeypatch.setattr(os, "environ", stack.env | {"SSL_CERT_FILE": str(simulator.certificate)})

    def run(edits, *options, name=stack.name):
        values = {f"kubewright:{key}": value for key, value in config(edits).items()}
        values |= {"vsphere:vsphereServer": simulator.server, "vsphere:user": USER}
        (stack.folder / f"Pulumi.{stack.name}.yaml").write_text(json.dumps({"config": values}))
        stack._pulumi("config", "set", "--secret", "vsphere:password", PASSWORD, "--stack", stack.name)
        result = CliRunner().invoke(app, ["doctor", "--stack", name, *options], catch_exceptions=False)
        assert PASSWORD not in result.output
        return result.exit_code, json.loads(result.stdout) if options else result.stdout

    code, text = run({})
    assert (code, text.splitlines()[-1]) == (0, "All is well.")
    code, found = run({"placement.datastore": "storag"}, "--json")
    assert (code, found["checks"]["inventory"], found["checks"]["login"]) == (1, "error", "ok")
    assert found["findings"] == [
        {
            "check": "inventory",
            "level": "error",
            "key": "placement.datastore",
            "cause": "vCenter has no datastore named 'storag'.",
            "remedy": "Did you mean storage?",
        }
    ]
    code, found = run({"network": REMOVE}, "--json")
    assert (code, found["checks"]["login"], found["findings"][0]["key"]) == (2, "skipped", "network")
    assert run({}, name="none")[0] == 2
