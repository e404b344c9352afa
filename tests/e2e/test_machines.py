"""The machine controller, on one master. CI runs a Machine's life and a destroy."""

import base64
import gzip
import json
import time

import pytest
from tests.e2e import workloads
from tests.e2e.stack import ROOT, address, eventually

from kubewright_lab import addresses, certificates, controller_image, relay
from kubewright_lab.vcenter import VCenter

pytestmark = pytest.mark.e2e
slow = pytest.mark.slow

NAMESPACE = ("--namespace", "kubewright-machines")
OLD, NEW = "v1.33.4", "v1.34.3"
CATALOGUE = """\
items:
- {machineName: small, cpus: 2, memoryGib: 4}
- {machineName: lost, template: missing}
"""


def inventory():
    with VCenter() as vcenter:
        return [vm.moid for vm in vcenter.machines()], vcenter.folders(), vcenter.rules()


@pytest.fixture(scope="module")
def before(lab):
    """What vCenter holds without the cluster. That includes a folder to move it to."""
    with VCenter() as vcenter:
        top = vcenter.service.content.searchIndex.FindByInventoryPath("lab/vm")
        top.CreateFolder("teams")
    yield inventory()
    with VCenter() as vcenter:
        vcenter.service.content.searchIndex.FindByInventoryPath("lab/vm/teams").Destroy()


@pytest.fixture(scope="module")
def vcenter_link(lab):
    with relay.relaying() as link:
        yield link


@pytest.fixture(scope="module")
def cluster(before, new_stack, project, vcenter_link):
    controller_image.publish()
    (project / "vsphere_named_machines.yaml").write_text(CATALOGUE)
    stack = new_stack("machines", project=project).shrink()
    stack.config["addons"] = {"machineController": True, "kubeRouter": False}
    stack.config["machineController"] = {
        "user": addresses.CONTROLLER_USER,
        "server": relay.ADDRESS,
        "ca": (certificates.FOLDER / certificates.CA).read_text(),
        "image": controller_image.IMAGE,
        "addresses": f"{address(100)}-{address(109)}",
    }
    stack.config["drainTimeoutSeconds"] = 20
    stack.set_flag("controllerManager", "node-monitor-grace-period", "25s")
    stack.set_secret("machineControllerPassword", addresses.VCENTER_PASSWORD)
    stack.up()
    return stack


@pytest.fixture
def stack(cluster, request):
    """Leaves what the controller has said beside the lab's logs."""
    yield cluster
    folder = ROOT / "build/machines"
    folder.mkdir(parents=True, exist_ok=True)
    log = ("logs", *NAMESPACE, "deployment/machine-controller")
    questions = [(*log, "--previous"), log, ("get", "machinepools,machines", "--output=yaml")]
    answers = (cluster.try_kubectl(*question, "--request-timeout=3s") for question in questions)
    if cluster.machines().get("cp1"):
        (folder / f"{request.node.name}.log").write_text("".join(a.stdout + a.stderr for a in answers))


