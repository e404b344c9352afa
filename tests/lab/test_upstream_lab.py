"""What a lab with released programs builds, and the stack that it runs."""

import shutil
from pathlib import Path

import pytest

from kubewright.spec import stack_file
from kubewright.spec.pins import VersionPins
from kubewright_lab import environment, paths, stack, upstream
from kubewright_lab.supply.steps import Lane, in_order


def test_only_the_simulator_is_compiled() -> None:
    assert [step.name for step in in_order(upstream.BUILT) if step.lane is Lane.COMPILE] == [
        "vcenter-simulator"
    ]


def test_the_stack_is_dev_s_without_its_pins_and_edits_stay(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    dev = Path(shutil.copy(Path(__file__).parents[2] / "Pulumi.dev.yaml", tmp_path))
    monkeypatch.chdir(tmp_path)
    file = stack.upstream_settings()
    assert stack_file.load(file) == stack_file.load(dev).model_copy(update={"versions": VersionPins()})
    file.write_text("edited")
    assert stack.upstream_settings().read_text() == "edited"


def test_a_shell_of_an_earlier_lab_does_not_bring_its_builds(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PATH", f"/usr/bin:{paths.BIN}")
    monkeypatch.setattr(environment, "UPSTREAM", tmp_path)
    assert environment.variables()["PATH"].endswith(f":/usr/bin:{tmp_path}/bin")
