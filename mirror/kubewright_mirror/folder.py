"""A mirror's folder, and its own record of what it holds. A file gets its name only once it is whole."""

import contextlib
import fcntl
import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import Image, Release, digest_of

SUMS = "SHA256SUMS"  # as sha256sum reads it
IMAGES = "IMAGES"  # Their full names, since the paths leave the registry out.
PARTIAL = ".partial"  # Exists from the start of a fill until one has succeeded.


def _line(path: str, digest: str) -> bytes:
    return f"{digest.partition(':')[2]}  {path}\n".encode()


class Folder:
    def __init__(self, root: Path) -> None:
        self.root, self.partial = root, root / PARTIAL
        self._recording = threading.RLock()
        self._sums: dict[str, str] = {}
        self._paths: dict[str, set[str]] = {}  # by digest
        self._images: set[str] = set()

    def require_mirror(self) -> None:
        if not (self.root / SUMS).is_file():
            raise MirrorError(f"{self.root} is not a mirror: it has no {SUMS}. Fill it first.")

    @contextlib.contextmanager
    def filling(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MirrorError(f"Another command is filling {self.root}. Wait for it.") from None
            names = {entry.name for entry in self.root.iterdir()} - {"lost+found"}
            if SUMS not in names and any(not name.startswith(".") for name in names):
                raise MirrorError(f"{self.root} has other files in it. Name a new folder, or a mirror.")
            self.partial.mkdir(exist_ok=True)
            with (self.root / SUMS).open("a"):
                self._sums = self._listed()
            for path, digest in self._sums.items():
                self._paths.setdefault(digest, set()).add(path)
            self._images = {*map(str, self.images())}
            self._tidy_sums()
            try:
                yield
            finally:
                self._tidy_sums()
            shutil.rmtree(self.partial)
        finally:
            os.close(lock)

    def read(self, path: str) -> bytes | None:
        file = self.root / path
        return file.read_bytes() if file.is_file() else None

    def holds(self, path: str, digest: str) -> bool:
        """Judged by the content. A file that passes is recorded, in case a run was killed before it was."""
        file = self.root / path
        if sound := file.is_file() and digest_of(file, digest) == digest:
            self._record(path, digest)
        return sound

    def damaged(self, path: str) -> bool:
        """Whether a file that exists is no longer what was recorded."""
        return self._sums.get(path) != digest_of(self.root / path)

    def copy_within(self, path: str, digest: str) -> bool:
        """Images share layers across repositories. False if there is no sound copy to take."""
        with self._recording:
            twins = self._paths.get(digest, set()) - {path}
        if not (twin := next((other for other in twins if self.holds(other, digest)), None)):
            return False
        draft = self.partial / uuid4().hex
        try:
            draft.hardlink_to(self.root / twin)
        except OSError:
            shutil.copyfile(self.root / twin, draft)
        self.place(draft, path, digest)
        return True

    def write(self, path: str, content: bytes) -> None:
        if not self.holds(path, digest := digest_of(content)):
            self.place(self._draft(content), path, digest)

    def place(self, draft: Path, path: str, digest: str) -> None:
        self._rename(draft, path)
        self._record(path, digest)

    def images(self) -> list[Image]:
        found = []
        for name in (self.read(IMAGES) or b"").decode(errors="replace").split():
            with contextlib.suppress(MirrorError):
                found.append(Image.parse(name))
        return [image for image in found if (self.root / image.manifest).is_file()]

    def add_image(self, image: Image) -> None:
        with self._recording:
            self._images.add(str(image))
            self.write(IMAGES, "".join(f"{name}\n" for name in sorted(self._images)).encode())

    def problems(self, wanted: Iterable[Release | Image] = ()) -> list[str]:
        """Reads every byte, and uses no network."""
        self.require_mirror()
        listed, images = self._listed(), {*self.images()}

        def judged(path: str) -> str | None:
            if not (self.root / path).is_file():
                return f"{path} is missing"
            return None if digest_of(self.root / path) == listed[path] else f"{path} is damaged"

        with ThreadPoolExecutor(4) as pool:
            found = [problem for problem in pool.map(judged, listed) if problem]
        found += [f"{path} is not listed in {SUMS}" for path in sorted(self._present() - {*listed, SUMS})]
        for item in wanted:
            if item not in images if isinstance(item, Image) else not {*item} <= listed.keys():
                found.append(f"{item} is needed, and was never put in")
        if self.partial.exists() or not listed:
            found.append("the last fill did not finish")
        return found

    def _present(self) -> set[str]:
        paths = (file.relative_to(self.root) for file in self.root.rglob("*") if file.is_file())
        return {path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts)}

    def _listed(self) -> dict[str, str]:
        text = (self.root / SUMS).read_text(errors="replace")
        return {
            path: f"sha256:{value}" for value, path in re.findall(r"(?m)^([0-9a-f]{64})  (\w[!-~]*)\n", text)
        }

    def _record(self, path: str, digest: str) -> None:
        digest = digest if digest.startswith("sha256:") else digest_of(self.root / path)
        with self._recording:
            if self._sums.get(path) != digest:
                self._sums[path] = digest
                self._paths.setdefault(digest, set()).add(path)
                with (self.root / SUMS).open("ab") as file:
                    file.write(_line(path, digest))

    def _tidy_sums(self) -> None:
        """A fill only appends, and a path's last line counts. This sorts, and drops outdated or cut lines."""
        with self._recording:
            content = b"".join(_line(*entry) for entry in sorted(self._sums.items()))
            if self.read(SUMS) != content:
                self._rename(self._draft(content), SUMS)

    def _draft(self, content: bytes) -> Path:
        draft = self.partial / uuid4().hex
        draft.write_bytes(content)
        return draft

    def _rename(self, draft: Path, path: str) -> None:
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.root / path)