def item(kind, name, **spec):
    return {"apiVersion": "kubewright.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def machines(stack):
    return {found["metadata"]["name"]: found for found in stack.get("machines")["items"]}


def condition(found, kind):
    return next((c for c in found.get("status", {}).get("conditions", []) if c["type"] == kind), {})


def vms(stack):
    """Of the Machines, by name."""
    prefix = "machine."
    return {name.removeprefix(prefix): vm for name, vm in stack.machines().items() if name.startswith(prefix)}


def settled(stack, kind, name, seconds=180):
    """Returns the object once the controller says that it is as its present spec asks."""

    def check():
        found = stack.get(kind, name)
        done = condition(found, "UpToDate" if kind == "machine" else "Ready")
        assert found.get("status", {}).get("observedGeneration") == found["metadata"]["generation"], found
        assert done.get("status") == condition(found, "Ready").get("status") == "True", found["status"]
        return found

    return eventually(check, seconds)


def change(stack, kind, name, **spec):
    stack.kubectl("patch", kind, name, "--type=merge", "--patch", json.dumps({"spec": spec}))


def pool_has(stack, count, seconds=240):
    settled(stack, "machinepool", "web", seconds)
    names = sorted(machines(stack))
    assert len(names) == count
    assert sorted(vms(stack)) == names
    assert stack.ready_nodes() == sorted(stack.nodes()) == ["cp1", *names]
    return names


def events(stack, name):
    found = stack.get("events", f"--field-selector=involvedObject.name={name},source=machine-controller")
    return [event["message"] for event in found["items"]]


def test_a_machine_becomes_a_ready_node(stack):
    stack.apply(item("Machine", "m1", machineName="small", labels={"team": "a"}, taints=["a=b:NoSchedule"]))
    status = settled(stack, "machine", "m1")["status"]
    assert (status["phase"], status["address"], status["kubeletVersion"]) == ("Ready", address(100), NEW)
    assert stack.ready_nodes() == ["cp1", "m1"]
    assert (vms(stack)["m1"].cpus, vms(stack)["m1"].folder) == (2, stack.machines()["cp1"].folder)

    master, node = stack.nodes().values()
    assert node["metadata"]["labels"]["team"] == "a"
    # Kubernetes takes its own taint off only some time after the Node is Ready.
    assert {"key": "a", "value": "b", "effect": "NoSchedule"} in node["spec"]["taints"]
    ours = [
        {key for key in n["metadata"]["annotations"] if key.startswith("kubewright.io/")}
        for n in (master, node)
    ]
    assert ours[0] == ours[1] != set()
    assert "Cloning a VM" in stack.kubectl("describe", "machine", "m1")

    workloads.start(stack, "hello", "m1")
    eventually(
        lambda: stack.try_kubectl("logs", "hello").stdout == "hello is here\n", 30
    )  # over verified TLS
    stack.kubectl("delete", "pod", "hello")
    assert stack.on("machine.m1", "ls /etc/kubernetes/pki; ls /etc/kubernetes/join.conf || true") == "ca.crt"


@slow
def test_the_controller_holds_no_key_of_the_cluster(stack):
    secrets = stack.get("secrets", *NAMESPACE)["items"]
    held = "".join(opened(data) for secret in secrets for data in secret["data"].values())
    assert "BEGIN OPENSSH PRIVATE KEY" in held  # The Machine's own, so this does read the ledger.
    for label in ("kubernetes-ca.1", "etcd-ca.1", "ssh.1", "host-key-seed.1", "secrets-key.1"):
        lines = stack.credential(label)["private"].splitlines()
        assert lines[len(lines) // 2] not in held


def opened(data):
    raw = base64.b64decode(data)
    return (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode()


@slow
def test_the_stack_leaves_machines_alone_and_refuses_to_collide(stack):
    assert stack.status()["attention"] == []
    stack.pools["general"]["nodes"] = {"m1": address(21)}
    assert "a Machine has this name" in stack.refused()
    stack.shrink()
    stack.config["addons"]["machineController"] = False
    section = stack.config.pop("machineController")
    assert "nothing would look after Machine m1" in stack.refused()
    assert "nothing would look after Machine m1" in stack.up_fails()
    stack.config["addons"]["machineController"], stack.config["machineController"] = True, section
    assert stack.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes").returncode == 0


@slow
def test_bad_machines_are_refused_and_touch_nothing(stack):
    bad = {
        "cp1": ({}, "the cluster has a node of this name"),
        "ahead": ({"kubeletVersion": "v1.35.0"}, "is ahead of the control plane"),
        "unknown": ({"machineName": "huge"}, "there is no huge"),
        "lost": ({"machineName": "lost"}, "vCenter has no 'missing' there"),
    }
    stack.apply(*(item("Machine", name, **spec) for name, (spec, _) in bad.items()))
    for name, (_, words) in bad.items():
        eventually(
            lambda n=name, w=words: w in condition(stack.get("machine", n), "UpToDate").get("message", "")
        )
    assert "Traceback" not in stack.kubectl("describe", "machines")
    stack.kubectl("delete", "machine", *bad)
    assert (sorted(stack.machines()), stack.ready_nodes()) == (["cp1", "machine.m1"], ["cp1", "m1"])


@slow
def test_a_new_size_waits_for_a_drain_that_respects_budgets(stack):
    moid = vms(stack)["m1"].moid
    there = {"nodeSelector": {"team": "a"}, "tolerations": [{"key": "a", "operator": "Exists"}]}
    workloads.deploy(stack, "held", 1, available=1, **there)
    change(stack, "machine", "m1", cpus=3, labels={"team": None, "tier": "b"})
    eventually(lambda: "held by the disruption budget held" in "".join(events(stack, "m1")))
    assert vms(stack)["m1"].cpus == 2
    stack.kubectl("delete", "poddisruptionbudget", "held")
    settled(stack, "machine", "m1", 240)
    assert (vms(stack)["m1"].moid, vms(stack)["m1"].cpus) == (moid, 3)
    node = stack.nodes()["m1"]
    assert {"team", "tier"} & {*node["metadata"]["labels"]} == {"tier"}
    assert not node["spec"].get("unschedulable")
    stack.kubectl("delete", "deployment", "held")


@slow
def test_a_new_generation_gets_a_new_vm_at_the_same_address(stack):
    moid = vms(stack)["m1"].moid
    change(stack, "machine", "m1", generation=2)
    assert settled(stack, "machine", "m1")["status"]["address"] == address(100)
    assert vms(stack)["m1"].moid != moid


@slow
def test_a_machine_follows_a_rotation_of_the_cas(stack):
    moid = vms(stack)["m1"].moid
    stack.kubewright("rotate", "ca", "--yes")
    stack.save_kubeconfig()
    eventually(lambda: stack.get("machine", "m1")["status"]["keys"] == {"ca": 3}, 180)
    assert (
        stack.on("machine.m1", "cat /etc/kubernetes/pki/ca.crt")
        == stack.credential("kubernetes-ca.2")["public"].strip()
    )
    workloads.start(stack, "hello", "m1")
    eventually(lambda: stack.try_kubectl("logs", "hello").stdout == "hello is here\n", 30)
    stack.kubectl("delete", "pod", "hello")
    assert vms(stack)["m1"].moid == moid


@slow
def test_a_restore_keeps_the_machines_of_its_snapshot(stack):
    moid, uid = vms(stack)["m1"].moid, stack.nodes()["m1"]["metadata"]["uid"]
    snapshot = stack.kubewright("backup").strip()
    stack.kubectl("delete", "secrets", *NAMESPACE, "--selector=kubewright.io/machine")
    stack.kubewright("restore", snapshot, "--yes")
    stack.kubectl("delete", "pods", "--all", *NAMESPACE)  # The next one has only the restored state to go by.
    change(stack, "machine", "m1", labels={"restored": "yes"})
    settled(stack, "machine", "m1")
    assert (vms(stack)["m1"].moid, stack.nodes()["m1"]["metadata"]["uid"]) == (moid, uid)


@slow
def test_machines_move_with_the_masters_folder_and_are_not_left_in_it(stack):
    was = vms(stack)["m1"]
    stack.masters["placement"] = {"folder": "teams"}
    stack.pools["general"]["nodes"] = {"w1": address(21)}
    assert "the masters would leave the folder of m1" in stack.refused()
    stack.shrink().up()
    stack.kubectl("rollout", "status", *NAMESPACE, "deployment/machine-controller", "--timeout=120s")
    change(stack, "machine", "m1", diskGib=70)
    settled(stack, "machine", "m1")
    assert (vms(stack)["m1"].moid, vms(stack)["m1"].folder) == (was.moid, f"teams/{was.folder}")


@slow
def test_deleting_a_machine_takes_its_node_vm_and_state(stack):
    stack.kubectl("delete", "machine", "m1", "--timeout=180s")
    assert (vms(stack), sorted(stack.nodes())) == ({}, ["cp1"])
    eventually(lambda: not stack.get("secrets", *NAMESPACE, "--selector=kubewright.io/machine")["items"], 60)


@slow
def test_with_no_machines_left_it_can_be_switched_off_and_on(stack):
    stack.apply(item("MachinePool", "web", replicas=0))
    pool_has(stack, 0)
    stack.kubectl("delete", "machinepools,machines", "--all", "--timeout=60s")
    section, stack.config["addons"]["machineController"] = stack.config.pop("machineController"), False
    stack.up()
    eventually(lambda: "kubewright" not in stack.kubectl("get", "namespaces,crds", "--output=name"))
    stack.config["addons"]["machineController"], stack.config["machineController"] = True, section
    stack.up()


@slow
def test_a_controller_killed_in_a_create_leaves_one_vm(stack):
    stack.apply(item("Machine", "m2", dhcp=True))
    first = eventually(lambda: vms(stack).get("m2"))
    container = stack.on("cp1", "crictl ps --quiet --name machine-controller")
    stack.on("cp1", f"crictl stop --timeout 0 {container}")
    status = settled(stack, "machine", "m2", 240)["status"]
    with VCenter() as vcenter:
        assert [vm.name for vm in vcenter.machines()] == [stack.vm("cp1"), stack.vm("machine.m2")]
        assert not vcenter.exists(first.moid)
    assert int(status["address"].rpartition(".")[2]) in addresses.LEASED
    assert stack.ready_nodes() == ["cp1", "m2"]
    stack.kubectl("delete", "machine", "m2", "--timeout=180s")


@slow
def test_a_pool_scales_from_none_to_three(stack):
    template = {"machineName": "small", "kubeletVersion": OLD}
    stack.apply(item("MachinePool", "web", replicas=0, template=template))
    pool_has(stack, 0)
    stack.kubectl("scale", "machinepool", "web", "--replicas=3")
    pool_has(stack, 3)
    assert len({found["status"]["address"] for found in machines(stack).values()}) == 3


@slow
def test_a_new_version_rolls_the_pool_one_at_a_time(stack):
    moids, most = {name: vm.moid for name, vm in vms(stack).items()}, 0
    assert {stack.nodes()[name]["status"]["nodeInfo"]["kubeletVersion"] for name in moids} == {OLD}
    change(stack, "machinepool", "web", template={"kubeletVersion": NEW})

    def rolled():
        nonlocal most
        nodes = stack.nodes().values()
        most = max(most, cordoned := sum(bool(node["spec"].get("unschedulable")) for node in nodes))
        return not cordoned and {node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes} == {NEW}

    eventually(rolled, 300)
    assert most == 1
    pool_has(stack, 3)
    assert {name: vm.moid for name, vm in vms(stack).items()} == moids


@slow
def test_with_vcenter_unreachable_nothing_is_deleted(stack, vcenter_link):
    names = sorted(machines(stack))
    vcenter_link.up = False
    try:
        eventually(
            lambda: condition(stack.get("machinepool", "web"), "Healing")["reason"] == "VCenterUnreachable",
            60,
        )
        stack.power("power_off", f"machine.{names[0]}")
        change(stack, "machinepool", "web", replicas=1, notReadySeconds=30)
        eventually(lambda: names[0] not in stack.ready_nodes())
        time.sleep(40)  # Past the limit.
        now = machines(stack)
        assert sorted(now) == sorted(vms(stack)) == names
        assert not any("deletionTimestamp" in found["metadata"] for found in now.values())
        assert {condition(found, "Exists")["status"] for found in now.values()} == {"Unknown"}
    finally:
        vcenter_link.up = True


@slow
def test_the_pool_then_scales_down_to_one(stack):
    dead, *alive = sorted(machines(stack))
    assert dead not in stack.ready_nodes()
    assert pool_has(stack, 1)[0] in alive


@slow
def test_a_vm_that_is_deleted_in_vcenter_is_replaced(stack):
    stack.apply(
        item("MachinePool", "web", replicas=1, notReadySeconds=3600, template={"machineName": "small"})
    )
    (lost,) = pool_has(stack, 1)
    stack.power("delete", f"machine.{lost}")
    eventually(lambda: lost not in machines(stack), 150)
    assert pool_has(stack, 1) != [lost]
    assert f"Machine {lost}, as its VM is gone." in events(stack, "web")


@slow
def test_a_node_that_stays_down_is_replaced(stack):
    stack.apply(item("MachinePool", "web", replicas=1, notReadySeconds=30, template={"machineName": "small"}))
    (dead,) = pool_has(stack, 1)
    stack.power("power_off", f"machine.{dead}")
    eventually(lambda: dead not in machines(stack), 150)
    assert pool_has(stack, 1) != [dead]
    assert f"Machine {dead}, as its Node has not been Ready for 30 seconds." in events(stack, "web")


def test_a_destroy_of_a_dead_cluster_leaves_the_inventory_as_it_was(stack, before):
    assert vms(stack)
    stack.power("power_off", "cp1")
    stack.destroy()
    assert inventory() == before
