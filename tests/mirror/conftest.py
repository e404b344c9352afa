import os
import socket

import pytest
from tests.mirror.internet import PROXY, Internet, certificate
from tests.mirror.serving import running

from kubewright_mirror import web


@pytest.fixture(scope="package")
def pair(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path, pair):
    """No name is looked up, so upstream's addresses can only reach the stand-in."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", PROXY), f"looked up {host}"
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # An empty folder in place of the public CAs, which are slow to load for each connection.
    (tmp_path / "public").mkdir()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "public"))
    monkeypatch.setenv("SSL_CERT_FILE", str(pair[0]))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(web, "PAUSES", (0, 0))


@pytest.fixture
def internet(pair, monkeypatch):
    with running(Internet(*pair)) as server:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.fixture
def root(tmp_path):
    return tmp_path / "mirror"
