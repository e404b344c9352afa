"""A stack with the controller switched on, and what the controller meets in its cluster."""

import json
from datetime import UTC, datetime, timedelta

from tests.support import configs

from kubewright.render.addons import machine_controller
from kubewright.render.handover import Handover, Home
from kubewright.spec.fields import MASTER_ROLE
from kubewright.state import WORKER_TYPE
from kubewright.trust import Trust
from kubewright_controller import planning
from kubewright_controller.ledger import COMPONENT, Ledger
from kubewright_controller.objects import FINALIZER, Machine, MachineStatus, Pool, Sight, World
from kubewright_controller.settings import Settings

NOW = datetime(2027, 1, 1, 12, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=1)
ON = {
    "addons.machineController": True,
    "machineController": {
        "user": "machines@vsphere.local",
        "server": "vcenter.example.com",
        "image": "registry.example.com/kubewright:0.1.0",
        "addresses": "198.51.100.200-198.51.100.202",
    },
    "machineControllerPassword": "the controller's password",
}
TRUST = Trust.completed({}, {})
DEFAULTS = {"machineName": "standard-node", "dhcp": False, "generation": 1}


def config(edits=None, **nodes):
    return configs.edited(configs.config(ON, **nodes), edits or {})


def objects(edits=None):
    plan = configs.planned(config(edits))
    home = Home(owner="0123", datacenter_id="datacenter-1", folder="cluster")
    return machine_controller.objects(plan, Handover.of(plan, TRUST, home))


def settings(folder, edits=None):
    """Through the files that the pod gets."""
    for item in objects(edits):
        for name, text in (item.get("data") or item.get("stringData") or {}).items():
            (folder / name).write_text(text)
    return Settings.read(folder)


def _metadata(name, **more):
    return {"name": name, "uid": f"uid-{name}", "generation": 1, "creationTimestamp": LONG_AGO, **more}


def machine(name="m1", spec=None, *, pool=None, leaving=False, born=LONG_AGO, **status):
    owners = [{"kind": "MachinePool", "name": pool, "uid": f"uid-{pool}"}] if pool else []
    metadata = _metadata(name, ownerReferences=owners, finalizers=[FINALIZER], creationTimestamp=born)
    metadata["deletionTimestamp"] = NOW if leaving else None
    return Machine(
        kind="Machine", metadata=metadata, spec=DEFAULTS | (spec or {}), status=MachineStatus(**status)
    )


def member(name, *, ready=True, since=LONG_AGO, exists="PoweredOn", **more):
    """One of the pool `web` that has joined."""
    status = (
        MachineStatus()
        .saying("Ready", ready, "Reason", "", since)
        .saying("UpToDate", True, "Reason", "", since)
    )
    status = status.saying("Exists", exists != "VmGone", exists, "", since)
    fields = {"phase": "Ready", "joined": True, "vm_name": name, "observed_generation": 1}
    return machine(name, pool="web", conditions=status.conditions, **(fields | more))


def pool(replicas, healing_since=LONG_AGO, **spec):
    defaults = {"replicas": replicas, "maxUnavailable": 1, "notReadySeconds": 300, "template": DEFAULTS}
    made = Pool(kind="MachinePool", metadata=_metadata("web"), spec=defaults | spec)
    return made.model_copy(update={"status": made.status.saying("Healing", True, "On", "", healing_since)})


def node(name, *, ready=True, version="v1.36.3", **metadata):
    conditions = [{"type": "Ready", "status": "True" if ready else "Unknown"}]
    status = {"conditions": conditions, "nodeInfo": {"kubeletVersion": version}}
    return {"kind": "Node", "metadata": {"name": name, **metadata}, "spec": {}, "status": status}


def world(*machines, of=None, nodes=None, trouble=None):
    """Unless `nodes` are given, there are three Ready masters, and each Machine's Node is as it says."""
    if nodes is None:
        nodes = [node(name, labels={MASTER_ROLE: ""}) for name in ("cp1", "cp2", "cp3")]
        nodes += [node(m.name, ready=m.status.holds("Ready")) for m in machines if m.status.joined]
    gone = [m.name for m in machines if (c := m.status.condition("Exists")) and c.reason == "VmGone"]
    there = [m.name for m in machines if m.status.vm_name and m.name not in gone and not trouble]
    return World(
        {m.name: m for m in machines},
        {of.name: of} if of else {},
        {item["metadata"]["name"]: item for item in nodes},
        Sight(trouble, {f"vm-{name}": "poweredOn" for name in there}, {name: [] for name in there}),
    )


def plan(given, of, ledger=None, its_node=None):
    return planning.planned(given, of, planning.claim(given, of, world(of, nodes=[])), ledger, its_node)


def ledger(given, of, *, done=True):
    """As a run leaves it."""
    planned = plan(given, of)
    change = planned.changes[of.name]
    size, moid = change.wanted.size, f"vm-{of.name}"
    outputs = {
        "machine": {
            "moid": moid,
            "uuid": "uuid",
            "numCpus": size.cpus,
            "memory": size.memory_mib,
            "disks": [{"label": "disk0", "size": size.disk_gib}],
            "replaceTrigger": json.dumps(planned.birth(change).stored()),
        },
        "install": {"triggers": [moid]},
    }
    resources = [
        {"urn": f"{WORKER_TYPE}$step::{COMPONENT}/{of.name}/{name}", "type": "step", "outputs": each}
        for name, each in outputs.items()
    ]
    return Ledger.new(change.wanted).but(
        done=change.wanted if done else None, deployment={"resources": resources}
    )
