"""Which failures of a command on a master end an update."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from kubewright.live import masters
from kubewright.live.failure import Failure
from kubewright.live.ssh import Host, Result

ELECTION = Result(False, "", "Error from server: etcdserver: leader changed\n")
TIMEOUT = Result(False, "", "Error: etcdserver: request timed out, possibly due to previous leader failure\n")
DONE = Result(True, "done", "")


def output(*results):
    ssh = SimpleNamespace(run=AsyncMock(side_effect=results), answers=AsyncMock(return_value=True))
    return asyncio.run(
        masters.AnyMaster(ssh, [Host("cp1", "", "")], ["true"], "none is fit").output(["work"])
    )


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(masters, "_PAUSE", 0)


def test_an_election_in_etcd_is_ridden_out_however_long_each_try_takes(monkeypatch):
    monkeypatch.setattr(masters, "_PATIENCE", 0)
    assert output(ELECTION, TIMEOUT, DONE) == "done"


def test_one_that_does_not_end_is_named():
    with pytest.raises(Failure, match="leader changed"):
        output(*[ELECTION] * 6, DONE)


def test_a_refusal_is_final():
    with pytest.raises(Failure, match="Forbidden"):
        output(Result(False, "", "Error from server (Forbidden)"), DONE)
