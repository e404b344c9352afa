"""Upstream, on loopback: a proxy that forwards nothing, and answers for every host under a private CA.

Each host behaves as its documentation has it. Docker Hub and ghcr.io want a token and send blobs on to a
store that refuses any authorization. registry.k8s.io and GitHub redirect and want none.
"""

import hashlib
import json
import re
import ssl
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qs

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

STORE, MIRROR, PROXY = "store.test", "mirror.test", "proxy.test"
REALMS = {
    "registry-1.docker.io": ("https://auth.docker.io/token", "registry.docker.io"),
    "ghcr.io": ("https://ghcr.io/token", "ghcr.io"),
}
HOSTS = [STORE, MIRROR, *REALMS, "auth.docker.io", "registry.k8s.io", "github.com", "dl.k8s.io"]
INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def certificate(folder):
    """It is its own CA."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mirror tests")
    names = [*map(x509.DNSName, HOSTS), x509.IPAddress(ip_address("127.0.0.1"))]
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(made.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "cert.pem", folder / "key.pem"


class Request(NamedTuple):
    address: str
    headers: dict
    query: str


class Internet(ThreadingHTTPServer):
    def __init__(self, cert, key):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.load_cert_chain(cert, key)
        self.content, self.requests, self.tokens = {}, [], {}
        self.faults = {}
        """By the end of an address, the fate of its next requests: "cut", "flip", "whole" or an answer."""
        self.proxy_login = self.registry_login = self.mirror_login = None
        self.token_uses = 1000

    def handle_error(self, request, client_address):
        """Clients hang up, and refuse the certificate."""

    def release(self, release, content, line="{hash}  {name}\n"):
        self.content[release.file] = content
        listing = line.format(hash=digest(content)[7:], name=release.file.rpartition("/")[2])
        self.content[release.checksums] = listing.encode()

    def image(self, image, layers=(b"base",), platforms=("linux/arm64", "linux/amd64", "unknown/unknown")):
        """Returns the digest of its index."""
        root = f"{image.registry.replace('docker.io', 'registry-1.docker.io')}/v2/{image.repository}"

        def put(kind, content):
            self.content[f"{root}/{kind}/{digest(content)}"] = content
            return {"digest": digest(content), "size": len(content)}

        entries = []
        for platform in platforms:
            own = [layer if "linux/amd64" in platform else platform.encode() for layer in layers]
            config, *blobs = (put("blobs", blob) for blob in (f"{image} {platform}".encode(), *own))
            manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": blobs}
            fields = dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))
            entries.append(put("manifests", json.dumps(manifest).encode()) | {"platform": fields})
        index = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}, indent=3).encode()
        self.content[f"{root}/manifests/{image.reference}"] = index
        return put("manifests", index)["digest"]

    def asked(self, ending):
        return [request for request in self.requests if request.address.endswith(ending)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != self.server.proxy_login:
            return self._answer(407)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.server.context.wrap_socket(self.connection, server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)
        self.close_connection = True
        return None

    def do_GET(self):
        host, (path, _, query) = self.headers["Host"], self.path.partition("?")
        self.server.requests.append(Request(host + path, dict(self.headers), query))
        faults = next((left for end, left in self.server.faults.items() if (host + path).endswith(end)), [])
        if faults and isinstance(faults[0], tuple):
            return self._answer(*faults.pop(0))
        if path == "/token":
            return self._token(host, parse_qs(query))
        if host == STORE:
            return self._answer(400) if "Authorization" in self.headers else self._content(path[1:], faults)
        if host == MIRROR:
            admitted = self.headers["Authorization"] == self.server.mirror_login
            return self._content(host + path, faults) if admitted else self._answer(401)
        if host in REALMS and not self._admitted(host, path):
            return None
        if host in REALMS and "/manifests/" in path:
            return self._content(host + path, faults)
        return self._answer(307, {"Location": f"https://{STORE}/{host}{path}?signature=s3cret"})

    def _admitted(self, host, path):
        (realm, service), uses = REALMS[host], self.server.tokens
        scope = f"repository:{re.match('/v2/(.*)/(manifests|blobs)/', path)[1]}:pull"
        given = self.headers.get("Authorization", "")
        if given.startswith(f"Bearer {service} {scope} ") and uses.get(given, 0) > 0:
            uses[given] -= 1
            return True
        self._answer(401, {"WWW-Authenticate": f'Bearer realm="{realm}",service="{service}",scope="{scope}"'})
        return False

    def _token(self, host, query):
        if self.headers["Authorization"] != self.server.registry_login:
            return self._answer(401)
        token = f"{query['service'][0]} {query['scope'][0]} {len(self.server.requests)}"
        self.server.tokens[f"Bearer {token}"] = self.server.token_uses
        # The token specification allows either name.
        return self._answer(
            200, {}, json.dumps({"token" if host == "ghcr.io" else "access_token": token}).encode()
        )

    def _content(self, address, faults):
        content, headers = self.server.content.get(address), {}
        if content is None or ("/manifests/" in address and INDEX not in self.headers["Accept"]):
            return self._answer(404)
        if "/manifests/" in address:
            headers["Docker-Content-Digest"] = digest(content)
        fault = faults.pop(0) if faults else None
        if fault == "flip":
            content = content.replace(b"arm64", b"arm65") if headers else content[:-1] + b"!"
        start = 0 if fault == "whole" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        if start >= len(content):
            return self._answer(416)
        return self._answer(206 if start else 200, headers, content[start:], cut=fault == "cut")

    def _answer(self, status, headers=None, body=b"", *, cut=False):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut
