"""One cluster between updates: its status, repairs, etcd's space, short-lived credentials and new keys."""

import asyncio
import base64
import json
import re

import asyncssh
import pytest
from tests.e2e import data, workloads
from tests.e2e.probe import undisturbed
from tests.e2e.stack import address, eventually

pytestmark = pytest.mark.e2e

MASTERS = ["cp1", "cp2", "cp3"]
NODES = [*MASTERS, "w1"]
QUOTA = 48 * 2**20


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack("upkeep")
    stack.config["docker"] = False
    stack.pools["general"]["nodes"] = {"w1": address(21)}
    stack.set_flag("etcd", "quota-backend-bytes", QUOTA)
    assert stack.up().count("backups do not leave the cluster") > 0
    assert "backups do not leave the cluster" not in stack.outputs[-1]
    workloads.deploy(stack, "web", 2)
    data.write(stack, "first", "second")
    return stack


def services(stack, nodes):
    """Without the two that restart by themselves when they lose a lease."""
    return [
        re.sub(r".* kube-(controller|scheduler)\n?", "", text + "\n")
        for text in stack.processes(nodes).values()
    ]


def test_status_of_a_sound_cluster(stack):
    status = stack.status()
    nodes = status["nodes"]
    assert status["attention"] == [] and [*nodes] == NODES
    assert {(n["vm"], n["ssh"], n["ready"], n["kubelet"]) for n in nodes.values()} == {
        ("on", True, True, "v1.34.3")
    }
    assert sorted(nodes[name]["etcd"] for name in MASTERS) == ["healthy", "healthy", "leader"]
    assert [name for name in NODES if nodes[name]["holds_address"]] == stack.holders(MASTERS)
    assert "All is well" in stack.kubewright("status")
    assert len(json.loads(stack.kubewright("certs", "--json"))) == 4 + 3 * 12 + 2


@pytest.mark.slow
def test_repair_puts_files_and_services_right(stack):
    files = ["/etc/etcd/etcd.conf", "/etc/kubernetes/manifests/kube-scheduler.yaml"]
    written, others = stack.on("cp2", f"cat {' '.join(files)}"), services(stack, ["cp1", "cp3"])
    web = data.containers(stack, "-l", "app=web")
    stack.on("cp2", f"echo ETCD_LOG_LEVEL=loud >>{files[0]}; systemctl restart etcd; echo rot >{files[1]}")
    stack.on(
        "w1", "chmod 666 /etc/kubernetes/kubelet-config.yaml; rm /etc/crictl.yaml; systemctl stop kubelet"
    )
    nodes = stack.status()["nodes"]
    assert (nodes["cp2"]["drifted"], nodes["cp2"]["etcd"]) == (files, "down")
    assert nodes["w1"]["drifted"] == ["/etc/crictl.yaml", "/etc/kubernetes/kubelet-config.yaml"]
    assert nodes["w1"]["stopped"] == ["kubelet"]
    stack.kubewright("repair", "w1")
    stack.kubewright("repair", "cp2")
    eventually(lambda: stack.status()["attention"] == [], 30)
    assert stack.on("cp2", f"cat {' '.join(files)}") == written
    assert (services(stack, ["cp1", "cp3"]), data.containers(stack, "-l", "app=web")) == (others, web)


def test_the_space_alarm_is_shown_and_cleared(stack):
    before = data.read(stack)
    fill = (
        "for _ in {1..200}; do head -c 1000000 /dev/zero | tr '\\0' x | kubewright-etcdctl put /filler; done"
    )
    assert "database space exceeded" in stack.try_on("cp1", fill).stderr
    assert "space exceeded" in stack.try_kubectl("create", "configmap", "refused").stderr
    assert "NOSPACE" in stack.kubewright_fails("etcd", "status")
    assert "Run `kubewright etcd defrag`" in stack.kubewright_fails("status")
    stack.kubewright("backup")
    stack.kubewright("etcd", "defrag")
    members = json.loads(stack.kubewright("etcd", "status", "--json"))
    assert [member["size"] < QUOTA / 2 for member in members] == [True] * 3
    eventually(lambda: stack.try_kubectl("create", "configmap", "accepted").returncode == 0)
    assert data.read(stack) == before
    eventually(lambda: stack.status()["attention"] == [])


