"""What a vCenter has that a cluster can be placed on, as far as the user may see it. It only reads."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from kubewright.live.vcenter import SELF, Session, vim


class _Kind(NamedTuple):
    type: Any
    home: str  # The datacenter's folder that holds them.
    properties: str  # Read for all of them at once, so keep them small.


class Kind(Enum):
    DATACENTER = _Kind(vim.Datacenter, "", "")
    FOLDER = _Kind(vim.Folder, "vm", "")
    COMPUTE_CLUSTER = _Kind(vim.ClusterComputeResource, "host", "host datastore network")
    RESOURCE_POOL = _Kind(vim.ResourcePool, "host", "")
    DATASTORE = _Kind(vim.Datastore, "datastore", "summary")
    DATASTORE_CLUSTER = _Kind(vim.StoragePod, "datastore", "")
    NETWORK = _Kind(vim.Network, "network", "")
    VM = _Kind(vim.VirtualMachine, "vm", "config.template")


@dataclass(frozen=True, eq=False)
class Item:
    kind: Kind
    object: Any  # pyvmomi's
    path: str
    properties: dict[str, Any]

    @property
    def moid(self) -> str:
        return str(self.object._moId)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Inventory:
    def __init__(self, session: Session) -> None:
        """Takes one search for each kind, however large vCenter is."""
        root = session.content.rootFolder
        found = {
            kind: session.search(root, kind.value.type, "name", "parent", *kind.value.properties.split())
            for kind in Kind
        }
        known = {moid: properties for some in found.values() for moid, properties in some.items()}

        def path(moid: str) -> str:
            if moid == root._moId:
                return ""
            if not (properties := known.get(moid)):
                return "/..."  # The user may see an object and not what holds it.
            parent = properties.get("parent")
            return f"{path(parent._moId if parent else '')}/{properties.get('name', moid)}"

        self.root = Item(Kind.FOLDER, root, "/", {})
        self._items = {
            kind: [Item(kind, some[moid][SELF], path(moid), some[moid]) for moid in some]
            for kind, some in found.items()
        }
        self._children = defaultdict(list)
        for items in self._items.values():
            for item in items:
                if parent := item.properties.get("parent"):
                    self._children[parent._moId].append(item)

    def all(self, kind: Kind, datacenter: Item | None = None) -> list[Item]:
        prefix = f"{_home(kind, datacenter)}/"
        return [item for item in self._items[kind] if f"{item.path}/".startswith((prefix, "/.../"))]

    def named(self, kind: Kind, name: str, datacenter: Item | None = None) -> list[Item]:
        """As the vSphere provider finds them: by a name at any depth, or by a path. Both are patterns."""
        if "/" not in name:
            return [item for item in self.all(kind, datacenter) if fnmatchcase(item.name, name)]
        path = name if name.startswith("/") else f"{_home(kind, datacenter)}/{name.removeprefix('./')}"
        return [
            item
            for item in self._items[kind]
            if item.path.count("/") == path.count("/") and fnmatchcase(item.path, path)
        ]

    def children(self, kind: Kind, parent: Item) -> list[Item]:
        return [item for item in self._children[parent.moid] if item.kind is kind]


def _home(kind: Kind, datacenter: Item | None) -> str:
    return f"{datacenter.path}/{kind.value.home}" if datacenter else ""
