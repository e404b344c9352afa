"""What steps/status.sh finds on a node."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from kubewright.job import Inputs, Job
from kubewright.live.concurrency import each
from kubewright.live.failure import Failure
from kubewright.live.site import Site
from kubewright.live.ssh import Host
from kubewright.render import upkeep

_SECONDS = 15


class Snapshot(NamedTuple):
    taken: datetime
    name: str
    size: int | None
    reason: str
    holder: Host | None
    """None for a copy in S3."""


class Facts:
    def __init__(self, host: Host, text: str) -> None:
        self.host = host
        self._lines: dict[str, list[str]] = defaultdict(list)
        for line in text.splitlines():
            key, _, rest = line.partition(" ")
            self._lines[key].append(rest)

    def __getitem__(self, key: str) -> list[str]:
        return self._lines[key]

    @property
    def expiries(self) -> dict[str, datetime]:
        """By file. One that is missing or damaged expired in 1970."""
        return {file: moment(end) for file, end in map(str.split, self["expires"])}

    @property
    def snapshots(self) -> list[Snapshot]:
        found = []
        for name, size in (line.rsplit(" ", 1) for line in self["snapshot"]):
            taken, reason = name.partition("_")[0], name.removesuffix(".db").rpartition("_")[2]
            found.append(Snapshot(datetime.fromisoformat(taken), name, int(size), reason, self.host))
        return found

    @property
    def etcd(self) -> dict[str, Any]:
        """Empty if the member does not answer."""
        return next((json.loads(line)[0]["Status"] for line in self["etcd"]), {})

    @property
    def leads(self) -> bool:
        return bool(self.etcd) and self.etcd.get("leader") == self.etcd["header"]["member_id"]

    @property
    def alarms(self) -> list[str]:
        return sorted(
            {error.split("alarm:")[1].strip() for error in self.etcd.get("errors", []) if "alarm:" in error}
        )


def moment(seconds: str) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


async def survey(site: Site, hosts: Sequence[Host], *topics: str) -> tuple[dict[str, Facts], dict[str, str]]:
    """The facts of the nodes that answer, and why each of the others does not. Topics are the script's."""
    facts, silent = {}, {}

    async def ask(host: Host) -> None:
        try:
            text = await site.ssh.job(host, Job("status", _inputs(site, host, topics)), _SECONDS)
            facts[host.name] = Facts(host, text)
        except Failure as failure:
            silent[host.name] = str(failure).removesuffix(".")

    await each(hosts, ask)
    return {host.name: facts[host.name] for host in hosts if host.name in facts}, silent


def _inputs(site: Site, host: Host, topics: Sequence[str]) -> Inputs:
    plan = site.plan
    record = plan.changes[host.name].wanted if host.name in plan.changes else plan.leaving[host.name].begun
    master, floating = record.pool is None, plan.cluster.floating
    on_masters = ["etcd", *upkeep.units(plan), *["keepalived"] * floating]
    return {
        "master": master,
        "topics": [topic for topic in topics if master or topic in ("files_and_services", "certificates")],
        "units": ["containerd", "kubelet", *["docker"] * record.host.docker, *on_masters * master],
        "virtual-ip": plan.spec.api_host if floating else "",
    }
