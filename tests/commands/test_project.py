"""The project that `init` and `lab up` write, and the questions that `init` asks."""

import asyncio
import re
import shutil
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

import pytest
import typer
from tests.spec.samples import GOOD, ROOT, edited
from typer.testing import CliRunner

from kubewright.operations.doctor import probe
from kubewright.operations.proposal import free_addresses
from kubewright.spec import fields
from kubewright.spec.parse import parse
from kubewright.spec.stack_file import load
from kubewright_cli import init, project
from kubewright_cli.main import app
from kubewright_cli.questions import Questions


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_new_project_is_the_checkouts():
    project.make(lab=True)
    for name in ("Pulumi.yaml", "__main__.py", "Pulumi.dev.yaml"):
        assert Path(name).read_text() == (ROOT / name).read_text()


def test_nothing_is_overwritten():
    Path("requirements.txt").write_text("mine")
    project.make()
    Path("Pulumi.yaml").write_text("name: edited")
    project.make(lab=True)
    assert (Path("requirements.txt").read_text(), Path("Pulumi.yaml").read_text()) == ("mine", "name: edited")


@pytest.mark.parametrize(
    ("file", "arguments", "words"),
    [
        ("Pulumi.yaml", [], "holds another program"),
        ("Pulumi.prod.yaml", [], "Pulumi.prod.yaml is there already"),
        ("notes.txt", ["--stack", "../../x"], "is no name"),
    ],
)
def test_init_refuses_before_it_asks_or_writes(folder, file, arguments, words):
    Path(file).write_text("mine")
    result = CliRunner().invoke(app, ["init", *arguments])
    assert (result.exit_code, words in result.stderr) == (2, True)
    assert [each.name for each in folder.iterdir()] == [file]


@pytest.mark.parametrize("name", ["010", "1e3", "no", "a: b # c", 'Büro "1"'])
def test_a_name_from_vcenter_stays_text(name):
    spec = edited({"network.portGroup": name})
    (file := Path("Pulumi.x.yaml")).write_text(init._stack_text({"vsphere:user": "DOMAIN\\ops"}, spec))
    assert load(file) == parse(spec) != parse(GOOD)


def typed(answers, question):
    asked = typer.Typer()
    asked.command()(lambda: print(f"={question(Questions(answers is not None))}"))
    return CliRunner().invoke(asked, [], input=answers)


@pytest.mark.parametrize(
    ("answers", "chosen"), [("2\n", "fast"), ("slow\n fast \n", "fast"), ("1\n", "1 TB")]
)
def test_a_choice_is_a_number_or_a_name(answers, chosen):
    result = typed(
        answers, lambda ask: ask.choice("--datastore", None, "datastore", {"1 TB": 0, "fast": 0})[0]
    )
    assert result.stdout.endswith(f"={chosen}\n")


def test_a_wrong_answer_is_explained_and_asked_for_again():
    result = typed(
        "10.0.0.5/24\n\n", lambda ask: ask.value("--subnet", None, "?", fields.Range, "10.1.0.0/24")
    )
    assert "Write the range itself: 10.0.0.0/24" in result.stderr
    assert result.stdout.endswith("=10.1.0.0/24\n")


def test_with_nobody_to_ask_the_flag_and_its_choices_are_named():
    result = typed(None, lambda ask: ask.choice("--datastore", None, "datastore", {"a": 0, "b": 0}))
    assert (result.exit_code, result.stderr) == (2, "error: Choose a datastore with --datastore: a, b.\n")


@pytest.mark.parametrize(("first", "expected"), [(None, [11, 14, 15]), ("198.51.100.253", [253, 254])])
def test_addresses_that_are_reported_or_answer_are_passed_over(monkeypatch, first, expected):
    async def silent(addresses):
        return [address for address in addresses if not address.endswith((".12", ".13"))]

    monkeypatch.setattr(probe, "silent", silent)
    subnet, start = IPv4Network("198.51.100.0/24"), first and IPv4Address(first)
    found = asyncio.run(free_addresses(subnet, start, 3, {"198.51.100.10"}))
    assert found == [f"198.51.100.{last}" for last in expected]


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples/stacks").glob("Pulumi.*")), ids=lambda file: file.name
)
def test_the_example_stacks_are_good_once_their_secrets_are_set(folder, file):
    shutil.copytree(file.parent, folder, dirs_exist_ok=True)
    secrets = re.findall(r"--secret (\S+)", text := file.read_text())
    Path(file.name).write_text(text + "".join(f"  {key}: {{secure: x}}\n" for key in secrets))
    result = CliRunner().invoke(app, ["check", file.name])
    assert result.exit_code == 0, result.stderr
