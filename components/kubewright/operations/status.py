"""Everything that an operator would check on each node, and what of it needs attention."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from kubewright import rotation
from kubewright.live.etcd import UNFINISHED_RESTORE
from kubewright.live.facts import Facts, moment, survey
from kubewright.live.failure import Failure
from kubewright.live.vcenter import Login, power_states
from kubewright.operations import etcd
from kubewright.operations.certificates import Expiry, expiries
from kubewright.operations.stack import Stack
from kubewright.plan.words import listed

_TOPICS = ("files_and_services", "certificates", "backups", "etcd_member", "etcd_quorum", "nodes", "floating")
_POWER = {"poweredOn": "on", "poweredOff": "off", "suspended": "suspended"}


@dataclass
class Node:
    """None stands for what could not be asked, or does not apply."""

    name: str
    pool: str | None
    address: str
    vm: str | None
    ssh: bool
    ready: bool | None = None
    kubelet: str | None = None
    api_server: bool | None = None
    etcd: str | None = None
    etcd_version: str | None = None
    holds_address: bool = False
    newest_backup: datetime | None = None
    nearest_expiry: datetime | None = None
    drifted: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)


@dataclass
class Status:
    nodes: list[Node]
    newest_upload: datetime | None
    attention: list[str]


async def status(stack: Stack) -> Status:
    site = stack.site(impatient=True)
    (facts, _), (power, complaints) = await asyncio.gather(
        survey(site, site.present(), *_TOPICS), asyncio.to_thread(_power, stack)
    )
    return judged(stack, facts, power, complaints, datetime.now(UTC))


def _power(stack: Stack) -> tuple[dict[str, str] | None, list[str]]:
    moids = [node.machine.moid for node in stack.deployed.nodes.values() if node.machine]
    try:
        return power_states(Login.of(stack.vcenter_settings()), moids), []
    except Failure as failure:
        return None, [str(failure)]


def judged(
    stack: Stack, facts: dict[str, Facts], power: dict[str, str] | None, complaints: list[str], now: datetime
) -> Status:
    """`power` is by moid."""
    listing = next((found["node"] for found in facts.values() if found["node"]), [])
    registered = {name: rest for name, *rest in (line.split(" ") for line in listing)}
    ordered = sorted(stack.deployed.nodes.items(), key=lambda item: (item[1].begun.pool or "", item[0]))
    nodes = [_node(stack, name, facts.get(name), power, registered) for name, _ in ordered]
    upload = max((moment(stamp) for found in facts.values() for stamp in found["uploaded"]), default=None)
    attention = [
        *complaints,
        *[UNFINISHED_RESTORE] * any(found["restoring"] for found in facts.values()),
        *_of_the_stack(stack),
        *(f"{node.name}: {text}" for node in nodes for text in _of_a_node(stack, node, now)),
        *_of_the_cluster(stack, nodes, upload, now),
        *_of_certificates(expiries(stack, facts), now),
    ]
    return Status(nodes, upload, attention)


def _node(
    stack: Stack,
    name: str,
    facts: Facts | None,
    power: dict[str, str] | None,
    registered: dict[str, list[str]],
) -> Node:
    deployed = stack.deployed.nodes[name]
    machine = deployed.machine
    vm = (
        "missing"
        if not machine
        else None
        if power is None
        else _POWER.get(power.get(machine.moid, ""), "missing")
    )
    address = (machine and machine.address) or deployed.begun.identity.address
    node = Node(name, deployed.begun.pool, address, vm, facts is not None)
    if registered:
        node.kubelet, ready = registered.get(name) or (None, None)
        node.ready = ready == "True"
    if not facts:
        return node
    node.drifted, node.stopped = facts["drifted"], facts["stopped"]
    node.nearest_expiry = min(facts.expiries.values()) if deployed.done else None
    if node.pool is None:
        member = etcd.member(name, facts)
        sound = "leader" if member.leader else "healthy"
        node.etcd = " ".join(member.alarms) or (
            sound if member.healthy else "no quorum" if member.version else "down"
        )
        node.etcd_version, node.api_server = member.version, bool(facts["serving"])
        node.holds_address = bool(facts["floating"])
        node.newest_backup = max((snapshot.taken for snapshot in facts.snapshots), default=None)
    return node


def _of_the_stack(stack: Stack) -> Iterator[str]:
    if stack.deployed.recovering:
        yield "Most masters were lost. Run `pulumi up`, which says when to run `kubewright restore`."
    elif stack.deployed.unfinished:
        yield "The last update did not finish. Run `pulumi up`."
    if kinds := rotation.under_way(stack.deployed.keys):
        yield f"The rotation of {', '.join(kinds)} is under way. Run `kubewright rotate`."


def _is_overdue(stack: Stack, last: datetime | None, now: datetime) -> bool:
    return not last or now - last > timedelta(minutes=2 * stack.plan.spec.backup.every_minutes + 5)


def _of_a_node(stack: Stack, node: Node, now: datetime) -> Iterator[str]:
    repair = f"Run `kubewright repair {node.name}`."
    if node.vm == "missing":
        yield "its VM is gone. Run `pulumi refresh`, and then `pulumi up`."
    elif node.vm not in ("on", None):
        yield f"its VM is {node.vm}. Start it, or raise its generation to rebuild it."
    elif not node.ssh:
        yield "does not answer over SSH."
    elif not stack.deployed.nodes[node.name].done:
        yield "has yet to join the cluster."
    if not (node.ssh and stack.deployed.nodes[node.name].done):
        return
    if node.drifted:
        yield f"changed since Kubewright wrote it: {listed(node.drifted)}. {repair}"
    if node.stopped:
        yield f"stopped: {', '.join(node.stopped)}. {repair}"
    if node.ready is False:
        yield "is not Ready." if node.kubelet else f"is not registered. {repair}"
    if node.kubelet not in (None, wanted := stack.deployed.nodes[node.name].begun.kubelet.version):
        yield f"runs kubelet {node.kubelet}, and not {wanted}."
    if node.pool is not None:
        return
    if node.etcd == "NOSPACE":
        yield "etcd is out of space. Run `kubewright etcd defrag`."
    elif node.etcd not in ("leader", "healthy"):
        yield f"etcd: {node.etcd}."
    if not node.api_server:
        yield "its API server is not ready."
    if _is_overdue(stack, node.newest_backup, now):
        yield "has no recent backup. See `journalctl -u kubewright@backup` there."


def _of_the_cluster(stack: Stack, nodes: list[Node], upload: datetime | None, now: datetime) -> Iterator[str]:
    holders = [node.name for node in nodes if node.holds_address]
    if stack.plan.cluster.floating and len(holders) != 1:
        yield f"The floating address is held by {' and '.join(holders) or 'no master that answers'}."
    if stack.plan.spec.backup.s3.url and _is_overdue(stack, upload, now):
        yield "No recent backup has reached S3. `kubewright backup` tries now, and says why."


def _of_certificates(found: list[Expiry], now: datetime) -> Iterator[str]:
    """The soonest of each holder, for each remedy."""
    soonest = {(item.holder, item.remedy): item for item in reversed(found) if item.is_due(now)}
    for item in sorted(soonest.values()):
        when = f"expires on {item.at:%Y-%m-%d %H:%M} UTC" if item.at > now else "has expired, or is missing"
        yield f"{item.holder}: {item.name} {when}. Run `{item.remedy}`."
