"""Plans a Machine as the stack would plan a pool of one worker. Pure."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kubewright.live.api import annotations
from kubewright.plan import desired, placement
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import Deployed, DeployedNode, NodeRecord
from kubewright.problems import Problem, Refused, refuse
from kubewright.render.addons.objects import Object
from kubewright.render.node import MACHINE_LABEL, STATUS, is_of_machine
from kubewright.spec import placement_rules, rules
from kubewright.spec.fields import DHCP
from kubewright.spec.layers import settings_of
from kubewright.spec.machine_controller import addresses_in
from kubewright.spec.model import Spec, group_key
from kubewright.spec.parse import parse
from kubewright.spec.versions import KUBELET_SKEW, minor, numbers
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import Machine, World
from kubewright_controller.settings import Settings

_NO_POOL = "machines"
_RULES = [rules.kubernetes_is_supported, rules.taints_are_unique, *placement_rules.RULES]
_AS_IN_A_POOL = ("cpus", "memoryGib", "diskGib", "labels", "taints", "generation")
# To migrate a VM takes privileges that the controller's account need not have.
_PLACE = {"compute_cluster", "resource_pool", "datastore", "datastore_cluster"}


class Claim(NamedTuple):
    """What a Machine must write in its status before it is built, so that no other takes the same."""

    address: str | None  # None for DHCP
    zone: str | None


def claim(settings: Settings, machine: Machine, world: World) -> Claim:
    """Raises Refused."""
    refuse(_problems(settings, machine, world.nodes.get(machine.name)))
    spec = _spec(settings, machine, DHCP)
    ((pool, group),) = spec.worker_pools.items()
    zones = (
        [machine.spec["zone"]] if "zone" in machine.spec else settings_of(spec, pool, group)["zones"] or []
    )
    counts = Counter(other.status.zone for other in world.siblings(machine))
    kept = machine.status.zone in zones
    zone = machine.status.zone if kept else min(zones, key=counts.__getitem__, default=None)
    return Claim(None if machine.spec["dhcp"] else _address(settings, machine, world), zone)


def _problems(settings: Settings, machine: Machine, node: Object | None) -> Iterator[Problem]:
    if machine.name in settings.stack_nodes or (node and not owns(machine, node)):
        yield Problem("metadata.name", "the cluster has a node of this name. Use another.")
    wanted, newest = _version(settings, machine), settings.handover.cluster.kubernetes
    if numbers(wanted) > numbers(newest):
        yield Problem(
            "spec.kubeletVersion",
            f"{wanted} is ahead of the control plane. Use {newest}, or upgrade the stack first.",
        )
    elif minor(wanted) < (oldest := minor(newest) - KUBELET_SKEW):
        yield Problem("spec.kubeletVersion", f"{wanted} is too far behind. Use v1.{oldest} or later.")


def owns(machine: Machine, node: Object) -> bool:
    """A Node is unmarked for a moment after it registers, so one that comes after the claim is its own."""
    return is_of_machine(node) or bool(machine.status.vm_name and STATUS not in annotations(node))


def _address(settings: Settings, machine: Machine, world: World) -> str:
    if not (span := settings.handover.addresses):
        raise Refused([Problem("spec.dhcp", "is needed, as the stack sets no machineController.addresses.")])
    if str(machine.status.address) in map(str, addresses_in(span)):
        return str(machine.status.address)
    taken = world.addresses_beside(machine.name)
    if free := next((text for text in map(str, addresses_in(span)) if text not in taken), None):
        return free
    raise Refused([Problem("machineController.addresses", f"none of {span} is free. Set more aside.")])


def _version(settings: Settings, machine: Machine) -> str:
    return str(machine.spec.get("kubeletVersion") or settings.handover.cluster.kubernetes)


def _spec(settings: Settings, machine: Machine, address: str) -> Spec:
    pool, given = machine.owner.name if machine.owner else _NO_POOL, machine.spec
    group = {key: given[key] for key in _AS_IN_A_POOL if key in given}
    node = {"address": address, "zone": given.get("zone")}
    data = settings.handover.spec | {
        "kubernetesVersion": _version(settings, machine),
        "namedMachines": settings.named_machines,
        "workerPools": {pool: group | {"machine": given["machineName"], "nodes": {machine.name: node}}},
    }
    try:
        return parse(data, _RULES)
    except Refused as refusal:
        raise in_own_words(refusal, machine) from None


def in_own_words(refusal: Refused, machine: Machine) -> Refused:
    """With the Machine's fields for the keys of a pool."""
    pool = group_key(machine.owner.name if machine.owner else _NO_POOL)
    names = {f"{pool}.machine": "spec.machineName", "kubernetesVersion": "spec.kubeletVersion"}
    return Refused(
        Problem(names.get(key, key.replace(f".nodes.{machine.name}", "").replace(pool, "spec")), message)
        for key, message in refusal.problems
    )


def planned(
    settings: Settings, machine: Machine, claimed: Claim, ledger: Ledger | None, node: Object | None
) -> Plan:
    """Its one change is `new` whenever the Machine needs a new VM."""
    name, cluster = machine.name, settings.handover.cluster
    spec = _spec(settings, machine, claimed.address or DHCP)
    record = desired.node_record(spec, [*spec.nodes()][-1], claimed.zone, cluster, has_workers=True)
    location = record.location.model_copy(update={"folder": None})  # Always the masters'.
    record = record.model_copy(update={"labels": record.labels | {MACHINE_LABEL: name}, "location": location})
    if ledger:
        deployed = ledger.deployed(name)
        # After a restore, the Node can be ahead of the ledger.
        running = kubelet_of(node) or deployed.begun.kubelet.version
        drifted = running != deployed.begun.kubelet.version
        plan = plan_of(settings, spec, Change.of(name, record, deployed, retired=drifted))
        if not _needs_new_vm(plan, record, deployed, running):
            return plan
    return plan_of(settings, spec, Change(name, record, None))


def plan_of(settings: Settings, spec: Spec, change: Change) -> Plan:
    cluster, nodes = settings.handover.cluster, {change.name: change.deployed} if change.deployed else {}
    return Plan(spec, Deployed(cluster, cluster, founded=True, nodes=nodes), cluster, {change.name: change})


def kubelet_of(node: Object | None) -> str | None:
    return (node or {}).get("status", {}).get("nodeInfo", {}).get("kubeletVersion") or None


def _needs_new_vm(plan: Plan, asked: NodeRecord, deployed: DeployedNode, running: str) -> bool:
    """What the stack would refuse, the controller does with a new VM."""
    (change,) = plan.changes.values()
    if not (vm := change.kept_machine):
        return True
    had = deployed.begun
    drained = replace(deployed, machine=vm.model_copy(update={"foreign_disks": False}))
    return (
        asked.size.disk_gib < vm.size.disk_gib
        or numbers(asked.kubelet.version) < numbers(running)
        or (asked.machine_name != had.machine_name and asked.origin != vm.birth.origin)
        or asked.location.model_dump(include=_PLACE) != had.location.model_dump(include=_PLACE)
        or any(placement.refusals(plan, replace(change, deployed=drained)))
    )
