"""One cluster through a working life: upgraded, resized, relabelled, reconfigured and scaled."""

import json
import re

import pytest
from tests.e2e import inventory, workloads
from tests.e2e.probe import undisturbed
from tests.e2e.stack import address, eventually

pytestmark = pytest.mark.e2e

MASTERS = ["cp1", "cp2", "cp3"]
NODES = [*MASTERS, "w1", "w2"]
LOCK = "weave.works/kured-node-lock"


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("changes")
    stack.config["kubernetesVersion"] = "v1.33.4"
    # The probe calls from w1, which no scenario here reboots.
    stack.config["workerPools"] = {
        "edge": {"nodes": {"w1": address(21)}},
        "general": {"nodes": {"w2": address(22)}},
    }
    stack.up()
    workloads.deploy(stack, "web", 2, available=1)
    return stack


def ours(node):
    annotations = node["metadata"]["annotations"]
    return {
        key.partition("/")[2]: value for key, value in annotations.items() if key.startswith("kubewright.io/")
    }


def taints(node):
    return sorted(taint["key"] for taint in node["spec"].get("taints", []))


def test_upgrade_by_a_minor_version(stack):
    stack.config["kubernetesVersion"] = "v1.34.3"
    assert "upgrade cp1, cp2, cp3 in turn" in stack.preview()
    with undisturbed(stack, "web", "w1"):
        output = stack.up()
    assert stack.ready_nodes() == NODES
    for node in stack.nodes().values():
        assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"
        assert ours(node)["kubelet-version"] == ours(node)["control-plane-version"] == "v1.34.3"
        assert not node["spec"].get("unschedulable")
    pods = stack.get("pods", "-n", "kube-system")["items"]
    images = [pod["spec"]["containers"][0]["image"] for pod in pods]
    assert [image.rpartition(":")[2] for image in images if "k8s.io/kube-" in image] == ["v1.34.3"] * 14

    def started(node, program):
        return float(stack.on(node, f"cut -d ' ' -f 22 /proc/$(pgrep -ox {program})/stat"))

    servers = max(started(name, "kube-apiserver") for name in MASTERS)
    assert servers < min(started(name, "kubelet") for name in ("w1", "w2"))
    assert output.rindex("/back updated") < output.index("/kubelet created")
    assert [item["reason"] for item in stack.backups()].count("before-upgrade") == 1


def test_unsafe_edits_are_refused_in_the_preview(stack):
    before = json.dumps(stack.config)
    stack.config["kubernetesVersion"] = "v1.33.4"
    stack.config["network"]["podSubnet"] = "10.245.0.0/16"
    stack.pools["general"]["nodes"]["w2"] = address(29)
    refusal = stack.refused()
    stack.config = json.loads(before)
    for key in ("kubernetesVersion: v1.33.4 is a downgrade", "network.podSubnet: ", "general.nodes.w2: "):
        assert key in refusal


@pytest.mark.slow
def test_resize(stack):
    before = stack.machines()
    stack.masters.update(cpus=3, diskGib=45)
    stack.pools["general"].update(memoryGib=6)
    stack.pools["edge"].update(diskGib=70)
    with undisturbed(stack, "web", "w1"):
        stack.up()
    after = stack.machines()
    assert [after[name].cpus for name in MASTERS] == [3, 3, 3] and after["w2"].memory_mib == 6144
    assert [name for name in NODES if after[name].booted_at == before[name].booted_at] == ["w1"]
    assert {name: vm.moid for name, vm in after.items()} == {name: vm.moid for name, vm in before.items()}
    assert json.loads(ours(stack.nodes()["w1"])["machine-config"])["diskGib"] == 70
    assert stack.healthy_members("cp1") == MASTERS


@pytest.mark.slow
def test_labels_and_taints_follow_the_config_and_leave_others_alone(stack):
    stack.kubectl("label", "node", "w2", "theirs=yes")
    stack.kubectl("taint", "node", "w2", "theirs:PreferNoSchedule")
    stack.kubectl("cordon", "w2")
    logins = stack.logins(["w1", "w2"])
    stack.pools["general"].update(labels={"tier": "gold", "old": "x"}, taints=["gpu=yes:PreferNoSchedule"])
    stack.up()
    node = stack.nodes()["w2"]
    assert node["metadata"]["labels"]["tier"] == "gold" and "gpu" in taints(node)
    stack.pools["general"].update(labels={"tier": "silver"}, taints=[])
    stack.up()
    node = stack.nodes()["w2"]
    labels = node["metadata"]["labels"]
    assert (labels["tier"], labels["theirs"], "old" in labels) == ("silver", "yes", False)
    assert taints(node) == ["node.kubernetes.io/unschedulable", "theirs"]
    assert stack.logins(["w1", "w2"]) == logins
    assert {*ours(node)} == {
        "master-ip",
        "control-plane-version",
        "kubelet-version",
        "machine-config",
        "instance-status",
    }
    stack.kubectl("uncordon", "w2")


@pytest.mark.slow
def test_a_setting_that_breaks_a_master_stops_there_and_taking_it_back_repairs_it(stack):
    others = stack.processes(["cp2", "cp3"])
    stack.set_flag("apiServer", "no-such-flag", "1")
    failure = stack.up_fails()
    assert (
        "unknown flag: --no-such-flag" in failure and "cp1: healthy: kube-apiserver is not healthy" in failure
    )
    assert stack.kubectl("get", "--raw", "/readyz") == "ok"
    stack.unset_flag("apiServer", "no-such-flag")
    assert "repair cp1" in stack.up()
    assert stack.processes(["cp2", "cp3"]) == others
    assert "no-such-flag" not in stack.on("cp1", "pgrep -a kube-apiserver")


