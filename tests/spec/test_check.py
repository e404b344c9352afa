import json
import subprocess
import sys

import pytest
from tests.spec.samples import ROOT, edited, stack_text
from typer.testing import CliRunner

from kubewright.spec.parse import parse
from kubewright_cli.main import app


def check(*args):
    return CliRunner().invoke(app, ["check", *map(str, args)], catch_exceptions=False)


@pytest.fixture
def stack(tmp_path):
    def write(name, edits):
        (path := tmp_path / f"Pulumi.{name}.yaml").write_text(stack_text(edited(edits)))
        return path

    return write


def test_a_warning_does_not_fail(stack):
    file = stack("new", {"controlPlane.nodes.cp4": "192.0.2.14"})
    result = check(file)
    assert (result.exit_code, result.stdout) == (0, f"{file} is good.\n")
    assert "warning: controlPlane.nodes: 4 masters" in result.stderr


def test_a_refusal_lists_every_problem(stack):
    file = stack("new", {"controlPlane.virtualIp": "192.0.2.11", "workerPools.general.memoryGb": 8})
    result = check(file, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines() == [
        f"error: {file} has 2 problems",
        "  workerPools.general.memoryGb: unknown key. Did you mean memoryGib?",
        "  controlPlane.virtualIp: 192.0.2.11 already belongs to node cp1. "
        "Choose an unused address in 192.0.2.0/24.",
    ]


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_what_is_no_file(tmp_path, name, cause):
    result = check(tmp_path / name)
    assert result.exit_code == 2
    assert f"file: {cause}" in result.stderr


def test_json_has_the_defaults_and_is_a_spec_itself(stack, tmp_path):
    printed = json.loads(check(stack("new", {"versions.runc": "1.3.0"}), "--json").stdout)
    assert printed["workerPools"]["general"]["memoryGib"] == 8
    assert printed["network"]["podSubnet"] == "10.244.0.0/16"
    assert printed["versions"]["runc"] == "v1.3.0"
    assert all(printed["versions"].values())
    (again := tmp_path / "again.yaml").write_text(stack_text(printed))
    assert json.loads(check(again, "--json").stdout) == printed


@pytest.mark.parametrize(
    ("edits", "code", "words"),
    [
        ({}, 0, "Plan: nothing to change."),
        ({"workerPools.general.nodes.w2": "192.0.2.22"}, 0, "add w2 in pool general"),
        ({"kubernetesVersion": "v1.36.0"}, 2, "kubernetesVersion: v1.36.0 is a downgrade"),
    ],
)
def test_from(stack, edits, code, words):
    result = check(stack("new", edits), "--from", stack("old", {}))
    assert result.exit_code == code
    assert words in (result.stderr if code else result.stdout)


def test_a_bad_old_file_is_named(stack):
    old = stack("old", {"docker": "maybe"})
    result = check(stack("new", {}), "--from", old)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {old} has 1 problem\n")


def test_with_json_the_plan_goes_to_standard_error(stack):
    result = check(stack("new", {"addons.kured": True}), "--from", stack("old", {}), "--json")
    assert parse(json.loads(result.stdout)).addons.kured
    assert "switch on kured" in result.stderr


def test_the_dev_stack_needs_no_pulumi_or_passphrase():
    # None in sys.modules makes an import fail.
    code = "import sys; sys.modules['pulumi'] = None; from kubewright_cli.main import app; app()"
    command = [sys.executable, "-c", code, "check", "Pulumi.dev.yaml"]
    result = subprocess.run(command, cwd=ROOT, env={"PATH": ""}, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "Pulumi.dev.yaml is good.\n"), result.stderr


def test_a_stack_is_found_by_its_name_from_below_the_project(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yaml").write_text("stackConfigDir: stacks")
    (tmp_path / "stacks").mkdir()
    (tmp_path / "stacks/Pulumi.prod.yaml").write_text(stack_text())
    monkeypatch.chdir(tmp_path / "stacks")
    assert check("--stack", "team/prod").stdout == "Pulumi.prod.yaml is good.\n"
    assert "Pulumi.test.yaml" in check("--stack", "test").stderr


@pytest.mark.parametrize("suffix", [".yaml", ".yml"])
def test_a_stack_whose_name_begins_with_y_is_no_project(tmp_path, monkeypatch, suffix):
    (tmp_path / f"Pulumi{suffix}").write_text("stackConfigDir: stacks")
    (tmp_path / "own.yaml").write_text("{apiVersion: v1, kind: Namespace, metadata: {name: own}}")
    (tmp_path / "stacks").mkdir()
    (tmp_path / f"stacks/Pulumi.york{suffix}").write_text(stack_text(edited({"manifests": ["own.yaml"]})))
    monkeypatch.chdir(tmp_path)
    assert check("--stack", "york").stdout == f"stacks/Pulumi.york{suffix} is good.\n"


@pytest.mark.parametrize(("text", "cause"), [("", "No such file"), ("name: a: b", "Pulumi.yaml: line 1: ")])
def test_a_damaged_project_file_gives_no_traceback(tmp_path, monkeypatch, text, cause):
    (tmp_path / "Pulumi.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    result = check("--stack", "prod")
    assert result.exit_code == 2
    assert cause in result.stderr
