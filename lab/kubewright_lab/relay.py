"""Offers the lab's vCenter, which listens on loopback, to the lab's machines and their pods."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from kubewright_lab import addresses

ADDRESS = f"{addresses.HOST}:{addresses.VCENTER_PORT}"


class Relay(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64
    up = True
    """While it is False, every connection is dropped."""


class _Handler(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        vcenter = (addresses.VCENTER_HOST, addresses.VCENTER_PORT)
        with suppress(OSError), socket.create_connection(vcenter) as inner:
            other = {self.request: inner, inner: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.server.up:
                for end in select.select(list(other), [], [], 1)[0]:
                    if not (data := end.recv(2**16)):
                        return
                    other[end].sendall(data)


@contextmanager
def relaying() -> Iterator[Relay]:
    with Relay((addresses.HOST, addresses.VCENTER_PORT), _Handler) as relay:
        threading.Thread(target=relay.serve_forever).start()
        try:
            yield relay
        finally:
            relay.shutdown()
