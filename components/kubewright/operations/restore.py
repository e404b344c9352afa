"""Puts one snapshot on every master."""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kubewright.job import Job
from kubewright.live import keys, settling
from kubewright.live.backups import INCOMING, LOCAL_ONLY, send
from kubewright.live.concurrency import each
from kubewright.live.facts import Facts, survey
from kubewright.live.failure import Failure
from kubewright.live.master_lock import MasterLock
from kubewright.live.ssh import Host
from kubewright.operations import backups
from kubewright.operations.catching_up import catch_up
from kubewright.operations.stack import Report, Stack
from kubewright.pki import Pair
from kubewright.plan.change import Change
from kubewright.render import control_plane, etcd, kubelet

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


class Restore:
    def __init__(self, stack: Stack, report: Report) -> None:
        self._stack, self._site, self._report = stack, stack.site(), report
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
        serving = [found.host for found in facts.values() if found["quorum"]]
        lock = MasterLock(self._site.etcd, f"restore/{secrets.token_hex(4)}")
        try:
            await self._deliver(snapshot, self._members[0])
            summary, *needed = (await self._stage("examine", self._members[0])).splitlines()
            status, secrets_keys = json.loads(summary), self._keys_for(needed)
            names = [host.name for host in self._members]
            blank = [master.name for master in self._blank]
            if not confirm(Intent(status["revision"], status["totalKey"], names, blank, bool(serving))):
                return False
            if serving and not any(found.alarms for found in facts.values()):
                await lock.take(patience=100)
            await self._replace(status["revision"], facts, secrets_keys, serving, lock)
        finally:
            await lock.release()
            with suppress(Failure):
                await each(self._members, lambda host: self._stage("discard", host))
        await self._finish(secrets_keys)
        return True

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
        if (file := Path(snapshot)).is_file():
            backups.verify(file)
            return await self._site.ssh.write(to, INCOMING, backups.read(file))
        known, gaps = await backups.listed(self._site)
        if not (found := next((item for item in known if item.name == snapshot), None)):
            raise Failure(" ".join([f"{snapshot} is no file, and not in `kubewright backup list`.", *gaps]))
        if found.holder:
            return await send(self._site, found, to)
        await self._site.run_task("remote-backups", to, id=snapshot.removeprefix(backups.S3_PREFIX))
        return None

    def _keys_for(self, needed: list[str]) -> Mapping[int, Pair]:
        trust, generations = self._stack.trust, {int(name.removeprefix("key")) for name in needed}
        if generations - {*trust.every_secrets_key}:
            raise Failure(
                "The snapshot's Secrets need a key that is newer than the stack's state. "
                "Import the state from after the last rotation, or choose an older snapshot."
            )
        accepted = trust.accepted("secrets-key")
        return trust.every_secrets_key if generations - {*accepted} else accepted

    async def _replace(
        self,
        revision: int,
        facts: dict[str, Facts],
        secrets_keys: Mapping[int, Pair],
        serving: list[Host],
        lock: MasterLock,
    ) -> None:
        site, (first, *others) = self._site, self._members
        seen = [found.etcd["header"]["revision"] for found in facts.values() if found.etcd]
        target = max(int(time.time() * _REVISIONS_A_SECOND), max([revision, *seen]) + _LEAST_BUMP)
        inputs = {"bump": str(target - revision), "token": secrets.token_hex(8)}
        self._report("Unpacking the snapshot on each master")
        await each(others, lambda host: site.ssh.write(host, INCOMING, site.ssh.read(first, INCOMING)))
        await each(self._blank, self._equip)
        await each(self._members, lambda host: self._stage("unpack", host, None, **inputs))
        if serving:
            with suppress(Failure):  # The data folders are kept in any case.
                name = await site.run_task("backup", serving[0], reason="before-restore", **LOCAL_ONLY)
                self._report(f"To undo this restore: kubewright restore {name.strip()}")
        lock.abandon()
        self._report("Stopping the control plane and etcd")
        await each(self._members, lambda host: self._stage("stop", host))
        self._report("Starting them on the restored data")
        files = {control_plane.ENCRYPTION: control_plane.encryption_config(secrets_keys)}
        await each(self._members, lambda host: self._stage("start", host, files))

    async def _equip(self, master: Change) -> None:
        """Nothing that this installs runs before the kubelet does."""
        plan, trust, host = self._stack.plan, self._stack.trust, self._site.host(master)
        await self._site.ssh.job(host, etcd.etcd_job(plan, master, trust, restoring=True))
        await self._site.ssh.job(host, control_plane.control_plane_job(plan, master, trust))

    async def _finish(self, secrets_keys: Mapping[int, Pair]) -> None:
        site, plan, trust = self._site, self._stack.plan, self._stack.trust
        await each(
            self._blank, lambda node: site.ssh.job(site.host(node), kubelet.kubelet_job(plan, node, trust))
        )
        await each(self._members, lambda host: self._stage("serve", host))
        await catch_up(self._stack, site, self._report)
        await keys.reissue(site)
        if secrets_keys != (accepted := trust.accepted("secrets-key")):
            self._report("Taking the retired keys for Secrets away again")
            files = {control_plane.ENCRYPTION: control_plane.encryption_config(accepted)}
            for host in self._members:
                await site.ssh.job(host, Job("secrets-keys", site.task("", host, forced=True).inputs, files))
        if {"flannel", "kubeDns"} <= {*plan.cluster.addons}:
            await settling.resolve_names(site, self._members[0])

    async def _stage(
        self, stage: str, host: Host, files: Mapping[str, str] | None = None, **more: str
    ) -> str:
        inputs = {
            "stage": stage,
            "cluster-id": self._stack.trust.cluster_id,
            "members": ",".join(f"{other.name}={etcd.peer_url(other.address)}" for other in self._members),
            "peer-url": etcd.peer_url(host.address),
        }
        return await self._site.ssh.job(host, Job("restore", inputs | more, files or {}))
