import socket

import pytest
from tests.program.engine import run
from tests.support.configs import S3, config


@pytest.fixture(scope="package")
def export():
    return run(config(S3, workers="w1")).export()


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"dialled {address}"))
