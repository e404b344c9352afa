"""Serves a mirror's folder: plain files, and under /v2/ a registry that can only be pulled from."""

import contextlib
import hmac
import re
import ssl
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import unquote

from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import DIGEST, digest_of, media_type

_MANIFEST = re.compile(r"/v2/.+/manifests/[^/]+")
_RANGE = re.compile(r"bytes=([0-9]{1,18})-([0-9]{0,18})")


def tls(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise MirrorError(
            f"Cannot use {certificate} with {key}: {error.strerror}. "
            "Name a PEM certificate chain, and its key without a passphrase."
        ) from None
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120
    server: Server

    def version_string(self) -> str:
        return "kubewright"

    def handle(self) -> None:
        # Machines lose power in the middle of downloads, and some clients do not trust our certificate.
        try:
            super().handle()
        except (ConnectionError, ssl.SSLError) as error:
            self.log_message("%s", error)

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0])
        if not self._logged_in():
            self._send_bytes(HTTPStatus.UNAUTHORIZED, b"", {"WWW-Authenticate": 'Basic realm="mirror"'})
        elif path in ("/v2", "/v2/"):
            self._send_bytes(HTTPStatus.OK, b"{}", {"Content-Type": "application/json"})
        elif not (file := self._file(path)):
            self._send_bytes(HTTPStatus.NOT_FOUND, b"The mirror has no such file.\n", {})
        elif _MANIFEST.fullmatch(path):
            manifest = file.read_bytes()
            headers = {"Content-Type": media_type(manifest), "Docker-Content-Digest": digest_of(manifest)}
            self._send_bytes(HTTPStatus.OK, manifest, headers)
        else:
            self._send_file(file)

    def do_HEAD(self) -> None:
        self.do_GET()

    def send_content(self, content: BufferedReader, start: int, length: int) -> None:
        self.connection.sendfile(content, start, length)

    def _logged_in(self) -> bool:
        given, wanted = self.headers.get("Authorization", ""), self.server.authorization
        return wanted is None or hmac.compare_digest(given.encode(), wanted.encode())

    def _file(self, path: str) -> Path | None:
        """Nothing hidden, such as an unfinished download, and nothing outside the folder."""
        with contextlib.suppress(OSError, ValueError):
            root = self.server.root_for(path).resolve()
            file = (root / path.lstrip("/")).resolve()
            if file.is_file() and not any(part.startswith(".") for part in file.relative_to(root).parts):
                return file
        return None

    def _send_bytes(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self._send_head(status, len(body), headers)
        if self.command == "GET":
            self.wfile.write(body)

    def _send_file(self, file: Path) -> None:
        headers = {"Content-Type": "application/octet-stream", "Accept-Ranges": "bytes"}
        if re.fullmatch(DIGEST, file.name):
            headers["Docker-Content-Digest"] = file.name
        with file.open("rb") as content:
            status, start = HTTPStatus.OK, 0
            end = size = content.seek(0, 2)
            if asked := _RANGE.fullmatch(self.headers.get("Range", "")):
                start, end = int(asked[1]), min(int(asked[2] or size) + 1, size)
                status, headers["Content-Range"] = (
                    HTTPStatus.PARTIAL_CONTENT,
                    f"bytes {start}-{end - 1}/{size}",
                )
                if start >= end:
                    status, headers["Content-Range"] = HTTPStatus(416), f"bytes */{size}"
            self._send_head(status, max(end - start, 0), headers)
            if self.command == "GET" and start < end:
                content.seek(start)
                self.send_content(content, start, end - start)

    def _send_head(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        always = {"Content-Length": str(length), "Docker-Distribution-API-Version": "registry/2.0"}
        for name, value in (headers | always).items():
            self.send_header(name, value)
        self.end_headers()


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    handler = Handler

    def __init__(
        self,
        address: tuple[str, int],
        root: Path,
        *,
        context: ssl.SSLContext | None = None,
        authorization: str | None = None,
    ) -> None:
        """`authorization` is the header that every request must have."""
        self.root, self.authorization, self._context = root, authorization, context
        super().__init__(address, self.handler)

    def root_for(self, path: str) -> Path:
        return self.root

    def server_bind(self) -> None:
        # HTTPServer would look up its own name, and a closed network may have nobody to ask.
        TCPServer.server_bind(self)

    def get_request(self) -> tuple[Any, Any]:
        connection, client = super().get_request()
        if self._context:
            # The handshake is left to the connection's thread, or one slow client would hold up the rest.
            connection = self._context.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        return connection, client
