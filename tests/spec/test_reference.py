"""docs/configuration.md against the spec. `UPDATE_GOLDEN=1` writes its tables of keys anew."""

import json
import os
import re

import pytest
import yaml
from jsonschema import Draft202012Validator
from tests.spec.samples import ROOT, edited, stack_text

from kubewright.spec import schema
from kubewright.spec.stack_file import load

FILE = ROOT / "docs/configuration.md"
PAGE = FILE.read_text()
SECTIONS = (whole := schema.spec())["$defs"] | {"Spec": whole}
TABLE = r"(<!-- Generated from (\w+)(?: without (\w+))? -->\n)(?:\|.*\n)*"


def keys(name):
    """Group is what a pool and the control plane have in common."""
    if name == "Group":
        return {key: value for key, value in keys("Pool").items() if key in keys("ControlPlane")}
    return SECTIONS[name]["properties"] if name else {}


def row(section, name, key):
    meaning, stated, required = re.fullmatch(
        r"(.*?)(?: Default: (.*)\.| (Required\b[^.]*)\.)?", key["markdownDescription"]
    ).groups()
    if name in SECTIONS.get(section, {}).get("required", []) or required:
        stated = "r" + (required or "required")[1:]
    elif (value := key.get("default")) not in (None, [], {}):
        stated = f"`{value if isinstance(value, str) else json.dumps(value)}`"
    return f"| `{name}` | {stated or ('' if '$ref' in key else 'none')} | {meaning} |\n"


def table(found):
    mark, section, without = found.groups()
    rows = [row(section, *key) for key in keys(section).items() if key[0] not in keys(without)]
    return "".join([mark, "| Key | Default | Meaning |\n|---|---|---|\n", *rows])


def test_the_tables_are_current():
    wanted = re.sub(TABLE, table, PAGE)
    if os.environ.get("UPDATE_GOLDEN"):
        FILE.write_text(wanted)
    assert FILE.read_text() == wanted


def test_every_section_has_a_table():
    assert SECTIONS.keys() - {section for _, section, _ in re.findall(TABLE, PAGE)} == {"Placement"}


def faults(against, text):
    return [error.message for error in Draft202012Validator(against).iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize(
    "file",
    [ROOT / "Pulumi.dev.yaml", *sorted((ROOT / "examples/stacks").iterdir())],
    ids=lambda file: file.name,
)
def test_an_editor_finds_no_fault_in_a_good_file(file):
    assert not faults(schema.stack_file() if "Pulumi" in file.name else schema.catalogue(), file.read_text())


@pytest.mark.parametrize(
    "edits",
    [
        {"dockr": True},
        {"workerPools.general.memoryGb": 8},
        {"selinux": "off"},
        {"mirrorPassword": "in clear"},
    ],
)
def test_an_editor_finds_a_slip(edits):
    assert len(faults(schema.stack_file(), stack_text(edited(edits)))) == 1


def test_the_example_is_a_good_stack_file(tmp_path):
    (file := tmp_path / "Pulumi.prod.yaml").write_text(PAGE.split("```yaml")[1].partition("```")[0])
    assert [node.name for node in load(file).nodes()] == ["cp1", "cp2", "cp3", "w1", "w2"]
