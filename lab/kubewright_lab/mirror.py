"""Serves a folder over HTTP: plain files, and under /v2/ a read-only image registry made of files."""

import contextlib
import hashlib
import json
import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import unquote

from kubewright_lab.mirror_fault import Kind, MirrorFault

_MANIFEST = re.compile(r"/v2/.+/manifests/[^/]+")
_OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_LARGEST_LISTING = 2**16  # Checksum files and indexes stay sound, so that they can expose a corrupt download.


class MirrorServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: tuple[str, int], root: Path, fault: MirrorFault | None = None) -> None:
        self.root, self.fault = root, fault
        super().__init__(address, _Handler)

    def server_bind(self) -> None:
        # HTTPServer would look up its own name, at a resolver that the lab's namespace cannot reach.
        TCPServer.server_bind(self)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MirrorServer

    def handle(self) -> None:
        # Machines lose power in the middle of downloads.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0])
        file = self.server.root / path.lstrip("/")
        if self._struck("down"):
            self.close_connection = True
        elif path in ("/v2", "/v2/"):
            self._send_bytes(HTTPStatus.OK, b"{}", {"Content-Type": "application/json"})
        elif ".." in path.split("/") or not file.is_file():
            self._send_bytes(HTTPStatus.NOT_FOUND, b"The lab's mirror has no such file.\n", {})
        elif _MANIFEST.fullmatch(path):
            self._send_manifest(file.read_bytes())
        else:
            self._send_file(file)

    do_HEAD = do_GET

    def _send_manifest(self, manifest: bytes) -> None:
        headers = {
            "Content-Type": json.loads(manifest).get("mediaType", _OCI_MANIFEST),
            "Docker-Content-Digest": f"sha256:{hashlib.sha256(manifest).hexdigest()}",
        }
        self._send_bytes(HTTPStatus.OK, manifest, headers)

    def _send_bytes(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self._send_head(status, len(body), headers)
        if self.command == "GET":
            self.wfile.write(body)

    def _send_file(self, file: Path) -> None:
        with file.open("rb") as content:
            size = file.stat().st_size
            self._send_head(HTTPStatus.OK, size, {"Content-Type": "application/octet-stream"})
            if self.command != "GET":
                return
            if size > _LARGEST_LISTING and self._struck("corrupt"):
                self.connection.sendfile(content, count=size // 2)
                self.wfile.write(bytes([content.read(1)[0] ^ 0xFF]))
            self.connection.sendfile(content, offset=content.tell())

    def _struck(self, kind: Kind) -> bool:
        return self.server.fault is not None and self.server.fault.strikes(kind, self.path)

    def _send_head(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()
