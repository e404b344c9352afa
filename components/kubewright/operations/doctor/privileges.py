"""Which account needs which privileges on what. A test holds docs/vcenter.md to this table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from kubewright.live.inventory import Item
from kubewright.live.vcenter import Session
from kubewright.operations.doctor.findings import Finding
from kubewright.operations.doctor.places import Place, Places
from kubewright.spec.model import Spec


class Account(StrEnum):
    """By the key that names it."""

    STACK = "vsphere:user"
    CLOUD = "cloudAccount.user"
    CONTROLLER = "machineController.user"


class On(StrEnum):
    ROOT = "vCenter itself"
    DATACENTER = "Datacenter"
    PARENT = "Parent folder"
    FOLDER = "Cluster's folder"  # Until that exists, its parent.
    CLUSTER = "Compute cluster"
    POOL = "Resource pool"
    DATASTORE = "Datastore"
    POD = "Datastore cluster"
    NETWORK = "Port group"
    TEMPLATE = "Template"


class When(NamedTuple):
    words: str
    holds: Callable[[Spec, Place], object]


def _moved(place: Place, *fields: str) -> bool:
    before = [node.applied.location for node in place.nodes if node.applied and node.kept_machine]
    return any(getattr(old, field) != getattr(place.location, field) for old in before for field in fields)


def _marked_as_template(place: Place) -> bool:
    return bool(place.template and place.template.properties.get("config.template"))


_ALWAYS = When("Always", lambda _, place: True)
_TEMPLATE = When("It is marked as a template", lambda _, place: _marked_as_template(place))
_PLAIN_VM = When("It is a plain VM", lambda _, place: not _marked_as_template(place))
_LIBRARY = When(
    "`contentLibrary`", lambda _, place: any(n.wanted.origin.content_library for n in place.cloned)
)
_TAGS = When("`tags`", lambda _, place: place.location.tags)
_APART = When("`controlPlane.antiAffinity`", lambda _, place: place.kept_apart)
_CSI = When("`addons.vsphereCsi`", lambda spec, _: spec.addons.vsphere_csi)
_REFILED = When("`folder` changes", lambda _, place: _moved(place, "folder"))
_MIGRATED = When(
    "A VM's pool or datastore changes",
    lambda _, place: _moved(place, "compute_cluster", "resource_pool", "datastore", "datastore_cluster"),
)


class Need(NamedTuple):
    on: On
    privileges: str
    when: When = _ALWAYS


def _of_vm(group: str, names: str) -> str:
    return " ".join(f"VirtualMachine.{group}.{name}" for name in names.split())


# The provider sends every setting at each change, the VM's name included, whether or not it differs.
_SETTINGS = (
    "AddNewDisk AddRemoveDevice AdvancedConfig CPUCount DiskExtend EditDevice Memory RemoveDisk Rename "
    "Resource Settings SwapPlacement"
)
FOR_VMS = [
    Need(On.ROOT, "StorageProfile.View"),
    Need(On.DATACENTER, "System.Read"),
    Need(On.FOLDER, _of_vm("Config", _SETTINGS)),
    Need(On.FOLDER, _of_vm("Interact", "DeviceConnection PowerOff PowerOn")),
    Need(On.FOLDER, _of_vm("Inventory", "CreateFromExisting Delete")),
    Need(On.POOL, "Resource.AssignVMToPool"),
    Need(On.DATASTORE, "Datastore.AllocateSpace"),
    Need(On.POD, "Resource.ApplyRecommendation"),
    Need(On.NETWORK, "Network.Assign"),
    Need(On.TEMPLATE, _of_vm("Provisioning", "DeployTemplate"), _TEMPLATE),
    Need(On.TEMPLATE, _of_vm("Provisioning", "Clone"), _PLAIN_VM),
    Need(On.POOL, "VApp.Import", _LIBRARY),
    Need(On.FOLDER, "VApp.Import", _LIBRARY),
    Need(On.ROOT, "InventoryService.Tagging.AttachTag", _TAGS),
    Need(On.FOLDER, "InventoryService.Tagging.ObjectAttachable", _TAGS),
]
NEEDS = {
    Account.CONTROLLER: FOR_VMS,
    Account.STACK: [
        *FOR_VMS,
        Need(On.PARENT, "Folder.Create Folder.Delete"),
        Need(On.FOLDER, "Folder.Delete"),
        Need(On.CLUSTER, "Host.Inventory.EditCluster", _APART),
        Need(On.FOLDER, "Resource.AssignVMToPool Resource.ColdMigrate Resource.HotMigrate", _MIGRATED),
        Need(On.FOLDER, "VirtualMachine.Inventory.Move", _MIGRATED),
        Need(On.PARENT, "Folder.Move VirtualMachine.Inventory.Move", _REFILED),
    ],
    Account.CLOUD: [
        *(Need(on, "System.Read") for on in (On.ROOT, On.DATACENTER, On.CLUSTER, On.FOLDER)),
        Need(On.ROOT, "Cns.Searchable StorageProfile.View", _CSI),
        Need(On.DATASTORE, "Datastore.FileManagement System.Read", _CSI),
        Need(On.FOLDER, _of_vm("Config", "AddExistingDisk AddRemoveDevice"), _CSI),
    ],
}


def check(session: Session, account: Account, spec: Spec, places: Places) -> Iterator[Finding]:
    """`session` is the account's own."""
    wanted: dict[Item, set[str]] = defaultdict(set)
    for place in places.all:
        objects = _objects(places, place)
        for need in NEEDS[account]:
            if need.when.holds(spec, place):
                for item in filter(None, objects[need.on]):
                    wanted[item].update(need.privileges.split())
    for item, privileges in wanted.items():
        if not (lacking := session.lacking(item.object, sorted(privileges))):
            continue
        where, reach = (On.ROOT, "") if item is places.root else (item.path, ", propagated")
        cause, remedy = f"{session.login.user} lacks {', '.join(lacking)} on {where}.", "Add that to its role"
        if account is not Account.CONTROLLER:
            yield Finding(account, cause, f"{remedy} there{reach}.")
        elif any(item is place.folder for place in places.all):
            yield Finding(account, cause, f"{remedy} on the cluster's own folder after `up`.", fatal=False)
        else:  # Its Machines need not be placed like the stack's nodes.
            yield Finding(account, cause, f"{remedy} there{reach}, if Machines use it.", fatal=False)


def _objects(places: Places, place: Place) -> dict[On, Iterable[Item | None]]:
    return {
        On.ROOT: [places.root],
        On.DATACENTER: [places.datacenter],
        On.PARENT: [place.folder],
        On.FOLDER: [place.own_folder or place.folder],
        On.CLUSTER: [place.cluster],
        On.POOL: [place.pool],
        On.DATASTORE: place.datastores,
        On.POD: [place.storage] if place.location.datastore_cluster else [],
        On.NETWORK: [network for _, network in place.networks],
        On.TEMPLATE: [place.template],
    }
