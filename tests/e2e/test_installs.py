"""Kubewright as a user installs it, outside the checkout: from a wheel with pip, and from git with uv."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from tests.e2e.stack import INIT_FLAGS, ROOT, Stack, address, run, succeeded

from kubewright_lab import addresses, lifecycle

pytestmark = [pytest.mark.e2e, pytest.mark.slow]

UV = Path(sys.executable).with_name("uv")
PINS = ["--constraint", ROOT / "constraints.txt"]
PASSWORD = addresses.VCENTER_PASSWORD


def call(*argv):
    return succeeded(subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, timeout=600))


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder)
    (wheel,) = folder.glob("*.whl")
    call(sys.executable, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", "--quiet", "--no-compile", *PINS, f"{wheel}[lab]")
    return folder / "venv"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """The last commit, without what is still to be committed."""
    venv = tmp_path_factory.mktemp("git") / "venv"
    source = f"kubewright @ git+{ROOT.as_uri()}@{call('git', 'rev-parse', 'HEAD').strip()}"
    call(UV, "venv", "--python", sys.executable, venv)
    call(UV, "pip", "install", "--python", venv / "bin/python", *PINS, source)
    return venv


def test_lab_up_in_an_empty_folder_and_then_ssh_and_a_support_bundle(from_wheel, tmp_path):
    def kubewright(*args, **how):
        return run([from_wheel / "bin/kubewright", *args], cwd=tmp_path, **how)

    lifecycle.down()
    try:
        kubectl = succeeded(kubewright("lab", "up")).splitlines()[-1]
        assert succeeded(run(["sh", "-c", kubectl])).count(" Ready ") == 5
        assert (tmp_path / ".venv").resolve() == from_wheel

        done = kubewright("ssh", "w2", "--", "hostname; cat; sudo id -u >&2; exit 7", stdin="typed\n")
        assert (done.returncode, done.stdout, done.stderr) == (7, "w2\ntyped\n", "0\n")

        token = succeeded(run(["kubectl", "create", "token", "default"])).strip()
        leak = f"sudo systemd-run --wait --unit kubewright-x echo leaked {token} and {PASSWORD}"
        succeeded(kubewright("ssh", "cp2", "--", leak))
        with tarfile.open(tmp_path / succeeded(kubewright("support-bundle")).strip()) as archive:
            files = {m.name.partition("/")[2]: archive.extractfile(m).read().decode() for m in archive}
        assert files["missing.txt"] == ""
        assert len(json.loads(files["status.json"])["nodes"]) == 5
        assert "coredns" in files["api/pods.txt"]
        assert "kube-apiserver" in files["nodes/cp1/pods.log"]
        assert "leaked [removed] and [removed]" in files["nodes/cp2/kubewright.log"]
        assert not [name for name, text in files.items() if token in text or PASSWORD in text]
    finally:
        lifecycle.down()


def test_init_makes_a_stack_that_comes_up(from_git, lab, tmp_path, monkeypatch):
    monkeypatch.setenv("VSPHERE_PASSWORD", PASSWORD)
    size = ["--masters=1", "--workers=0", "--kubernetes-version=v1.34.3"]

    def inside(program, *args):
        return succeeded(run(["env", "-u", "PULUMI_STACK", program, *args], cwd=tmp_path))

    assert "pulumi up" in inside(from_git / "bin/kubewright", "init", *INIT_FLAGS, *size)
    monkeypatch.delenv("VSPHERE_PASSWORD")
    file = tmp_path / "Pulumi.prod.yaml"
    assert PASSWORD not in file.read_text()
    assert "git+file://" in (tmp_path / "requirements.txt").read_text()
    inside(from_git / "bin/kubewright", "doctor")

    # What only the lab needs.
    document, dev = yaml.safe_load(file.read_text()), Stack("dev", tmp_path).config
    document["config"] |= {
        f"kubewright:{key}": dev[key] for key in ("mirrors", "versions", "tuning", "extraArgs")
    }
    file.write_text(yaml.safe_dump(document))
    inside("pulumi", "up", "--yes", "--skip-preview")
    assert "All is well" in inside(from_git / "bin/kubewright", "status")
    inside("pulumi", "destroy", "--yes", "--skip-preview")


def test_another_program_deploys_onto_the_cluster(from_git, lab, tmp_path):
    project = shutil.copytree(ROOT / "examples/library", tmp_path / "platform")
    (project / ".venv").symlink_to(from_git)
    stack = Stack("example", tmp_path, project)
    stack.create()
    stack._document["config"]["platform:cluster"] = stack.shrink().config
    stack.config = {}
    stack.up()
    assert stack.get("configmap", "site", "--namespace=apps")["data"] == {
        "api": f"https://{address(10)}:6443"
    }
    stack.destroy()
