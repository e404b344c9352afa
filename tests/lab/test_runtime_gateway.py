"""The mirror, the DNS stub and the check for a clashing route."""

import hashlib
import json
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

import pytest
from dnslib import RCODE, DNSRecord
from tests.mirror.serving import running

from kubewright_lab import network
from kubewright_lab.gateway import StubResolver
from kubewright_lab.mirror import MirrorServer

MEDIA_TYPE = "application/vnd.oci.image.index.v1+json"
MANIFEST = json.dumps({"mediaType": MEDIA_TYPE}).encode()


@pytest.fixture
def mirror(tmp_path: Path) -> Iterator[HTTPConnection]:
    files = {
        "mirror/debian/g++_1.deb": b"package",
        "mirror/v2/team/app/manifests/v1": MANIFEST,
        "mirror/v2/team/app/blobs/sha256:abc": b"layer",
        "outside": b"private",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with running(MirrorServer(("127.0.0.1", 0), tmp_path / "mirror")) as server:
        connection = HTTPConnection("127.0.0.1", server.socket.getsockname()[1], timeout=10)
        yield connection
        connection.close()


def ask(mirror: HTTPConnection, path: str, method: str = "GET") -> tuple[HTTPResponse, bytes]:
    mirror.request(method, path)
    response = mirror.getresponse()
    return response, response.read()


def test_files_and_blobs_share_one_connection(mirror: HTTPConnection) -> None:
    assert ask(mirror, "/v2/")[0].status == 200
    first = mirror.sock
    assert ask(mirror, "/missing")[0].status == 404
    assert ask(mirror, "/debian/./g%2b%2b_1.deb")[1] == b"package"
    assert ask(mirror, "/v2/team/app/blobs/sha256:abc", "HEAD")[0].headers["Content-Length"] == "5"
    assert ask(mirror, "/v2/team/app/blobs/sha256:abc?ns=example.com")[1] == b"layer"
    assert mirror.sock is first


@pytest.mark.parametrize(("method", "expected"), [("GET", MANIFEST), ("HEAD", b"")])
def test_a_manifest_carries_its_type_and_digest(mirror: HTTPConnection, method: str, expected: bytes) -> None:
    response, body = ask(mirror, "/v2/team/app/manifests/v1?ns=example.com", method)
    assert body == expected
    assert response.headers["Content-Type"] == MEDIA_TYPE
    assert response.headers["Docker-Content-Digest"] == f"sha256:{hashlib.sha256(MANIFEST).hexdigest()}"


@pytest.mark.parametrize("path", ["/../outside", "/%2e%2e/outside", "/debian", "/v2/team/app/manifests/v2"])
def test_only_files_in_the_mirror_are_served(mirror: HTTPConnection, path: str) -> None:
    assert ask(mirror, path)[0].status == 404


def test_dns_knows_the_mirror_and_denies_the_rest() -> None:
    assert str(StubResolver().resolve(DNSRecord.question("Mirror.lab")).a.rdata) == "10.213.0.1"
    assert StubResolver().resolve(DNSRecord.question("mirror.lab", "AAAA")).header.rcode == RCODE.NOERROR
    assert StubResolver().resolve(DNSRecord.question("example.com")).header.rcode == RCODE.NXDOMAIN


@pytest.mark.parametrize("target", ["10.213.0.0/24", "10.0.0.0/8", "10.213.0.7"])
def test_a_route_into_the_range_clashes(target: str) -> None:
    assert "tun0" in (network.clashing_route([{"dst": target, "dev": "tun0"}]) or "")


@pytest.mark.parametrize("target", ["default", "0.0.0.0/1", "10.213.1.0/24"])
def test_other_routes_do_not(target: str) -> None:
    assert network.clashing_route([{"dst": target, "dev": "tun0"}]) is None
