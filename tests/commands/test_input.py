"""The commands, with a `pulumi` that prints an export and does nothing else."""

import base64
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from typer.testing import CliRunner

from kubewright.live import facts
from kubewright.operations import backups, restore
from kubewright.operations.stack import Stack
from kubewright_cli.main import app


def kubewright(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


@pytest.fixture(autouse=True)
def calls(export, tmp_path, monkeypatch):
    """Returns what lists the calls of `pulumi`. The subcommand named in $FAILING fails."""
    (tmp_path / "export").write_text(export)
    (tmp_path / "calls").touch()
    (tmp_path / "pulumi").write_text(
        '#!/bin/sh\necho "$*$KUBEWRIGHT_REQUEST" >>calls\n'
        '[ "$1" != "$FAILING" ] || exit 1\n[ "$1" != stack ] || /bin/cat export\n'
    )
    (tmp_path / "pulumi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return lambda: (tmp_path / "calls").read_text().splitlines()


@pytest.fixture
def nodes_answer(monkeypatch):
    async def survey(*_):
        return {}, {}

    monkeypatch.setattr(facts, "survey", survey)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        *((["kubeconfig", "--user", "ann", "--ttl", ttl], "no duration") for ttl in ("", "8", "-1h", "1.5h")),
        *((["kubeconfig", "--user", "ann", "--ttl", ttl], "not between") for ttl in ("0m", "30d1m")),
        *((["kubeconfig", "--user", name], "is no name") for name in ("", " ann", "a\nb", "é" * 33)),
        (["kubeconfig", "--user", "system:node:w1"], "Kubernetes' own"),
        (["kubeconfig", "--user", "ann", "--group", "system:masters"], "Kubernetes' own"),
        (["backup", "--stack", "prod", "list"], "Put the options after `list`"),
        (["certs", "--stack", "prod", "renew"], "Put the options after `renew`"),
        (["backup", "--output", "export"], "Name a new file"),
        (["backup", "--output", "absent/prod.db"], "Name a new file"),
        (["rotate", "everything"], "everything"),
        (["recreate", "absent.json"], "No such file"),
        (["recreate", "export"], "no cluster's trust"),
    ],
)
def test_bad_input_is_refused_before_pulumi_runs(calls, args, cause):
    result = kubewright(*args)
    assert (result.exit_code, result.stdout, calls()) == (2, "", [])
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("args", "subject"), [([], "CN=me,O=kubeadm:cluster-admins"), (["--user", "ann"], "CN=ann")]
)
def test_a_kubeconfig_is_an_administrators_only_for_oneself(calls, monkeypatch, args, subject):
    monkeypatch.setenv("LOGNAME", "me")
    encoded = json.loads(kubewright("kubeconfig", *args).stdout)["users"][0]["user"][
        "client-certificate-data"
    ]
    assert x509.load_pem_x509_certificate(base64.b64decode(encoded)).subject.rfc4514_string() == subject


def test_a_kubeconfig_is_for_one_person_and_a_short_while(export, calls):
    result = kubewright("kubeconfig", "--user", "ann", "--group", "dev", "--ttl", "1h30m", "--stack", "prod")
    assert calls() == ["stack export --show-secrets --stack prod"]
    encoded = json.loads(result.stdout)["users"][0]["user"]["client-certificate-data"]
    certificate = x509.load_pem_x509_certificate(base64.b64decode(encoded))
    authority = Stack(export).trust.bundle("kubernetes-ca")
    certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(authority.encode()))
    assert certificate.subject.rfc4514_string() == "CN=ann,O=dev"
    assert (
        timedelta(minutes=89) < certificate.not_valid_after_utc - datetime.now(UTC) <= timedelta(minutes=90)
    )


@pytest.fixture
def masters_hold_nothing(monkeypatch):
    """Returns the places that cannot be asked, for a test to add to."""
    gaps = []

    async def survey(*_):
        return {}, {}

    async def listed(_):
        return [], gaps

    async def stage(*_, **__):
        return ""

    monkeypatch.setattr(restore, "survey", survey)
    monkeypatch.setattr(backups, "listed", listed)
    monkeypatch.setattr(restore.Restore, "_stage", stage)
    return gaps


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["status", "--cluster", "other"], "has the clusters k8s"),
        (["ssh", "w9"], "No VM is called"),
        (["repair", "w9"], "There is no node w9"),
        (["restore", "absent.db"], "is no file"),
        (["restore", "export"], "no snapshot of etcd"),
    ],
)
def test_a_name_that_fits_nothing_is_refused_input(masters_hold_nothing, args, cause):
    result = kubewright(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_snapshot_that_may_be_in_a_silent_place_is_a_failure(masters_hold_nothing):
    masters_hold_nothing.append("S3 does not answer.")
    result = kubewright("restore", "absent.db")
    assert result.exit_code == 1
    assert "S3 does not answer." in result.stderr


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("PATH", "absent", "not on the PATH"), ("FAILING", "stack", "Cannot read")],
)
def test_a_state_that_cannot_be_read(monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    result = kubewright("status")
    assert result.exit_code == 1
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("args", "failing", "cause"),
    [
        (["--yes"], "", "No rotation is under way"),
        (["ca"], "", "Add --yes"),
        (["ca", "--yes"], "preview", "has other changes"),
    ],
)
def test_a_rotation_that_is_refused_updates_nothing(calls, nodes_answer, monkeypatch, args, failing, cause):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    monkeypatch.setenv("FAILING", failing)
    result = kubewright("rotate", *args)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not [call for call in calls() if call.startswith("up")]


def test_a_rotation_stops_at_a_failed_update_and_says_how_to_go_on(calls, nodes_answer, monkeypatch):
    monkeypatch.setenv("FAILING", "up")
    result = kubewright("rotate", "ssh", "ca", "ssh", "--yes")
    assert result.exit_code == 1
    assert "run `kubewright rotate` to go on" in result.stderr
    (request,) = [call.removeprefix("up --yes --skip-preview") for call in calls() if call.startswith("up")]
    assert json.loads(request)["keys"] == {"ca": 1, "ssh": 1}


def test_help_loads_no_heavy_library():
    # None in sys.modules makes an import fail.
    code = "import sys; sys.modules.update(pulumi=None, asyncssh=None, cryptography=None)\n"
    code += "from kubewright_cli.main import app; app()"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "restore" in result.stdout