def test_a_timer_defragments_only_when_it_is_worth_it_and_keeps_to_the_lock(stack):
    def defragmentations():
        return stack.on(
            "cp1", "journalctl -u etcd -o cat | grep -c 'finished defragmenting directory' || true"
        )

    before = defragmentations()
    stack.on("cp1", "systemctl start kubewright@defrag")
    stack.on("cp2", "kubewright-turn take other 60; touch /run/reboot-required")
    assert "it is the turn of other" in stack.try_on("cp2", "kubewright-reboot wanted").stderr
    assert stack.try_on("cp1", "kubewright-turn take me 60").returncode == 1
    assert stack.try_on("cp3", "kubewright-turn release me; kubewright-turn free me").returncode == 1
    stack.on("cp3", "kubewright-turn release other")
    stack.on("cp2", "kubewright-reboot wanted; rm /run/reboot-required")
    assert defragmentations() == before
    stack.kubewright("etcd", "defrag")
    assert int(defragmentations()) == int(before) + 1


def test_a_short_lived_credential_has_the_rights_of_its_group(stack):
    file = stack.folder / "oncall.conf"
    file.write_text(stack.kubewright("kubeconfig", "--user", "oncall", "--group", "viewers", "--ttl", "8h"))
    stack.kubectl("create", "clusterrolebinding", "viewers", "--clusterrole=view", "--group=viewers")
    assert "web" in stack.kubectl("--kubeconfig", str(file), "get", "deployments")
    assert 'User "oncall" cannot' in stack.try_kubectl("--kubeconfig", str(file), "get", "secrets").stderr


def serving_certificate(stack, node):
    """Verified against the cluster's CA, for the node's address."""
    check = f"-CAfile /etc/kubernetes/pki/ca.crt -verify_return_error -verify_ip {address(21)}"
    return stack.on(
        node, f"set -o pipefail; openssl s_client {check} {address(21)}:10250 </dev/null | openssl x509"
    )


def test_a_kubelet_gets_a_serving_certificate_for_its_own_names_alone(stack):
    first = serving_certificate(stack, "w1")
    for name, names in {
        "greedy": f"DNS:w1,IP:{address(21)},DNS:kubernetes",
        "other": f"DNS:w1,IP:{address(10)}",
    }.items():
        request = stack.on(
            "w1",
            "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null "
            f"-subj /O=system:nodes/CN=system:node:w1 -addext subjectAltName={names} | base64 -w0",
        )
        spec = {
            "request": request,
            "signerName": "kubernetes.io/kubelet-serving",
            "usages": ["digital signature", "server auth"],
        }
        item = {
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": name},
            "spec": spec,
        }
        stack.kubectl(
            "create", "--filename=-", "--as=system:node:w1", "--as-group=system:nodes", stdin=json.dumps(item)
        )
    stack.on("w1", "rm /var/lib/kubelet/pki/kubelet-server-current.pem; systemctl restart kubelet")

    def renewed():
        stack.on("cp1", "systemctl start kubewright@approve")
        return serving_certificate(stack, "w1") != first

    eventually(renewed)
    assert [stack.get("csr", name)["status"] for name in ("greedy", "other")] == [{}, {}]


def logs_in(key):
    async def connect():
        options = {"known_hosts": None, "config": None, "agent_path": None, "username": "kubewright"}
        async with asyncssh.connect(address(21), client_keys=[asyncssh.import_private_key(key)], **options):
            return True

    try:
        return asyncio.run(connect())
    except asyncssh.PermissionDenied:
        return False


def token_works(stack, token):
    config = json.loads(stack.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token}
    (file := stack.folder / "token.conf").write_text(json.dumps(config))
    return stack.try_kubectl("--kubeconfig", str(file), "auth", "whoami").returncode == 0


def test_rotating_the_ssh_key(stack):
    before, running, old = data.read(stack), services(stack, NODES), stack.credential("ssh.1")["private"]
    stack.kubewright("rotate", "ssh", "--yes", "--one-phase")
    new = stack.credential("ssh.2")["private"]
    assert logs_in(old) and logs_in(new)
    assert "`kubewright rotate`" in stack.preview()
    assert "under way" in stack.kubewright_fails("rotate", "service-account", "--yes")
    stack.kubewright("rotate", "--yes")
    assert logs_in(new) and not logs_in(old)
    assert (data.read(stack), services(stack, NODES)) == (before, running)


