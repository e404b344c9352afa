import base64
import subprocess

import pytest
from tests.scripts.template import CLOSED, MIRROR_PASSWORD, PROXY_PASSWORD, boot, files, install
from tests.support.configs import S3, config
from typer.testing import CliRunner

from kubewright.render import preload
from kubewright.spec.parse import parse
from kubewright_cli.main import app

DOWNLOADS = ("apt-get", "curl", "dnf", "crictl pull")
STACK = CLOSED | {"tuning.allowCgroupV1": True}


def bake(node, *, master=True, mirror_password=MIRROR_PASSWORD, ok=True):
    node.take(preload.job(parse(config(STACK)), master=master))
    node.inputs(mirror_password=mirror_password, proxy_password=PROXY_PASSWORD)
    return node.run("bash steps/preload.sh", ok=ok)


def keeps_a_secret(node):
    marks = [MIRROR_PASSWORD.encode(), base64.b64encode(b"nodes:"), b"proxy.test"]
    return any(
        mark in text for path, text in files(node).items() if path.parent != node.root for mark in marks
    )


@pytest.mark.parametrize(("system", "name"), [(("debian", "12"), "w1"), (("rhel", "9.4"), "cp1")])
def test_a_template_keeps_no_secret_or_identity_and_its_clone_downloads_nothing(node, trust, system, name):
    key = boot(node, *system).file("etc/ssh/ssh_host_rsa_key", "the builder's")
    bake(node, master=name == "cp1")
    assert not keeps_a_secret(node)
    assert (node.read("etc/machine-id"), key.exists()) == ("", False)
    assert node.calls("cloud-init clean --logs")
    assert (node.root / "opt/kubewright/etcd").exists() == (name == "cp1")

    downloads = node.calls(DOWNLOADS)
    install(node, trust, STACK, name)
    assert node.calls(DOWNLOADS) == downloads
    assert keeps_a_secret(node)


def test_a_failed_run_keeps_no_secret_either(node):
    boot(node).fake("curl", "false")
    assert "cannot download" in bake(node, ok=False)
    assert not keeps_a_secret(node)


def test_a_missing_password_and_a_node_are_refused(node):
    assert "Set KUBEWRIGHT_MIRROR_PASSWORD" in bake(boot(node), mirror_password="", ok=False)
    node.file("var/lib/kubewright/node", "w1")
    assert "this machine is the node w1" in bake(node, ok=False)
    assert node.read("etc/machine-id")


def test_a_masters_template_has_what_backups_need():
    inputs = preload.job(parse(config(S3)), master=True).inputs
    assert "bzip2" in inputs["packages"]
    assert inputs["releases"][-1].startswith("restic ")


def test_the_script_carries_the_job_unchanged_and_no_secret():
    spec = parse(config(STACK))
    script = preload.script(spec, master=True)
    assert MIRROR_PASSWORD not in script
    assert script.endswith("\npreload\n")
    members = script[script.index("\nmember run.sh ") : -len("preload\n")]
    printing = 'member() { printf "%s\\0" "$@"; }' + members
    words = subprocess.run(["bash"], input=printing, capture_output=True, text=True).stdout.split("\0")
    assert dict(zip(words[:-1:2], words[1::2], strict=True)) == preload.job(spec, master=True).members()


def command(*args):
    return CliRunner().invoke(app, ["preload", *args], catch_exceptions=False)


def test_a_version_is_all_that_the_command_needs():
    done = command("node", "--kubernetes-version", "v1.36.3", "--image", "quay.io/team/agent:1")
    assert done.exit_code == 0
    for wanted in (
        "registry.k8s.io/kube-proxy:v1.36.3",
        "quay.io/team/agent:1",
        "/v1.36.3/bin/linux/amd64/kubelet",
    ):
        assert wanted in done.stdout
    for unwanted in ("kube-apiserver:", "192.0.2."):
        assert unwanted not in done.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "--kubernetes-version"),
        (["--kubernetes-version", "v1.20.0"], "1.33"),
        (["--kubernetes-version", "v1.36.3", "--image", "two words"], "--image"),
    ],
)
def test_bad_input_prints_no_script(args, cause):
    done = command("master", *args)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
