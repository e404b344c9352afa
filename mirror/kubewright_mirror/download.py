"""Downloads one file of a known digest, going on from where an earlier try stopped."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path

from requests import Response

from kubewright_mirror import web
from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import digest_of
from kubewright_mirror.progress import Meter

Opener = Callable[[Mapping[str, str]], Response]
"""Sends the request with these headers. It is asked anew for each try, since signed addresses expire."""


def download(opener: Opener, draft: Path, digest: str, size: int | None, meter: Meter) -> None:
    """Returns once `draft` has the digest. What is known to be wrong is not kept."""
    draft.touch()
    if digest_of(draft, digest) == digest:
        return
    # The second round starts from nothing, in case it was the part from before that was damaged.
    for _ in range(2):
        web.patiently(lambda: _append(opener, draft, size, meter), lambda: draft.stat().st_size)
        if digest_of(draft, digest) == digest:
            return
        draft.write_bytes(b"")
    raise MirrorError("It does not match its checksum, twice over. The source or a proxy has a damaged copy.")


def _append(opener: Opener, draft: Path, size: int | None, meter: Meter) -> None:
    have = draft.stat().st_size
    response = opener({"Range": f"bytes={have}-"} if have else {})
    if have and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        response.close()
        return
    if web.accepted(response).status_code == HTTPStatus.OK:
        have = 0
    length = response.headers.get("Content-Length", "")
    total = size or (have + int(length) if length.isdecimal() else None)
    with draft.open("ab" if have else "wb", buffering=2**20) as file:
        for chunk in web.chunks(response):
            have += file.write(chunk)
            meter(len(chunk), have, total)
            if size is not None and have > size:
                return
