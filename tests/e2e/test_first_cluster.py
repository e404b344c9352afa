"""The dev stack as the README has a newcomer build it, from `make lab` to `kubewright lab down`."""

import asyncio
import base64
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from tests.e2e import workloads
from tests.e2e.probe import Writer
from tests.e2e.stack import ROOT, Stack, eventually, run, succeeded

from kubewright.operations.stack import Stack as Stored
from kubewright.pki import Pair
from kubewright.trust import Trust, labels
from kubewright_lab import addresses, cgroups, environment, network
from kubewright_lab.paths import STATE
from kubewright_lab.vcenter import VCenter

pytestmark = pytest.mark.e2e

MASTERS = ["cp1", "cp2", "cp3"]
NODES = [*MASTERS, "w1", "w2"]


def checkout_status():
    return subprocess.check_output(["git", "status", "--porcelain"], cwd=ROOT)


@pytest.fixture(scope="module")
def dev(lab, tmp_path_factory):
    stack = Stack("dev", tmp_path_factory.mktemp("dev"))
    stack.status_before = checkout_status()
    stack.outputs.append(
        succeeded(run(["make", "--no-print-directory", "lab"], log=stack.folder / "make.log"))
    )
    stack.save_kubeconfig()
    return stack


def in_a_shell(script):
    """With nothing of the lab's environment but what the README says to type."""
    start = f'eval "$({ROOT}/.venv/bin/kubewright lab env)"'
    unset = [f"--unset={name}" for name in environment.variables() if name != "PATH"]
    return succeeded(run(["env", *unset, "bash", "-ec", f"{start}; {script}"]))


def test_make_lab_ends_with_five_ready_nodes_and_a_line_to_paste(dev):
    pasted = subprocess.check_output(shlex.split(dev.outputs[0].splitlines()[-1]), text=True)
    assert re.findall(r"^(\S+) +Ready ", pasted, re.MULTILINE) == NODES
    assert dev.healthy_members("cp1") == MASTERS
    assert len(dev.holders(MASTERS)) == 1
    dns = dev.get("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns")["items"]
    assert len({pod["spec"]["nodeName"] for pod in dns}) == 2
    assert checkout_status() == dev.status_before
    with VCenter() as vcenter:
        assert list(vcenter.rules().values()) == [[dev.vm(master) for master in MASTERS]]
        assert {vm.folder for vm in vcenter.machines()} == {"kubewright-dev-k8s"}


def test_a_pod_reaches_a_service_on_another_node_by_name(dev):
    workloads.deploy(dev, "web", 1, nodeName="w2")
    workloads.start(dev, "client", "w1")
    eventually(lambda: workloads.reaches(dev, "client", "web"), 20)
    assert dev.kubectl("logs", "client") == "client is here\n"


def test_a_network_policy_blocks_and_allows(dev):
    workloads.deploy(dev, "guarded", 1, nodeName="w2")
    for client in ("friend", "stranger"):
        workloads.start(dev, client, "w1")
        eventually(lambda client=client: workloads.reaches(dev, client, "guarded"), 20)
    spec = {
        "podSelector": {"matchLabels": {"app": "guarded"}},
        "ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "friend"}}}]}],
    }
    dev.apply(
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": "a"},
            "spec": spec,
        }
    )
    eventually(lambda: not workloads.reaches(dev, "stranger", "guarded"), 30)
    assert workloads.reaches(dev, "friend", "guarded")


def test_docker_runs_on_our_containerd_and_leaves_pod_traffic_alone(dev):
    assert (
        dev.on("w1", f"systemctl is-enabled docker; docker run --rm {workloads.IMAGE} echo hi")
        == "enabled\nhi"
    )
    (containerd,) = re.findall(r"^(\d+) .* containerd$", dev.processes(["w1"])["w1"], re.MULTILINE)
    assert dev.on("w1", f"readlink /proc/{containerd}/exe").startswith("/opt/")
    assert dev.try_on("w1", "apt-get install --simulate containerd").stdout.count("Inst containerd") == 0
    dev.on("w2", "systemctl restart docker")
    assert workloads.reaches(dev, "client", "web")


