"""Finds every name in the config. Nodes that are placed alike are looked at once."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial

from kubewright.live.failure import Failure
from kubewright.live.inventory import Inventory, Item, Kind
from kubewright.live.listings import Listings
from kubewright.operations.doctor.findings import Finding, some
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.placement import key_of
from kubewright.plan.records import Location
from kubewright.render.mark import name_in_vcenter


@dataclass
class Place:
    """Where some nodes go. What vCenter lacks is None."""

    nodes: list[Change]
    key: Callable[[str], str]  # The config key that gives them a field.
    cluster: Item | None = None
    pool: Item | None = None
    storage: Item | None = None  # a datastore, or a cluster of them
    datastores: list[Item] = field(default_factory=list)
    networks: list[tuple[str, Item]] = field(default_factory=list)  # after their keys
    folder: Item | None = None  # that holds the cluster's own
    own_folder: Item | None = None  # once it has been made
    template: Item | None = None  # Also None for a library's item, and if no VM is to be cloned.
    thick: bool = False  # Whether its disks are known to take all their room at once.
    kept_apart: int = 0  # If these are masters: how many a rule keeps apart in their compute cluster.

    @property
    def location(self) -> Location:
        return self.nodes[0].wanted.location

    @property
    def storage_key(self) -> str:
        return self.key("datastore" if self.location.datastore else "datastore_cluster")

    @property
    def cloned(self) -> list[Change]:
        return [node for node in self.nodes if not node.kept_machine]


class Places:
    def __init__(self, plan: Plan, inventory: Inventory, listings: Listings) -> None:
        self._plan, self._inventory, self._listings = plan, inventory, listings
        self.root = inventory.root
        self.findings: list[Finding] = []
        self.datacenter: Item | None = None
        self.datacenter = self._find("placement.datacenter", Kind.DATACENTER, plan.cluster.datacenter)
        alike = defaultdict(list)
        for node in plan.changes.values():
            alike[node.wanted.pool, node.wanted.zone].append(node)
        self.all = (
            [self._place(nodes, self.datacenter) for nodes in alike.values()] if self.datacenter else []
        )
        masters = [
            place for place in self.all if place.nodes[0].master and plan.spec.control_plane.anti_affinity
        ]
        for place in masters:
            count = sum(len(other.nodes) for other in masters if other.cluster is place.cluster)
            place.kept_apart = count if count > 1 else 0
        self._storage_policy("storage.storagePolicy", plan.spec.storage.storage_policy)
        for category in plan.spec.storage.topology_categories:
            self._tag_category("storage.topologyCategories", category)

    def _place(self, nodes: list[Change], datacenter: Item) -> Place:
        place = Place(nodes, partial(key_of, self._plan, nodes[0]))
        location, key, children = place.location, place.key, self._inventory.children
        place.cluster = self._find(key("compute_cluster"), Kind.COMPUTE_CLUSTER, location.compute_cluster)
        if place.cluster:
            top = next(iter(children(Kind.RESOURCE_POOL, place.cluster)), None)
            place.pool = self._walk(key("resource_pool"), Kind.RESOURCE_POOL, top, location.resource_pool)
        if location.datastore:
            place.storage = self._find(place.storage_key, Kind.DATASTORE, location.datastore)
            place.datastores = [place.storage] if place.storage else []
        elif location.datastore_cluster:
            place.storage = self._find(place.storage_key, Kind.DATASTORE_CLUSTER, location.datastore_cluster)
            place.datastores = children(Kind.DATASTORE, place.storage) if place.storage else []
        networks = [(key("port_group"), location.port_group)]
        networks += [
            (key("extra_port_groups"), each.port_group) for each in nodes[0].wanted.identity.extra_adapters
        ]
        place.networks = [(at, item) for at, name in networks if (item := self._find(at, Kind.NETWORK, name))]
        top = next((item for item in children(Kind.FOLDER, datacenter) if item.name == "vm"), None)
        place.folder = self._walk(key("folder"), Kind.FOLDER, top, location.folder)
        if place.folder and self._plan.deployed.begun:
            own = (
                item
                for item in children(Kind.FOLDER, place.folder)
                if item.name == name_in_vcenter(self._plan.cluster.name)
            )
            place.own_folder = next(own, None)
        self._storage_policy(key("storage_policy"), location.storage_policy)
        for tag in location.tags:
            category, _, name = tag.partition("/")
            if found := self._tag_category(key("tags"), category):
                self._listed(key("tags"), f"tag in {category}", name, partial(self._listings.tags, found))
        if place.cloned:
            self._find_source(place)
        return place

    def _find_source(self, place: Place) -> None:
        origin, key = place.cloned[0].wanted.origin, place.key
        if not (library := origin.content_library):
            place.template = self._find(key("template"), Kind.VM, origin.template)
        elif found := self._listed(
            key("content_library"), "content library", library, self._listings.libraries
        ):
            items = partial(self._listings.library_items, found)
            self._listed(key("template"), f"item in {library}", origin.template, items)

    def _storage_policy(self, key: str, name: str | None) -> None:
        if name:
            self._listed(
                key, "storage policy", name, lambda: {each: each for each in self._listings.storage_policies}
            )

    def _tag_category(self, key: str, name: str) -> str | None:
        return self._listed(key, "tag category", name, self._listings.tag_categories)

    def _find(self, key: str, kind: Kind, name: str) -> Item | None:
        found = self._inventory.named(kind, name, self.datacenter)
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"vCenter has more than one {name!r}: {some(sorted(item.path for item in found))}."
            self.findings.append(Finding(key, cause, "Write the whole path."))
        else:
            others = self._inventory.all(kind, self.datacenter)
            offered = [
                item.name for item in others if kind is not Kind.VM or item.properties.get("config.template")
            ]
            self._lacks(key, _word(kind), name, offered)
        return None

    def _walk(self, key: str, kind: Kind, item: Item | None, path: str | None) -> Item | None:
        if not item:
            cause = f"this user may not see the topmost {_word(kind)}."
            self.findings.append(
                Finding(key, cause, "Give it the role Read-only on the datacenter, propagated.")
            )
        for name in path.split("/") if path else []:
            if item:
                inside = {child.name: child for child in self._inventory.children(kind, item)}
                if name not in inside:
                    self._lacks(key, f"{_word(kind)} in {item.path}", name, inside)
                item = inside.get(name)
        return item

    def _listed(self, key: str, word: str, name: str, ids: Callable[[], dict[str, str]]) -> str | None:
        try:
            found = ids()
        except Failure as failure:
            self.findings.append(
                Finding(key, f"{failure}.", "Check this user's rights, and vCenter's services.")
            )
            return None
        if name not in found:
            self._lacks(key, word, name, found)
        return found.get(name)

    def _lacks(self, key: str, word: str, name: str, others: Collection[str]) -> None:
        if close := get_close_matches(name.rpartition("/")[2], others, 1):
            remedy = f"Did you mean {close[0]}?"
        elif others:
            remedy = f"Choose from {some(sorted({*others}))}, or let this user see it."
        else:
            remedy = "Make it, or let this user see it."
        self.findings.append(Finding(key, f"vCenter has no {word} named {name!r}.", remedy))


def _word(kind: Kind) -> str:
    return {Kind.VM: "template", Kind.NETWORK: "port group"}.get(kind, kind.name.lower().replace("_", " "))