@pytest.mark.slow
def test_extra_arguments_and_certificate_names_come_and_go(stack):
    flags = {
        "apiServer": ("kube-apiserver", "event-ttl", "2h"),
        "controllerManager": ("kube-controller", "terminated-pod-gc-threshold", "77"),
        "scheduler": ("kube-scheduler", "v", "1"),
        "kubelet": ("kubelet", "max-pods", "99"),
        "etcd": ("etcd", "quota-backend-bytes", "4294967296"),
    }

    def present():
        found = [
            f"--{flag}={value}" in stack.on("cp3", f"pgrep -ax {name}")
            for name, flag, value in flags.values()
        ]
        names = stack.on("cp3", "openssl s_client 127.0.0.1:6443 </dev/null | openssl x509 -noout -text")
        return {*found, "api.lab.test" in names, stack.nodes()["w2"]["status"]["capacity"]["pods"] == "99"}

    for part, (_, flag, value) in flags.items():
        stack.set_flag(part, flag, value)
    stack.masters["certificateNames"] = ["api.lab.test"]
    stack.config["versions"]["pause"] = "3.10"
    stack.config["network"]["dnsServers"] = [address(1), address(254)]
    stack.up()
    assert stack.on("w2", "cat /etc/resolv.conf").split()[1::2] == [address(1), address(254)]
    assert stack.on("w2", "crictl inspecti registry.k8s.io/pause:3.10")
    assert present() == {True}
    for part, (_, flag, _) in flags.items():
        stack.unset_flag(part, flag)
    del stack.masters["certificateNames"]
    stack.up()
    assert present() == {False}


def test_addons_are_switched_on_and_off(stack):
    def daemon_sets():
        return sorted(
            item["metadata"]["name"] for item in stack.get("daemonsets", "-n", "kube-system")["items"]
        )

    running = stack.processes(NODES)
    stack.config["addons"] = {"kured": True, "kubeRouter": False}
    stack.up()
    assert daemon_sets() == ["flannel", "kube-proxy", "kured"]
    assert stack.processes(NODES) == running
    account = "--as=system:serviceaccount:kube-system:kured"
    assert (
        stack.kubectl("auth", "can-i", "update", "daemonset/kured", "-n", "kube-system", account) == "yes\n"
    )
    assert stack.try_on("cp1", "kubewright-reboot wanted").returncode == 1
    stack.on("cp1", "touch /run/reboot-required; kubewright-reboot wanted; rm /run/reboot-required")


def test_adding_workers_changes_nothing_on_any_other_node(stack):
    running, logins = stack.processes(NODES), stack.logins(["w1", "w2"])
    stack.pools["batch"] = {"nodes": {"w3": address(23), "w4": address(24)}, "maxUnavailable": 2}
    output = stack.up()
    assert stack.ready_nodes() == [*NODES, "w3", "w4"]
    assert (stack.processes(NODES), stack.logins(["w1", "w2"])) == (running, logins)
    assert not re.search(r"k8s/(cp\d|w[12])/", output)


def test_a_drain_that_cannot_finish_names_the_pod_and_the_budget_and_uncordons(stack):
    def lock():
        return stack.get("daemonset", "kured", "-n", "kube-system")["metadata"]["annotations"].get(LOCK)

    workloads.deploy(stack, "stubborn", 1, available=1, nodeName="w3")
    stack.config["drainTimeoutSeconds"] = 10
    del stack.pools["batch"]["nodes"]["w3"]
    # With this flag the engine goes on to its deletions after a failure.
    failure = stack.up_fails("--continue-on-error")
    assert re.search(r"pod default/stubborn-\S+ is held by the disruption budget stubborn", failure)
    assert "w3" in stack.machines() and not stack.nodes()["w3"]["spec"].get("unschedulable")
    assert "kubewright" in lock()

    stack.kubectl("delete", "deployment,poddisruptionbudget", "stubborn")
    del stack.config["drainTimeoutSeconds"]
    stack.up()
    assert "w3" not in {*stack.machines(), *stack.nodes()}
    assert lock() is None


@pytest.mark.slow
def test_a_new_template_changes_no_vm_until_a_generation_rolls_it(stack):
    before = stack.machines()
    stack.config["placement"]["template"] = inventory.copy_template("debian-13", "debian-13-next")
    stack.up()
    assert stack.machines() == before
    stack.pools["batch"].update(generation=2, nodes={"w4": address(34)})
    stack.up()
    after = stack.machines()
    assert [name for name in after if after[name].moid != before[name].moid] == ["w4"]
    assert {"type": "InternalIP", "address": address(34)} in stack.nodes()["w4"]["status"]["addresses"]


@pytest.mark.slow
def test_a_vm_that_holds_a_foreign_disk_keeps_it_and_is_not_deleted(stack):
    inventory.attach_disk(stack.vm("w4"))
    stack.refresh()
    stack.pools["batch"]["cpus"] = 2
    stack.up()
    pool = stack.pools.pop("batch")
    assert "w4 holds disks that are not its own" in stack.up_fails()
    inventory.detach_disk(stack.vm("w4"))
    assert "Run `pulumi refresh`, and then" in stack.up_fails()
    stack.pools["batch"] = pool
    stack.refresh()
    stack.up()
    assert not stack.nodes()["w4"]["spec"].get("unschedulable")


@pytest.mark.slow
def test_removing_a_pool_and_an_addon(stack):
    del stack.pools["batch"], stack.config["addons"]
    assert "w4 will be drained and deleted" in stack.up()
    assert stack.ready_nodes() == sorted(stack.machines()) == NODES
    eventually(
        lambda: stack.get("daemonset", "kube-router", "-n", "kube-system")["status"]["numberReady"] == 5
    )
    assert "NotFound" in stack.try_kubectl("get", "daemonset", "kured", "-n", "kube-system").stderr
