"""Backups on the masters and in S3, and every way back from them."""

import hashlib
import json
import re

import pytest
from tests.e2e import data, s3, workloads
from tests.e2e.stack import address, eventually, succeeded

pytestmark = pytest.mark.e2e

MASTERS = ["cp1", "cp2", "cp3"]


@pytest.fixture(scope="module")
def stack(new_stack, tmp_path_factory):
    stack = new_stack("recovery")
    stack.config["docker"] = False
    with s3.serving(tmp_path_factory.mktemp("s3")):
        s3.configure(stack)
        assert "do not leave the cluster" not in stack.up()
        workloads.deploy(stack, "web", 1, nodeName="w1")
        data.write(stack, "first", "second")
        yield stack


def assert_whole(stack):
    nodes = sorted([*MASTERS, *stack.pools["general"]["nodes"]])
    assert stack.ready_nodes() == sorted(stack.nodes()) == sorted(stack.machines()) == nodes
    assert stack.healthy_members("cp1") == MASTERS
    assert stack.status()["attention"] == []
    for node in ("cp1", nodes[-1]):
        workloads.start(stack, name := f"client-{len(stack.outputs)}-{node}", node)
        eventually(lambda name=name: workloads.reaches(stack, name, "web"), 30)


def assert_up_has_nothing_to_do(stack):
    succeeded(stack.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes"))


def test_a_new_cluster_has_backups_on_every_master_and_encrypted_in_s3(stack):
    assert {item["holder"] for item in stack.backups()} == {*MASTERS, "s3"}
    assert stack.on("cp1", "find /var/lib/kubewright/snapshots -perm /077 -o ! -user root") == ""
    assert "OnUnitActiveUSec=30min" in stack.on(
        "cp1", "systemctl show -p TimersMonotonic kubewright-backup.timer"
    )
    trust = json.loads(s3.restic("dump", "latest", "/trust.json"))["pairs"]
    assert trust["secrets-key.1"][1] == stack.credential("secrets-key.1")["private"] and "ssh.1" not in trust
    with pytest.raises(AssertionError, match="wrong password"):
        s3.restic("snapshots", passphrase="a guess")
    public = stack.stack_command("export") + "".join(stack.outputs) + stack.on("cp1", "journalctl -o cat")
    assert s3.SECRET_KEY not in public and "it's $(a)" not in public


def test_prometheus_can_scrape_etcd_and_the_age_of_the_backups(stack):
    assert "etcd_server_has_leader 1" in stack.on("w1", f"curl -fsS http://{address(11)}:2381/metrics")
    text = stack.on("w1", f"curl -fsS http://{address(11)}:2382/metrics")
    assert 0 <= int(re.search(r'^kubewright_backup_age_seconds{place="local"} (\d+)$', text, re.M)[1]) < 900


def test_a_backup_comes_to_the_operator_and_a_bad_one_is_refused(stack):
    file = stack.folder / "now.db"
    stack.kubewright("backup", "--output", str(file))
    assert file.stat().st_mode & 0o777 == 0o600
    assert "exists" in stack.kubewright_fails("backup", "--output", str(file))
    running, database = stack.processes(MASTERS), file.read_bytes()[:-32]
    foreign = re.sub(rb"(?<=kubewright-cluster-)\w{24}", b"0" * 24, database)
    for content, complaint in [
        (database[:9000] + b"rot" + file.read_bytes()[9003:], "is damaged"),
        (database[:8192], "is damaged"),
        (foreign + hashlib.sha256(foreign).digest(), "is of another cluster"),
    ]:
        (bad := stack.folder / "bad.db").write_bytes(content)
        assert complaint in stack.kubewright_fails("restore", str(bad), "--yes")
    asked = stack.kubewright_fails("restore", str(file))
    assert "replace etcd's data on cp1, cp2, cp3" in asked and "Add --yes" in asked
    assert stack.processes(MASTERS) == running
    assert stack.on("cp1", "ls /var/lib/kubewright | grep -E 'incoming|restored' || true") == ""


def test_going_back_in_time(stack):
    before, web = data.read(stack), data.containers(stack, "-l", "app=web")
    snapshot = stack.kubewright("backup").strip()
    data.write(stack, "first", "third")
    stack.kubectl("delete", "secret", "second", "-n", data.NAMESPACE)
    stack.pools["general"]["nodes"] = {"w1": address(21), "w3": address(23)}
    stack.config["addons"] = {"kubeRouter": False}
    stack.up()
    revision = data.revision(stack)

    stack.kubewright("restore", snapshot, "--yes")
    assert data.read(stack) == before
    assert data.revision(stack) > revision
    watch = stack.kubectl(
        "get", "--raw", f"/api/v1/configmaps?watch=1&timeoutSeconds=5&resourceVersion={revision}"
    )
    assert json.loads(watch)["object"]["code"] == 410, "a watcher must be told to list again"
    assert data.containers(stack, "-l", "app=web") == web
    assert stack.nodes()["w3"]["metadata"]["labels"]["kubewright.io/pool"] == "general"
    assert "NotFound" in stack.try_kubectl("get", "daemonset", "kube-router", "-n", "kube-system").stderr
    assert stack.on("cp2", "ls /var/lib/kubewright/etcd/data.replaced-*/member/snap/db")
    assert "before-restore" in [item["reason"] for item in stack.backups()]
    assert_whole(stack)
    stack.refresh()
    assert_up_has_nothing_to_do(stack)


def lose(stack, *masters):
    for master in masters:
        stack.power("delete", master)
    # A refresh that begins while the API still answers reports errors for the add-ons.
    eventually(
        lambda: not any(n["api_server"] or n["holds_address"] for n in stack.status()["nodes"].values())
    )
    stack.refresh()
    assert "`kubewright restore SNAPSHOT`" in stack.up_fails()
    assert {*MASTERS} <= {*stack.machines()}
    for master in masters:
        stack.on(master, "test -e /opt/kubewright/etcd; test ! -e /var/lib/kubewright/etcd/data")


@pytest.mark.slow
def test_two_of_three_masters_lost(stack):
    data.write(stack, "after-the-last-backup")
    before, web, revision = data.read(stack), data.containers(stack, "-l", "app=web"), data.revision(stack)
    lose(stack, "cp1", "cp3")
    assert "`kubewright restore SNAPSHOT`" in stack.up_fails("--continue-on-error")
    salvaged = stack.kubewright("backup").strip()
    assert salvaged.endswith("_cp2_salvaged.db")
    stack.kubewright("restore", salvaged, "--yes")
    stack.up()
    assert data.read(stack) == before and data.revision(stack) > revision
    assert data.containers(stack, "-l", "app=web") == web
    assert_whole(stack)


@pytest.mark.slow
def test_every_master_lost(stack):
    data.write(stack, "in-s3-alone")
    stack.kubewright("backup")
    before, web = data.read(stack), data.containers(stack, "-l", "app=web")
    data.write(stack, "too-late")
    revision = data.revision(stack)
    lose(stack, *MASTERS)
    newest = next(item for item in stack.backups() if item["reason"] == "manual")
    assert newest["holder"] == "s3"
    stack.kubewright("restore", newest["name"], "--yes")
    stack.up()
    assert data.read(stack) == before and data.revision(stack) > revision
    assert data.containers(stack, "-l", "app=web") == web
    assert_whole(stack)


@pytest.mark.slow
def test_bad_s3_settings_are_refused_and_a_new_passphrase_opens_the_old_backups(stack):
    stack.set_secret("backupSecretKey", "not the key")
    assert "Check backup.s3" in stack.up_fails()
    stack.kubewright_fails("backup")
    stack.set_secret("backupSecretKey", s3.SECRET_KEY)
    count = len(json.loads(s3.restic("snapshots", "--json")))
    stack.set_secret("backupPassphrase", "another long passphrase")
    stack.up()
    assert len(json.loads(s3.restic("snapshots", "--json", passphrase="another long passphrase"))) >= count
    stack.set_secret("backupPassphrase", s3.PASSPHRASE)
    stack.up()


def test_protect_forbids_a_destroy(stack):
    stack.config["protect"] = True
    stack.up()
    before = stack.machines()
    for flags in ([], ["--continue-on-error"]):
        done = stack.pulumi("destroy", "--yes", "--skip-preview", *flags)
        assert done.returncode != 0 and "protected" in done.stdout
    assert stack.machines() == before
    stack.config["protect"] = False
    stack.up()


@pytest.mark.slow
def test_the_backups_outlive_the_stack(stack, new_stack):
    stack.kubewright("backup")
    before = data.read(stack)
    stack.destroy()
    heir = new_stack("heir")
    heir.config["docker"] = False
    heir.masters["nodes"] = {"m1": address(41)}
    heir.pools["general"]["nodes"] = {"w1": address(42)}
    s3.restic("restore", "latest", "--target", str(heir.folder))
    heir.kubewright("recreate", str(heir.folder / "trust.json"), "--yes")
    heir.kubewright("restore", str(heir.folder / "snapshot.db"), "--yes")
    assert data.read(stack) == before, "even the old kubeconfig works"
    heir.save_kubeconfig()
    assert heir.ready_nodes() == sorted(heir.nodes()) == ["m1", "w1"]
    assert_up_has_nothing_to_do(heir)