def test_secrets_are_encrypted_in_etcd_and_requests_are_audited(dev):
    dev.kubectl("create", "secret", "generic", "canary", "--from-literal=word=swordfish")
    stored = dev.on("cp2", "kubewright-etcdctl get /registry/secrets/default/canary | cat -v")
    assert "k8s:enc:secretbox:v1:" in stored and "swordfish" not in stored
    log = "".join(
        dev.on(master, "grep canary /var/log/kubernetes/audit/audit.log || true") for master in MASTERS
    )
    assert '"username":"kubewright-admin"' in log
    assert base64.b64encode(b"swordfish").decode() not in log


def test_workers_keep_no_authority_and_no_node_keeps_a_job_or_its_boot_key(dev):
    assert dev.on("w1", "find /etc/kubernetes -type f -printf '%f\\n' | LC_ALL=C sort").split() == [
        "ca.crt",
        "kubelet-config.yaml",
        "kubelet.conf",
    ]
    for node in NODES:
        # A timer's job may be at work.
        eventually(
            lambda node=node: dev.on(node, "find /run -maxdepth 1 -type d -name 'kubewright.*'") == "", 30
        )
        assert (
            dev.on(node, "ssh-keyscan 127.0.0.1 2>/dev/null | grep -v '^#' | cut -d ' ' -f 2")
            == "ssh-ed25519"
        )


def test_many_commands_at_once_stay_within_sshds_sessions(dev):
    site = Stored(dev.stack_command("export", "--show-secrets")).site()

    async def flood():
        return await asyncio.gather(*(site.ssh.run(site.masters[0], ["echo", str(n)]) for n in range(200)))

    assert [int(done.stdout) for done in asyncio.run(flood())] == [*range(200)]


def test_a_second_up_changes_nothing_and_opens_no_connection(dev):
    before = dev.logins(NODES)
    up = "pulumi up --yes --expect-no-changes"
    dev.outputs.append(
        in_a_shell(f"pulumi preview --diff; {up}; pulumi refresh --yes; {up}; kubectl get nodes")
    )
    assert dev.logins(NODES) == before


def test_no_secret_is_in_the_clear(dev):
    dev.masters["generation"] = 2  # Its preview shows every kind of step with all of its inputs.
    succeeded(dev.pulumi("preview", "--diff"))
    del dev.masters["generation"]
    dev.pools["general"]["nodes"]["w3"] = "10.213.0.23"
    dev.config["mirrors"]["files"] += "/nothing"
    assert "w3: install: cannot download" in dev.up_fails("--diff")
    guestinfo = [
        base64.b64decode(value).decode()
        for vm in dev.machines().values()
        for key, value in vm.extra_config.items()
        if key in ("guestinfo.metadata", "guestinfo.userdata")
    ]
    on_disk = [path.read_text() for path in (STATE / "backend").rglob("*.json")]
    public = "\n".join([dev.stack_command("export"), *on_disk, *dev.outputs])

    revealed = json.loads(dev.stack_command("export", "--show-secrets"))["deployment"]["resources"]
    stored = {
        name: Pair(**json.loads(resource["outputs"]["input"]["plaintext"]))
        for resource in revealed
        if (name := resource["urn"].rpartition("/")[2]) in [*labels({}), "admin.1"]
    }
    trust = Trust(stored, {})
    keys = [pair.private for pair in stored.values()] + [addresses.VCENTER_PASSWORD]
    secrets = [max(key.splitlines()[2:4] or [key], key=len) for key in keys]
    secrets += [base64.b64encode(key.encode()).decode()[48:] for key in keys if len(key) > 100]
    steps = [
        json.loads(resource["inputs"]["stdin"]["plaintext"])
        for resource in revealed
        if "Command" in resource["type"]
    ]
    assert len(stored) == 8 and len(guestinfo) == 12 and len(steps) == 20
    assert [secret for secret in secrets + [step[-200:] for step in steps] if secret in public] == []
    assert "PRIVATE KEY" not in public
    assert not [text for text in guestinfo if base64.b64encode(text.encode()).decode() in public]
    assert [secret for secret in secrets if secret in "".join(guestinfo)] == []
    # The one private key in a VM's guestinfo is its first-boot host key.
    assert sorted(text.count("BEGIN") for text in guestinfo) == [0] * 6 + [1] * 6
    assert all(any(trust.boot_key(node, 1).public in text for text in guestinfo) for node in NODES)

    del dev.pools["general"]["nodes"]["w3"]
    dev.config["mirrors"]["files"] = dev.config["mirrors"]["files"].removesuffix("/nothing")
    dev.up()
    assert sorted(dev.machines()) == NODES


