"""The lab scenarios. They replace any running lab. Those of one file share a cluster, in order."""

import shutil

import pytest
from tests.e2e.stack import ROOT, Stack, run, succeeded

from kubewright_lab import lifecycle, machine, paths


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Saves the lab's logs and each machine's journal at a failure, since they go when the lab does."""
    report = yield
    if report.failed and lifecycle.is_running():
        folder = ROOT / "build/failures" / f"{item.path.stem}-{item.originalname}"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(paths.STATE / "logs", folder)
        for guest in machine.on_disk():
            journal = guest.run(["journalctl", "--output=short-precise"])
            (folder / f"{guest.moid}.journal").write_text(journal.stdout + journal.stderr)
        report.sections.append(("The lab's logs and journals", str(folder)))
    return report


@pytest.fixture(scope="module")
def lab():
    """A new lab for each file, so that one file's failure leaves nothing in the next one's way."""
    lifecycle.down()
    succeeded(run(["kubewright", "lab", "start"], seconds=3000))
    yield
    lifecycle.down()


@pytest.fixture(scope="module")
def new_stack(lab, tmp_path_factory):
    def make(name, **options):
        stack = Stack(name, tmp_path_factory.mktemp(name), **options)
        stack.create()
        return stack

    return make


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the Pulumi project, for files that lie beside the stack's."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / name, folder)
    (folder / ".venv").symlink_to(ROOT / ".venv")
    return folder
