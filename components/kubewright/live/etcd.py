"""etcd's members, as a member with a quorum sees them."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from kubewright.live.failure import Failure, Unreachable, attempts
from kubewright.live.masters import AnyMaster
from kubewright.live.ssh import Host, Ssh
from kubewright.plan.quorum import Member
from kubewright.render.etcd import CTL, RESTORING, client_url

UNFINISHED_RESTORE = "A restore did not finish. Run `kubewright restore --finish`."


class Etcd:
    def __init__(self, ssh: Ssh, hosts: Sequence[Host], names: Mapping[str, str]) -> None:
        """`names` are the masters' names by address."""
        self.masters = AnyMaster(ssh, hosts, [CTL, "get", "/kubewright/cluster"], "etcd has no quorum.")
        self._ssh, self._hosts, self._names = ssh, hosts, names

    async def members(self) -> list[Member]:
        """Raises Unreachable if there is no quorum."""
        # Until then the API servers may need keys that a master's steps would take away.
        if await self.masters.output([CTL, "get", RESTORING]):
            raise Failure(UNFINISHED_RESTORE)
        listed = await self._listed()
        addresses = {member_id: address for member_id, (address, _) in listed.items()}
        endpoints = ",".join(map(client_url, addresses.values()))
        # It fails if any member does, and still prints them all.
        health = await self.masters.run([CTL, "--endpoints", endpoints, "endpoint", "health", "-w", "json"])
        if "NOSPACE" in health.stdout:
            raise Failure("etcd is out of space, and takes no write. Run `kubewright etcd defrag`.")
        healthy = {entry["endpoint"] for entry in json.loads(health.stdout or "[]") if entry["health"]}
        return [
            Member(
                member_id, self._names.get(address, address), address, learner, client_url(address) in healthy
            )
            for member_id, (address, learner) in listed.items()
        ]

    async def members_with_quorum(self, *, repairing: bool) -> list[Member]:
        """A repair goes on without a quorum, and gets no members: it may be what brings the quorum back."""
        async with self.quorum_needed():
            try:
                return await self.members()
            except Unreachable:
                if repairing:
                    return []
                raise

    async def remove(self, name: str) -> None:
        """etcd refuses for a few seconds after any member has connected."""
        refusal = ""
        async for _ in attempts(60):
            listed = await self._listed()
            ids = [
                member_id for member_id, (address, _) in listed.items() if self._names.get(address) == name
            ]
            if not ids:
                return
            refusal = (await self.masters.run([CTL, "member", "remove", ids[0]])).complaint
        raise Failure(f"etcd refuses to remove {name}: {refusal}")

    async def wait_for_founders(self, names: Sequence[str]) -> Sequence[str]:
        """Returns those that did not become healthy members of one cluster."""
        missing = names
        async for _ in attempts(90):
            healthy = {member.name for member in await self.members() if member.healthy}
            if not (missing := [name for name in names if name not in healthy]):
                break
        return missing

    @asynccontextmanager
    async def quorum_needed(self) -> AsyncIterator[None]:
        """Turns the lack of a quorum into an error that names the members that are down."""
        try:
            yield
        except Unreachable:
            probe = ["systemctl", "is-active", "etcd"]
            states = await asyncio.gather(*(self._ssh.answers(host, probe) for host in self._hosts))
            up = {host.name for host, running in zip(self._hosts, states, strict=True) if running}
            down = ", ".join(sorted({host.name for host in self._hosts} - up)) or "no member"
            raise Failure(
                f"etcd has no quorum, and is down on {down}. Bring enough masters back first. "
                "If they are gone for good, delete their VMs, and run `pulumi refresh` and `pulumi up`."
            ) from None

    async def _listed(self) -> dict[str, tuple[str, bool]]:
        """Each member's address, and whether it is a learner, by ID. An unstarted member has no name."""
        members = json.loads(await self.masters.output([CTL, "member", "list", "-w", "json"]))["members"]
        return {
            f"{member['ID']:x}": (
                str(urlsplit(member["peerURLs"][0]).hostname),
                member.get("isLearner", False),
            )
            for member in members
        }
