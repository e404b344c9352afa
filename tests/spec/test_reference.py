"""docs/configuration.md against the spec."""

import re
from typing import get_args

from tests.spec.samples import ROOT

from kubewright.spec.model import Spec
from kubewright.spec.section import Section
from kubewright.spec.stack_file import load
from kubewright.spec.versions import defaults_for

PAGE = (ROOT / "docs/configuration.md").read_text()


def keys(kind):
    if isinstance(kind, type) and issubclass(kind, Section):
        for key, field in kind.known_keys().items():
            yield key
            yield from keys(field.annotation)
    for argument in get_args(kind):
        yield from keys(argument)


def test_every_key_has_a_row():
    rows = set(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE))
    assert "address" in set(keys(Spec))
    assert set(keys(Spec)) - rows == set()


def test_the_default_versions_are_current():
    defaults = defaults_for("v1.37.2").items()
    assert [part for part, version in defaults if f"| `{part}` | `{version}`" not in PAGE] == []


def test_the_example_is_a_good_stack_file(tmp_path):
    (file := tmp_path / "Pulumi.prod.yaml").write_text(PAGE.split("```yaml")[1].partition("```")[0])
    assert [node.name for node in load(file).nodes()] == ["cp1", "cp2", "cp3", "w1", "w2"]
