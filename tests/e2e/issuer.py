"""An OIDC issuer on the host's lab address, with a CA of its own."""

import base64
import json
import ssl
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from kubewright import pki
from kubewright_lab.addresses import HOST


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self, url, ca):
        self.url, self.ca, self._key = url, ca, new_key()

    def pages(self):
        modulus = self._key.public_key().public_numbers().n.to_bytes(256, "big")
        key = {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": "1", "e": "AQAB", "n": _encoded(modulus)}
        return {
            "/.well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "/keys": {"keys": [key]},
        }

    def token(self, key=None, **claims):
        parts = [{"alg": "RS256", "kid": "1"}, {"iss": self.url, "exp": int(time.time()) + 3600} | claims]
        text = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        return (
            f"{text}.{_encoded((key or self._key).sign(text.encode(), padding.PKCS1v15(), hashes.SHA256()))}"
        )


@contextmanager
def running(folder):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(issuer.pages()[self.path]).encode())

    authority = pki.authority("the issuer's CA")
    pair = pki.server(authority, "issuer", [], timedelta(days=1), "issuer", HOST)
    (file := folder / "issuer.pem").write_text(pair.public + pair.private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        issuer = Issuer(f"https://{HOST}:{server.server_port}", authority.public)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield issuer
        server.shutdown()