def test_the_api_answers_within_ten_seconds_of_losing_the_master_that_holds_its_address(dev):
    (holder,) = dev.holders(MASTERS)
    writer = Writer(dev)
    with writer.writing():
        eventually(lambda: len(writer.acknowledged) > 10)
        dev.power("power_off", holder)
        so_far = len(writer.acknowledged)
        eventually(lambda: len(writer.acknowledged) > so_far + 50, 60)
    print(f"API away {writer.longest_absence()[0]} s")
    assert writer.longest_absence()[0] <= 10
    assert len(dev.holders(set(MASTERS) - {holder})) == 1
    assert not writer.lost(dev)


@pytest.mark.slow
def test_the_cluster_comes_back_unaided_after_a_power_cycle(dev):
    dev.power("power_off", *NODES)
    dev.power("power_on", *NODES)
    eventually(lambda: dev.healthy_members("cp1") == MASTERS)
    # Nodes look Ready from before the cut, so the proof is a new pod on each that reaches the Service.
    for node in NODES:
        eventually(lambda node=node: dev.apply(workloads.pod(f"after-{node}", node)) is None, 180)
    for node in NODES:
        eventually(lambda node=node: workloads.reaches(dev, f"after-{node}", "web"), 240)
    eventually(lambda: dev.ready_nodes() == NODES and len(dev.holders(MASTERS)) == 1, 60)


def test_destroy_leaves_nothing_though_every_node_is_dead(dev):
    dev.power("power_off", *NODES)
    dev.power("delete", "cp2")
    in_a_shell("pulumi destroy --yes --skip-preview")
    dev.kubeconfig.unlink()
    with VCenter() as vcenter:
        assert (vcenter.machines(), vcenter.folders(), vcenter.rules()) == ([], [], {})


def test_lab_down_leaves_no_process_mount_link_or_namespace(dev):
    dev.masters["nodes"], dev.config["workerPools"] = {"cp1": "10.213.0.11"}, {}
    dev.config["mirrors"]["files"] += "/nothing"
    dev.up_fails()  # Far enough to leave a machine running.

    def namespaces():
        listed = subprocess.check_output(["lsns", "--noheadings", "--output=NS,PID,COMMAND"], text=True)
        return {int(line.split()[0]): line for line in listed.splitlines()}

    def processes():
        return subprocess.run(
            ["pgrep", "-f", "kubewright_lab[.]|vcenter-simulato[r]"], capture_output=True
        ).stdout.split()

    machine_pids = [int(path.read_text()) for path in STATE.glob("machines/*/runc.pid")]
    pids = machine_pids + [int(pid) for pid in processes()]
    own = {path.stat().st_ino for path in Path("/proc/self/ns").iterdir()}
    used = {path.stat().st_ino for pid in pids for path in Path(f"/proc/{pid}/ns").iterdir()} - own
    assert machine_pids and used

    succeeded(run(["kubewright", "lab", "down"]))
    eventually(
        lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids) and not used & set(namespaces()), 20
    )
    assert str(STATE) not in Path("/proc/self/mountinfo").read_text()
    assert not Path("/sys/class/net", network.HOST_LINK).exists()
    assert not [
        *Path("/sys/fs/cgroup").glob(cgroups.SUBTREE),
        *Path("/sys/fs/cgroup").glob(f"*/{cgroups.SUBTREE}"),
    ]
    assert not STATE.exists()