@pytest.mark.slow
def test_rotating_the_authorities_and_the_secrets_key(stack):
    before, web = data.read(stack), data.containers(stack, "-l", "app=web")
    stack.kubewright("backup", "--output", str(stack.folder / "old-keys.db"))
    (old := stack.folder / "old.conf").write_text(stack.kubeconfig.read_text())
    stack.on("cp1", "cp /etc/etcd/client.{crt,key} /root")
    stack.kubectl("create", "serviceaccount", "writer")
    stack.kubectl(
        "create", "clusterrolebinding", "writer", "--clusterrole=edit", "--serviceaccount=default:writer"
    )
    # As a pod that was started before: it has a token, and knows only the old CA.
    with undisturbed(stack, "web", "w1", stack.kubectl("create", "token", "writer").strip()):
        stack.kubewright("rotate", "ca", "secrets", "--yes")
        stack.save_kubeconfig()
    assert "Plan:" not in stack.up()
    assert (data.read(stack), data.containers(stack, "-l", "app=web")) == (before, web)
    assert stack.status()["attention"] == []
    stack.kubectl("logs", "deployment/web")

    assert "must be logged in" in stack.try_kubectl("--kubeconfig", str(old), "get", "nodes").stderr
    etcd = "curl -fsS --cacert /etc/etcd/ca.crt --cert {0}/client.crt --key {0}/client.key https://127.0.0.1:2379/health"
    assert stack.on("cp1", etcd.format("/etc/etcd")) and stack.try_on("cp1", etcd.format("/root")).returncode
    assert secrets_keys(stack) == ({"key2"}, {"key2"})
    published = stack.get("configmap", "extension-apiserver-authentication", "-n", "kube-system")["data"]
    assert published["client-ca-file"] == stack.credential("kubernetes-ca.2")["public"]
    assert stack.credential("kubernetes-ca.1") is None
    stack.with_old_keys = before


def secrets_keys(stack):
    """Those that etcd's Secrets are encrypted with, and those that the API servers know."""
    stored = stack.on(
        "cp1",
        "kubewright-etcdctl get --prefix /registry/secrets/ | grep -ao '^k8s:enc:secretbox:v1:key[0-9]*'",
    )
    known = "".join(stack.on(name, "cat /etc/kubernetes/policies/encryption.yaml") for name in MASTERS)
    return {*re.findall(r"key\d+", stored)}, {*re.findall(r'"(key\d+)"', known)}


@pytest.mark.slow
def test_a_backup_from_before_the_rotation_restores(stack):
    data.write(stack, "first", "later")
    stack.kubewright("restore", str(stack.folder / "old-keys.db"), "--yes")
    assert data.read(stack) == stack.with_old_keys
    assert secrets_keys(stack) == ({"key2"}, {"key2"})
    assert stack.status()["attention"] == []


@pytest.mark.slow
def test_rotating_the_service_account_key(stack):
    def legacy():
        return base64.b64decode(stack.get("secret", "legacy").get("data", {}).get("token", "")).decode()

    metadata = {"name": "legacy", "annotations": {"kubernetes.io/service-account.name": "default"}}
    stack.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/service-account-token",
            "metadata": metadata,
        }
    )
    before, system = data.read(stack), data.containers(stack, "-n", "kube-system", "-l", "k8s-app")
    old = [eventually(legacy), stack.kubectl("create", "token", "default").strip()]
    assert [token_works(stack, token) for token in old] == [True, True]
    with undisturbed(stack, "web", "w1"):
        stack.kubewright("rotate", "service-account", "--yes")
    mounted = stack.kubectl(
        "exec", "deployment/web", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token"
    )
    assert [token_works(stack, token) for token in [*old, legacy(), mounted]] == [False, False, True, True]
    assert (data.read(stack), data.containers(stack, "-n", "kube-system", "-l", "k8s-app")) == (
        before,
        system,
    )
    workloads.deploy(stack, "afterwards", 1)
    workloads.start(stack, "client", "w1")
    eventually(lambda: workloads.reaches(stack, "client", "afterwards"), 20)


def test_status_names_dead_and_missing_machines(stack):
    stack.power("power_off", "cp3")
    stack.power("delete", "w1")
    status = stack.status()
    assert [(node["vm"], node["ssh"]) for node in status["nodes"].values()] == [
        ("on", True),
        ("on", True),
        ("off", False),
        ("missing", False),
    ]
    assert "w1: its VM is gone. Run `pulumi refresh`, and then `pulumi up`." in status["attention"]
    assert "can spare no other member" in stack.kubewright_fails("etcd", "defrag")
    assert "A restore needs every master" in stack.kubewright_fails("restore", "anything", "--yes")
    assert "A rotation needs every node" in stack.kubewright_fails("rotate", "ca", "--yes")
