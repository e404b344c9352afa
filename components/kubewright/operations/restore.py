"""Puts one snapshot on every master."""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kubewright.job import Job
from kubewright.live.backups import INCOMING, LOCAL_ONLY, send
from kubewright.live.concurrency import each
from kubewright.live.facts import Facts, survey
from kubewright.live.failure import BadInput, Failure
from kubewright.live.master_lock import MasterLock
from kubewright.live.ssh import Host
from kubewright.operations import backups
from kubewright.operations.catching_up import catch_up
from kubewright.operations.stack import Report, Stack
from kubewright.plan.change import Change
from kubewright.render import control_plane, etcd, kubelet
from kubewright.spec.versions import numbers

# The new revision follows the clock, faster than any etcd writes. So it is above every earlier one, also
# where the same snapshot is restored twice, or the masters that knew the last revision are gone.
_REVISIONS_A_SECOND = 100_000
_LEAST_BUMP = 10**9


class Intent(NamedTuple):
    """What a restore is about to do."""

    revision: int
    objects: int
    masters: list[str]
    blank: list[str]
    """Masters with a new VM."""
    serving: bool
    retired_keys: bool
    """Its Secrets need keys from before a rotation."""
    unknown_keys: bool


class Restore:
    def __init__(self, stack: Stack, report: Report) -> None:
        self._stack, self._site, self._report = stack, stack.site(), report
        self._lock = MasterLock(self._site.etcd, f"restore/{secrets.token_hex(4)}")
        nodes, changes = stack.deployed.nodes, stack.plan.changes
        masters = self._site.present(masters_only=True)
        self._blank = [
            changes[host.name]
            for host in masters
            if not nodes[host.name].done and host.name in changes and changes[host.name].kept_machine
        ]
        # A master that never joined and is on its way out holds nothing, and gets nothing.
        names = {master.name for master in self._blank}
        self._members = [host for host in masters if nodes[host.name].done or host.name in names]

    async def run(self, snapshot: str, confirm: Callable[[Intent], bool]) -> bool:
        """Returns whether it was confirmed. Until then, and for a bad snapshot, nothing is changed."""
        facts = await self._reach_all()
        try:
            await self._deliver(snapshot, self._members[0])
            intent = await self._examine(facts)
            if not confirm(intent):
                return False
            await self._replace(intent, facts)
        finally:
            await self._lock.release()
            with suppress(Failure):
                await each(self._members, lambda host: self._stage("discard", host))
        await self.finish()
        return True

    async def finish(self) -> None:
        """What follows once etcd runs on the snapshot. It can be repeated, and bears a dead master."""
        site, plan, trust = self._site, self._stack.plan, self._stack.trust
        facts, _ = await survey(site, self._members, "etcd_quorum")
        if not any(found["restoring"] for found in facts.values()):
            raise Failure("etcd is not in the middle of a restore. Run `kubewright restore SNAPSHOT`.")
        masters = [found.host for found in facts.values()]
        blank = [master for master in self._blank if master.name in facts]
        try:
            await each(blank, lambda new: site.ssh.job(site.host(new), kubelet.kubelet_job(plan, new, trust)))
            await each(masters, lambda host: self._stage("serve", host))
            await catch_up(self._stack, site, masters, self._report)
        except Failure as failure:
            raise Failure(
                f"{failure}\nThe data is back. Mend that, and run `kubewright restore --finish`."
            ) from None

    async def _reach_all(self) -> dict[str, Facts]:
        """A master that is left out could come back with the old data."""
        if not self._members:
            raise Failure("No master has a VM. Run `pulumi up` first, which makes them and then stops.")
        facts, silent = await survey(self._site, self._members, "etcd_member", "etcd_quorum")
        if silent:
            raise Failure(
                f"{' '.join(text + '.' for text in silent.values())} A restore needs every master. "
                "Start it, or delete its VM and run `pulumi refresh`."
            )
        return facts

    async def _deliver(self, snapshot: str, to: Host) -> None:
        site = self._site
        if (file := Path(snapshot)).is_file():
            if not backups.is_whole(file):
                raise BadInput(f"{file} is damaged, or no snapshot of etcd. Choose another.")
            await self._need_room(file.stat().st_size)
            await site.ssh.write(to, INCOMING, backups.read(file))
            return
        known, gaps = await backups.listed(site)
        if not (found := next((item for item in known if item.name == snapshot), None)):
            unknown = f"{snapshot} is no file, and not in `kubewright backup list`."
            raise Failure(" ".join([unknown, *gaps])) if gaps else BadInput(unknown)
        await self._need_room(found.size or 0)
        if found.holder:
            await send(site, found, to)
        else:
            await site.run_task("remote-backups", to, id=snapshot.removeprefix(backups.S3_PREFIX))

    async def _need_room(self, size: int) -> None:
        await each(self._members, lambda host: self._stage("room", host, size=str(size)))

    async def _examine(self, facts: dict[str, Facts]) -> Intent:
        summary, *names = (await self._stage("examine", self._members[0])).splitlines()
        status, trust, runs = (
            json.loads(summary),
            self._stack.trust,
            self._stack.plan.cluster.versions["etcd"],
        )
        if numbers(status.get("version", ""))[:2] > numbers(runs)[:2]:
            raise Failure(
                f"The snapshot is of etcd {status['version']}, which {runs} cannot read. Raise versions.etcd."
            )
        # Any object may hold text that looks like the name of a key, so an unknown one is no proof.
        named = {int(name.removeprefix("key")) for name in names}
        return Intent(
            revision=status["revision"],
            objects=status["totalKey"],
            masters=[host.name for host in self._members],
            blank=[master.name for master in self._blank],
            serving=any(found["quorum"] for found in facts.values()),
            retired_keys=bool(named & {*trust.every_secrets_key} - {*trust.accepted("secrets-key")}),
            unknown_keys=bool(named - {*trust.every_secrets_key}),
        )

    async def _replace(self, intent: Intent, facts: dict[str, Facts]) -> None:
        site, trust, (first, *others) = self._site, self._stack.trust, self._members
        if intent.serving and not any(found.alarms for found in facts.values()):
            await self._lock.take(patience=100)
        seen = [found.etcd["header"]["revision"] for found in facts.values() if found.etcd]
        target = max(int(time.time() * _REVISIONS_A_SECOND), max([intent.revision, *seen]) + _LEAST_BUMP)
        bump, token = str(target - intent.revision), secrets.token_hex(8)
        self._report("Unpacking the snapshot on each master")
        await each(others, lambda host: site.ssh.write(host, INCOMING, site.ssh.read(first, INCOMING)))
        await each(self._blank, self._equip)
        await each(self._members, lambda host: self._stage("unpack", host, bump=bump, token=token))
        for found in [found for found in facts.values() if found["quorum"]][:1]:
            with suppress(Failure):  # The data folders are kept in any case.
                name = await site.run_task("backup", found.host, reason="before-restore", **LOCAL_ONLY)
                self._report(f"To undo this restore: kubewright restore {name.strip()}")
        self._lock.abandon()
        secrets_keys = trust.every_secrets_key if intent.retired_keys else trust.accepted("secrets-key")
        files = {control_plane.ENCRYPTION: control_plane.encryption_config(secrets_keys)}
        try:
            self._report("Stopping the control plane and etcd")
            await each(self._members, lambda host: self._stage("stop", host))
            self._report("Starting them on the restored data")
            await each(self._members, lambda host: self._stage("start", host, files))
        except Failure as failure:
            raise Failure(f"{failure}\nThe API is stopped. Mend that, and run this restore again.") from None

    async def _equip(self, master: Change) -> None:
        """Nothing that this installs runs before the kubelet does."""
        plan, trust, host = self._stack.plan, self._stack.trust, self._site.host(master)
        await self._site.ssh.job(host, etcd.etcd_job(plan, master, trust, restoring=True))
        await self._site.ssh.job(host, control_plane.control_plane_job(plan, master, trust))

    async def _stage(
        self, stage: str, host: Host, files: Mapping[str, str] | None = None, **more: str
    ) -> str:
        inputs = {
            "stage": stage,
            "version": self._stack.plan.cluster.versions["etcd"],
            "cluster-id": self._stack.trust.cluster_id,
            "members": ",".join(f"{other.name}={etcd.peer_url(other.address)}" for other in self._members),
            "peer-url": etcd.peer_url(host.address),
        }
        return await self._site.ssh.job(host, Job("restore", inputs | more, files or {}))
