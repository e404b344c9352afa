"""The lab's mirror: the server that users get, with faults on request."""

from io import BufferedReader
from pathlib import Path

from kubewright_lab.mirror_fault import Kind, MirrorFault
from kubewright_lab.paths import MIRROR, UPSTREAM
from kubewright_mirror.server import Handler, Server

_LARGEST_LISTING = 2**16  # Checksum files and indexes stay sound, so that they can expose a corrupt download.


class _Handler(Handler):
    server: MirrorServer

    def do_GET(self) -> None:
        if self._struck("down"):
            self.close_connection = True
        else:
            super().do_GET()

    def send_content(self, content: BufferedReader, start: int, length: int) -> None:
        if length > _LARGEST_LISTING and self._struck("corrupt"):
            super().send_content(content, start, length // 2)
            self.wfile.write(bytes([content.read(1)[0] ^ 0xFF]))
            start, length = content.tell(), length - length // 2 - 1
        super().send_content(content, start, length)

    def _struck(self, kind: Kind) -> bool:
        return self.server.fault is not None and self.server.fault.strikes(kind, self.path)


class MirrorServer(Server):
    handler = _Handler

    def __init__(self, address: tuple[str, int], root: Path, fault: MirrorFault | None = None) -> None:
        self.fault = fault
        super().__init__(address, root)

    def root_for(self, path: str) -> Path:
        """Where released programs are asked for, none of the lab's builds may fill a gap."""
        released = self.root == MIRROR and UPSTREAM.exists() and not path.startswith("/debian/")
        return UPSTREAM / "mirror" if released else self.root
