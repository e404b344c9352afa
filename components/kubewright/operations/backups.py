"""Taking a backup now, and listing those that there are."""

import hashlib
import json
import os
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from kubewright.live.backups import FOLDER, LOCAL_ONLY
from kubewright.live.facts import Facts, Snapshot, survey
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.operations.stack import Report
from kubewright.render.etcd import DATA
from kubewright.render.upkeep import stack_tag

S3_PREFIX = "s3:"
_CHUNK, _CHECKSUM = 2**20, 32


async def listed(site: Site) -> tuple[list[Snapshot], list[str]]:
    """Newest first, and what could not be asked."""
    facts, silent = await survey(site, site.present(masters_only=True), "backups")
    snapshots, gaps = [item for found in facts.values() for item in found.snapshots], [*silent.values()]
    if site.plan.spec.backup.s3.url and not facts:
        gaps.append("S3 is read through a master, and none answers.")
    elif site.plan.spec.backup.s3.url:
        try:
            text = await site.run_task("remote-backups", next(iter(facts.values())).host)
            snapshots += [
                Snapshot(
                    datetime.fromisoformat(entry["time"]).astimezone(UTC).replace(microsecond=0),
                    S3_PREFIX + entry["short_id"],
                    entry.get("summary", {}).get("total_bytes_processed"),
                    next((tag for tag in entry["tags"] if tag != stack_tag(site.trust)), ""),
                    None,
                )
                for entry in json.loads(text) or []
            ]
        except Failure as failure:
            gaps.append(str(failure))
    return sorted(snapshots, key=lambda snapshot: (snapshot.taken, snapshot.name), reverse=True), gaps


async def take(site: Site, output: Path | None, report: Report) -> str:
    """Returns the snapshot's name. Trouble with S3 is raised last, so that it never costs the file."""
    facts, _ = await survey(site, site.present(masters_only=True), "etcd_quorum", "etcd_member")
    if serving := [found.host for found in facts.values() if found["quorum"]]:
        host, reason = serving[0], "manual"
    else:
        host, reason = await _survivor(site, [*facts.values()]), "salvaged"
        report(f"etcd has no quorum. Salvaging what {host.name} holds.")
    name = (await site.run_task("backup", host, reason=reason, **LOCAL_ONLY)).strip()
    if output:
        await _download(site.ssh.read(host, f"{FOLDER}/{name}"), output)
        report(f"Wrote {output}.")
    if site.plan.spec.backup.s3.url:
        await site.run_task("backup", host, reason=reason, existing=name, forced=True)
        report("Sent a copy to S3.")
    return name


async def _survivor(site: Site, answering: list[Facts]) -> Host:
    """Of the masters that hold data, the one that is furthest, as far as they can tell."""
    for found in sorted(answering, key=lambda found: -found.etcd.get("header", {}).get("revision", 0)):
        if await site.ssh.answers(found.host, ["test", "-e", f"{DATA}/member"]):
            return found.host
    raise Failure("No master that answers holds any data. `kubewright backup list` shows what is left.")


async def _download(chunks: AsyncIterator[bytes], target: Path) -> None:
    """Readable by its owner alone. The target appears whole and verified, or not at all."""
    with TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
        draft = Path(folder, target.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            async for chunk in chunks:
                file.write(chunk)
            file.flush()
            os.fsync(file)
        if not is_whole(draft):
            raise Failure(f"The snapshot arrived damaged, and {target} was not written. Run this again.")
        draft.rename(target)


def is_whole(path: Path) -> bool:
    """A snapshot is a database of whole pages, and then its checksum."""
    size, digest = path.stat().st_size, hashlib.sha256()
    if size % 512 != _CHECKSUM:
        return False
    with path.open("rb") as file:
        while chunk := file.read(min(_CHUNK, size - _CHECKSUM - file.tell())):
            digest.update(chunk)
        return file.read() == digest.digest()


async def read(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
