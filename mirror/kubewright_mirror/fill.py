"""Puts release files and images in a folder. What is there and sound costs no request."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from functools import partial

from kubewright_mirror import manifests, web
from kubewright_mirror.download import Opener, download
from kubewright_mirror.errors import MirrorError, Passing
from kubewright_mirror.folder import Folder
from kubewright_mirror.layout import Image, Release, digest_of
from kubewright_mirror.progress import Progress
from kubewright_mirror.source import Source

JOBS = 4


def fill(
    folder: Folder, wanted: Iterable[Release | Image], source: Source, progress: Progress, jobs: int = JOBS
) -> None:
    """One failure stops nothing else. All of them are raised at the end."""
    items, failures = list(dict.fromkeys(wanted)), []
    # An item only waits for its transfers, so the two need pools of their own.
    transfers, waiting = ThreadPoolExecutor(jobs), ThreadPoolExecutor(jobs)
    filler = _Filler(folder, source, progress, transfers)
    _refuse_namesakes([*folder.images(), *(item for item in items if isinstance(item, Image))])
    with folder.filling(), progress.shown():
        try:
            begun = {waiting.submit(filler.add, item): item for item in items}
            for count, future in enumerate(as_completed(begun), 1):
                try:
                    outcome = "downloaded" if future.result() else "already there"
                except MirrorError as error:
                    outcome = "failed"
                    failures.append(f"{begun[future]}: {error}")
                progress.say(f"[{count}/{len(items)}] {begun[future]}: {outcome}")
        finally:
            for pool in (waiting, transfers):
                pool.shutdown(wait=False, cancel_futures=True)
        if failures:
            heading = f"{len(failures)} of {len(items)} failed. The same command goes on from here."
            raise MirrorError("\n  ".join([heading, *sorted(failures)]))


def _refuse_namesakes(images: Sequence[Image]) -> None:
    first: dict[str, Image] = {}
    for image in images:
        if not image.pinned and (other := first.setdefault(image.manifest, image)) != image:
            raise MirrorError(
                f"{other} and {image} would have one name in the mirror. Leave one out, or name it by digest."
            )


class _Filler:
    """Each method that adds something tells whether it had to download."""

    def __init__(self, folder: Folder, source: Source, progress: Progress, pool: ThreadPoolExecutor) -> None:
        self._folder, self._source, self._progress, self._pool = folder, source, progress, pool
        self._locks: dict[str, threading.Lock] = {}

    def add(self, item: Release | Image) -> bool:
        if isinstance(item, Release):
            return self._pool.submit(self._release, item).result()
        downloaded = self._image(item)
        self._folder.add_image(item)
        return downloaded

    def _release(self, release: Release) -> bool:
        digest = release.digest_in(self._folder.read(release.checksums) or b"")
        if (
            digest
            and not self._folder.damaged(release.checksums)
            and self._folder.holds(release.file, digest)
        ):
            return False
        listing = web.patiently(lambda: web.document(self._source.file(release.checksums, {})))
        if not (digest := release.digest_in(listing)):
            raise MirrorError(f"{release.checksums} lists no checksum for it.")
        name = release.file.rpartition("/")[2]
        self._file(name, release.file, digest, None, partial(self._source.file, release.file))
        self._folder.write(release.checksums, listing)
        return True

    def _image(self, image: Image) -> bool:
        """A manifest is written after all that it refers to, so a folder can be served while it fills."""
        held = self._held_manifest(image)
        manifest = held or web.patiently(lambda: self._manifest(image))
        parts = manifests.parts(manifest)
        downloads = [self._image(image.at(digest)) for digest in parts.manifests]
        blobs = [self._pool.submit(self._blob, image, digest, size) for digest, size in parts.blobs.items()]
        wait(blobs)
        downloads += [blob.result() for blob in blobs]
        for name in (image.at(digest_of(manifest)), image):
            self._folder.write(name.manifest, manifest)
        return not held or any(downloads)

    def _held_manifest(self, image: Image) -> bytes | None:
        """A tag's file is sound if the same bytes lie under their digest."""
        if manifest := self._folder.read(image.manifest):
            digest = image.reference if image.pinned else digest_of(manifest)
            if self._folder.holds(image.at(digest).manifest, digest):
                return manifest
        return None

    def _manifest(self, image: Image) -> bytes:
        response = self._source.part_of(image, image.manifest, {"Accept": manifests.ACCEPTED})
        manifest = web.document(response)
        manifests.parts(manifest)
        digest = image.reference if image.pinned else response.headers.get("Docker-Content-Digest", "")
        if digest.startswith(("sha256:", "sha512:")) and digest_of(manifest, digest) != digest:
            raise Passing("Its manifest does not match its digest. The source or a proxy has a damaged copy.")
        return manifest

    def _blob(self, image: Image, digest: str, size: int) -> bool:
        path, name = image.blob(digest), f"{image.repository} {digest.partition(':')[2][:12]}"
        return self._file(name, path, digest, size, partial(self._source.part_of, image, path))

    def _file(self, name: str, path: str, digest: str, size: int | None, opener: Opener) -> bool:
        with self._locks.setdefault(digest, threading.Lock()):
            if self._folder.holds(path, digest) or self._folder.copy_within(path, digest):
                return False
            draft = self._folder.partial / digest
            with self._progress.transfer(name) as meter:
                download(opener, draft, digest, size, meter)
            self._folder.place(draft, path, digest)
            return True
