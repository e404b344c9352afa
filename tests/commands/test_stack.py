"""Reading a stack's export, and a snapshot's file."""

import hashlib
import json

import pytest
from tests.program.engine import run
from tests.support.configs import S3, config

from kubewright.live.failure import Failure
from kubewright.operations.backups import is_whole
from kubewright.operations.stack import Stack

PAGES = bytes(range(256)) * 16 * 300  # More than is read at once.
WHOLE = PAGES + hashlib.sha256(PAGES).digest()


def test_the_only_cluster_needs_no_name(export):
    stack = Stack(export)
    assert (stack.name, sorted(stack.deployed.nodes)) == ("k8s", ["cp1", "cp2", "cp3", "w1"])
    assert stack.plan.spec.backup_passphrase.get_secret_value() == S3["backupPassphrase"]
    with pytest.raises(Failure, match="has the clusters k8s"):
        Stack(export, "other")


@pytest.mark.parametrize("deployment", [{}, {"resources": None}])
def test_an_empty_stack(deployment):
    with pytest.raises(Failure, match="has no cluster"):
        Stack(json.dumps({"deployment": deployment}))


def test_one_of_two_clusters_must_be_chosen():
    export = run(config(masters="cp1", workers=""), clusters=["a", "a-b"]).export()
    with pytest.raises(Failure, match="Choose one with --cluster"):
        Stack(export)
    first, second = Stack(export, "a"), Stack(export, "a-b")
    assert [*first.deployed.nodes] == [*second.deployed.nodes] == ["cp1"]
    assert first.trust.cluster_id != second.trust.cluster_id


def test_a_whole_snapshot_passes(tmp_path):
    (file := tmp_path / "prod.db").write_bytes(WHOLE)
    assert is_whole(file)


@pytest.mark.parametrize(
    "content",
    [b"", PAGES, WHOLE[4096:], WHOLE + b"\n", WHOLE[:-99] + b"!" + WHOLE[-98:]],
    ids=["empty", "no checksum", "a page short", "a byte more", "a byte changed"],
)
def test_a_damaged_snapshot_is_refused(tmp_path, content):
    (file := tmp_path / "prod.db").write_bytes(content)
    assert not is_whole(file)
