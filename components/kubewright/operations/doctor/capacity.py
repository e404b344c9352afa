"""Whether the nodes fit. Only what an update adds is counted, so a cluster that runs does not count twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kubewright.live.inventory import Item
from kubewright.live.vcenter import Session
from kubewright.operations.doctor.findings import Finding, warning
from kubewright.operations.doctor.places import Place
from kubewright.plan.change import Change

_MIB, _GIB = 2**20, 2**30
_HOST = ("runtime.connectionState", "runtime.inMaintenanceMode", "summary.hardware", "summary.quickStats")


class _Host(NamedTuple):
    threads: int
    memory_mib: int
    used_mib: int


def check(session: Session, places: Sequence[Place]) -> Iterator[Finding]:
    for cluster, some in _by(places, lambda place: place.cluster):
        yield from _compute(cluster, _hosts(session, cluster), some)
    for pool, some in _by(places, lambda place: place.pool):
        yield from _reservations(pool, session.get(pool.object, "runtime"), some)
    for storage, some in _by(places, lambda place: place.storage):
        yield from _room(storage, some)


def check_drs(session: Session, places: Sequence[Place]) -> Iterator[Finding]:
    for cluster, some in _by(places, lambda place: place.cluster):
        drs = getattr(session.get(cluster.object, "configurationEx"), "drsConfig", None)
        apart, key = any(place.kept_apart for place in some), "controlPlane.antiAffinity"
        if not (drs and drs.enabled):
            cause = f"DRS is off in {cluster.name}, so"
            if apart:
                yield Finding(key, f"{cause} nothing keeps masters apart.", "Switch DRS on, or this off.")
            else:
                remedy = "Switch DRS on, or spread them by hand."
                yield warning(some[0].key("compute_cluster"), f"{cause} VMs land on random hosts.", remedy)
        elif apart and drs.defaultVmBehavior != "fullyAutomated":
            cause = f"DRS in {cluster.name} only recommends moving masters apart."
            yield warning(key, cause, "Make it fully automated, or apply its recommendations after `up`.")
    for pod, some in _by(places, lambda place: place.storage if place.location.datastore_cluster else None):
        entry = session.get(pod.object, "podStorageDrsEntry")
        if not (entry and entry.storageDrsConfig.podConfig.enabled):
            cause = f"Storage DRS is off in {pod.name}."
            yield Finding(some[0].storage_key, cause, "Switch it on, or name a datastore.")


def _by(places: Sequence[Place], part: Callable[[Place], Item | None]) -> list[tuple[Item, list[Place]]]:
    groups = defaultdict(list)
    for place in places:
        if item := part(place):
            groups[item].append(place)
    return list(groups.items())


def _hosts(session: Session, cluster: Item) -> list[_Host]:
    """Those that can take a VM."""
    found = session.read(cluster.properties.get("host", []), *_HOST).values()
    return [
        _Host(hardware.numCpuThreads, hardware.memorySize // _MIB, use.overallMemoryUsage or 0)
        for state, resting, hardware, use in ([host.get(path) for path in _HOST] for host in found)
        if state == "connected" and not resting and hardware and use
    ]


def _compute(cluster: Item, hosts: Sequence[_Host], places: Sequence[Place]) -> Iterator[Finding]:
    key, nodes = places[0].key("compute_cluster"), [node for place in places for node in place.nodes]
    if not hosts:
        cause = f"{cluster.name} has no host that is connected and out of maintenance."
        yield Finding(key, cause, "Bring one back, or let this user see its hosts.")
        return
    threads, memory = max(host.threads for host in hosts), max(host.memory_mib for host in hosts)
    for place in places:
        size = place.nodes[0].wanted.size
        if size.cpus > threads:
            cause = f"no host in {cluster.name} has {size.cpus} logical CPUs."
            yield Finding(place.key("cpus"), cause, f"Use {threads} or fewer.")
        if size.memory_mib > memory:
            cause = f"no host in {cluster.name} has that much memory, so the VM would swap."
            yield warning(place.key("memory_gib"), cause, f"Use {memory // 1024} or less.")
        if place.kept_apart > len(hosts):
            cause = f"{cluster.name} has {len(hosts)} usable hosts for {place.kept_apart} masters."
            yield Finding("controlPlane.antiAffinity", cause, "Add hosts, or switch this off.")
        yield from _attached(cluster, place)
    added = sum(node.wanted.size.memory_mib - _had(node, "memory_mib") for node in nodes)
    if added > max(free := sum(host.memory_mib - host.used_mib for host in hosts), 0):
        cause = (
            f"the nodes add {added // 1024} GiB of memory, and {cluster.name} has {free // 1024} GiB free."
        )
        yield warning(key, cause, "Free some, or use fewer or smaller nodes.")
    if (cpus := sum(node.wanted.size.cpus for node in nodes)) > (
        total := sum(host.threads for host in hosts)
    ):
        cause = f"the nodes alone have {cpus} CPUs, and {cluster.name} has {total} logical ones."
        yield warning(key, cause, "Expect them to wait for each other, or use fewer or smaller nodes.")


def _attached(cluster: Item, place: Place) -> Iterator[Finding]:
    has = {each._moId for name in ("datastore", "network") for each in cluster.properties.get(name, [])}
    remedy = "Connect its hosts to that, or choose another."
    if place.storage and not any(datastore.moid in has for datastore in place.datastores):
        yield Finding(place.storage_key, f"no host in {cluster.name} has {place.storage.name}.", remedy)
    for key, network in place.networks:
        if network.moid not in has:
            yield Finding(key, f"no host in {cluster.name} has {network.name}.", remedy)


def _had(node: Change, field: str) -> int:
    return int(getattr(node.machine.size, field)) if node.machine else 0


def _reservations(pool: Item, runtime: Any, places: Sequence[Place]) -> Iterator[Finding]:
    kinds = {"cpu_reservation_mhz": ("cpu", 1, "MHz"), "memory_reservation_gib": ("memory", _GIB, "GiB")}
    for field, (resource, scale, unit) in kinds.items():
        if not (runtime and (asking := [place for place in places if getattr(place.location, field)])):
            continue
        added = sum(
            getattr(place.location, field) - ((node.applied and getattr(node.applied.location, field)) or 0)
            for place in asking
            for node in place.nodes
        )
        if added > (free := getattr(runtime, resource).unreservedForVm // scale):
            cause = f"the nodes reserve {added} {unit} more, and {pool.path} has {free} {unit} to give."
            yield Finding(asking[0].key(field), cause, "Reserve less, or give the pool more.")


def _room(storage: Item, places: Sequence[Place]) -> Iterator[Finding]:
    def added(place: Place) -> int:
        return sum(
            node.wanted.size.disk_gib
            - _had(node, "disk_gib")
            + (0 if node.machine else node.wanted.identity.etcd_disk_gib or 0)
            for node in place.nodes
        )

    key = places[0].storage_key
    summaries = [datastore.properties.get("summary") for datastore in places[0].datastores]
    usable = [
        each for each in summaries if each and each.accessible and each.maintenanceMode in (None, "normal")
    ]
    if not usable:
        cause = f"{storage.name} is inaccessible or in maintenance."
        yield Finding(key, cause, "Bring it back, or choose another.")
    elif (wanted := sum(map(added, places))) > (free := sum(each.freeSpace for each in usable) // _GIB):
        at_once = sum(added(place) for place in places if place.thick) > free
        verb = "take" if at_once else "can grow to"
        cause = f"the new disks {verb} {wanted} GiB, and {storage.name} has {free} GiB free."
        yield Finding(key, cause, "Free some, or use smaller disks.", fatal=at_once)
