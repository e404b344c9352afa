"""`lab up --upstream`, with a second mirror as the upstream.

That mirror holds the lab's own builds under the names of the releases, so this shows where each program
is taken from, and not that the releases work. A plugin on the PATH is packed in place of its stand-in.
"""

import hashlib
import json
import os
import shutil
import tarfile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from tests.e2e.stack import ROOT, run, succeeded
from tests.mirror.serving import running

from kubewright.spec import stack_file
from kubewright.spec.pins import VersionPins
from kubewright.spec.versions import defaults_for
from kubewright_cli import mirror, mirror_needs
from kubewright_lab import lifecycle, machine, paths, plugins, supply, upstream
from kubewright_mirror import pulumi
from kubewright_mirror.layout import Image
from kubewright_mirror.server import Server
from kubewright_mirror.source import Mirrors, Source

pytestmark = [pytest.mark.e2e, pytest.mark.slow]


def url_of(server):
    return f"http://127.0.0.1:{server.server_address[1]}"


def list_checksum(root, release):
    with (root / release.file).open("rb") as file:
        (root / release.checksums).write_text(hashlib.file_digest(file, "sha256").hexdigest())


def pack(root, release, programs, prefix=""):
    (root / release.file).parent.mkdir(parents=True)
    with tarfile.open(root / release.file, "w:gz", compresslevel=0, dereference=True) as archive:
        for program in programs:
            archive.add(program, prefix + os.path.split(program)[1])
    list_checksum(root, release)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    for name in ("Pulumi.yaml", "__main__.py", ".venv"):
        (folder / name).symlink_to(ROOT / name)
    document = yaml.safe_load((ROOT / "Pulumi.dev.yaml").read_text())
    document["config"]["kubewright:controlPlane"]["nodes"] = {"cp1": "10.213.0.11"}
    document["config"] |= {"kubewright:workerPools": {}, "kubewright:docker": False}
    (folder / "Pulumi.dev.yaml").write_text(yaml.safe_dump(document))
    return folder


@pytest.fixture
def source(tmp_path, project):
    lifecycle.down()
    supply.build_missing(print)
    root, spec = tmp_path / "second", stack_file.load(project / "Pulumi.dev.yaml")
    built = mirror_needs.wanted(mirror_needs.Stack(spec))
    with running(Server(("127.0.0.1", 0), paths.MIRROR)) as server:
        mirror.fill(root, built, Source(Mirrors.at(url_of(server))))
    released = mirror_needs.wanted(mirror_needs.Stack(spec.model_copy(update={"versions": VersionPins()})))
    for old, new in zip(built, released, strict=True):
        if isinstance(new, Image):
            (root / old.manifest).rename(root / new.manifest)
        else:
            (root / new.file).parent.mkdir(exist_ok=True)
            (root / old.file).rename(root / new.file)
            list_checksum(root, new)

    pack(root, pulumi.cli(), [paths.BIN / "pulumi", *paths.BIN.glob("pulumi-language-*")], "pulumi/")
    pack(root, pulumi.plugin("kubernetes"), paths.BIN.glob("pulumi-resource-kubernetes*"))
    plugins.install(tmp_path)
    for name in plugins.NAMES:
        (stand_in,) = tmp_path.glob(f"plugins/*/pulumi-resource-{name}")
        pack(root, pulumi.plugin(name), [shutil.which(stand_in.name) or stand_in])

    with running(Server(("127.0.0.1", 0), root)) as server:
        yield url_of(server)
        lifecycle.down()
        shutil.rmtree(upstream.folder(url_of(server)), ignore_errors=True)
    shutil.rmtree(root)


def test_a_cluster_is_made_of_downloads_alone(project, source, monkeypatch):
    others = [
        folder for folder in os.get_exec_path() if not shutil.which("pulumi-resource-command", path=folder)
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(others))

    def command(*argv):
        return run(argv, cwd=project)

    dev = (project / "Pulumi.dev.yaml").read_text()
    first = command("kubewright", "lab", "up", "--upstream", "--from", source)
    succeeded(first)
    assert "from $PATH" not in first.stdout + first.stderr
    assert (project / "Pulumi.dev.yaml").read_text() == dev
    assert " Ready " in succeeded(command("kubectl", "get", "nodes"))

    staged = machine.run("kubewright-upstream-k8s-cp1", ["ls", "/opt/kubewright/containerd"])
    assert succeeded(staged).split() == [defaults_for("v1.34.3")["containerd"]]
    assert (paths.STATE / "bin/pulumi").resolve() == upstream.folder(source).resolve() / "bin/pulumi"
    installed = json.loads(succeeded(command("pulumi", "plugin", "ls", "--json")))
    assert {*pulumi.PLUGINS} <= {plugin["name"] for plugin in installed}
    with pytest.raises(HTTPError, match="404"):
        build_opener(ProxyHandler({})).open("http://10.213.0.1:8080/v2/kube-proxy/manifests/v1.33.4")

    again = command("kubewright", "lab", "start", "--upstream", "--from", source)
    assert again.returncode == 0 and "Downloaded nothing." in again.stderr
    assert "kubewright lab down" in command("kubewright", "lab", "start").stderr
