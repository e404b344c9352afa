"""Turns the names in the config into vCenter's ids. Each distinct name is looked up once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pulumi
import pulumi_vsphere as vsphere

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.placement import key_of, template_problems, with_new_origin
from kubewright.problems import Problem, Refused, refuse

_NOT_FOUND = ("not found", "unable to find", "no pbm profile")


class Source(NamedTuple):
    """What a VM is cloned from, and the hardware that the provider would reset unless it is told."""

    uuid: str
    firmware: str
    secure_boot: bool | None
    guest_id: str | None = None
    scsi_type: str = "pvscsi"
    adapter_type: str = "vmxnet3"
    thin: bool = True
    eager: bool = False


class Place(NamedTuple):
    """One node's part of the inventory."""

    cluster_id: str
    pool_id: str
    datastore_id: str | None
    datastore_cluster_id: str | None
    arrival_ids: list[str]  # The datastores on which a migration may end.
    network_ids: list[str]
    policy_id: str | None
    tag_ids: list[str]
    dropped_tag_ids: list[str]
    source: Source | None  # None for a VM that stays, whose template may be gone.


class Inventory(NamedTuple):
    datacenter_id: str
    places: dict[str, Place]


def look_up(plan: Plan, parent: pulumi.Resource, *, folders: bool = True) -> Inventory:
    """Raises Refused, with each name that vCenter lacks under the key that gave it."""
    names = _Names(plan, parent)
    places = {name: names.place(node) for name, node in plan.changes.items()}
    for node in plan.changes.values():
        if folders:
            names.check_folder(node)
        if successor := with_new_origin(plan, node):
            names.source(successor)
    refuse(names.problems)
    return Inventory(names.datacenter_id, places)


class _Failed(Exception):
    """A look-up. The message says why, and what to do."""


class _NotFound(_Failed):
    pass


class _Names:
    def __init__(self, plan: Plan, parent: pulumi.Resource) -> None:
        self._plan, self._options = plan, pulumi.InvokeOptions(parent=parent)
        self._answers: dict[object, Any] = {}
        self.problems: list[Problem] = []
        try:
            self.datacenter_id: str = self._ask(vsphere.get_datacenter, name=plan.cluster.datacenter).id
        except _Failed as error:
            raise Refused([Problem("placement.datacenter", str(error))]) from None

    def place(self, node: Change) -> Place:
        """Of no use once there are problems."""
        location, inside = node.wanted.location, {"datacenter_id": self.datacenter_id}
        find = partial(self._find, node)

        def id_of(field: str, function: Callable[..., Any], name: str | None, **scope: str) -> Any:
            return getattr(find(field, function, name, **scope), "id", None)

        cluster = find("compute_cluster", vsphere.get_compute_cluster, location.compute_cluster, **inside)
        pool_id = cluster and cluster.resource_pool_id
        for name in location.resource_pool.split("/") if location.resource_pool else []:
            below = {"parent_resource_pool_id": pool_id, **inside}
            pool_id = pool_id and id_of("resource_pool", vsphere.get_resource_pool, name, **below)
        port_groups = [("port_group", location.port_group)]
        port_groups += [
            ("extra_port_groups", each.port_group) for each in node.wanted.identity.extra_adapters
        ]
        datastore_id = id_of("datastore", vsphere.get_datastore, location.datastore, **inside)
        pod = find("datastore_cluster", vsphere.get_datastore_cluster, location.datastore_cluster, **inside)
        members = pod.datastores if pod and node.migrated else []
        member_ids = [id_of("datastore_cluster", vsphere.get_datastore, name, **inside) for name in members]
        return Place(
            cluster_id=cluster and cluster.id,
            pool_id=pool_id,
            datastore_id=datastore_id,
            datastore_cluster_id=pod and pod.id,
            arrival_ids=[datastore_id] if datastore_id else member_ids,
            network_ids=[id_of(field, vsphere.get_network, name, **inside) for field, name in port_groups],
            policy_id=id_of("storage_policy", vsphere.get_policy, location.storage_policy),
            tag_ids=[*self._tag_ids(node)],
            dropped_tag_ids=[*self._dropped_tag_ids(node)],
            source=None if node.kept_machine else self.source(node),
        )

    def check_folder(self, node: Change) -> None:
        if not (folder := node.wanted.location.folder):
            return
        try:
            self._ask(vsphere.get_folder, path=f"/{self._plan.cluster.datacenter.strip('/')}/vm/{folder}")
        except _Failed as error:
            hint = "If the datacenter itself is in a folder, write its whole path in placement.datacenter."
            self._blame(node, "folder", f"{error} {hint}")

    def _tag_ids(self, node: Change) -> Iterator[str]:
        for tag in node.wanted.location.tags:
            try:
                yield self._tag_id(tag)
            except _Failed as error:
                self._blame(node, "tags", str(error))

    def _dropped_tag_ids(self, node: Change) -> Iterator[str]:
        had = {tag for location in node.locations for tag in location.tags}
        for tag in sorted(had - {*node.wanted.location.tags}):
            try:
                yield self._tag_id(tag)
            except _NotFound:
                continue  # vCenter has detached it from everything.
            except _Failed as error:
                self._blame(node, "tags", str(error))

    def _tag_id(self, tag: str) -> str:
        category, _, name = tag.partition("/")
        category_id = self._ask(vsphere.get_tag_category, name=category).id
        return str(self._ask(vsphere.get_tag, name=name, category_id=category_id).id)

    def source(self, node: Change) -> Source | None:
        origin, find = node.wanted.origin, partial(self._find, node)
        if origin.content_library:
            library = find("content_library", vsphere.get_content_library, origin.content_library)
            # The provider demands a type, and searches by name alone.
            item = library and find(
                "template",
                vsphere.get_content_library_item,
                origin.template,
                library_id=library.id,
                type="ovf",
            )
            firmware = "bios" if origin.firmware == "bios" else "efi"
            return Source(item.id, firmware, origin.firmware == "efiSecureBoot") if item else None
        template = find(
            "template", vsphere.get_virtual_machine, origin.template, datacenter_id=self.datacenter_id
        )
        if not template:
            return None
        disks_gib = [int(disk.size) for disk in template.disks]
        for field, message in template_problems(
            node, vapp=bool(template.vapp_transports), disks_gib=disks_gib
        ):
            self._blame(node, field, message)
        if not template.disks:
            return None
        return Source(
            uuid=template.id,
            firmware=template.firmware,
            secure_boot=template.efi_secure_boot_enabled,
            guest_id=template.guest_id,
            scsi_type=template.scsi_type,
            adapter_type=[*template.network_interface_types, "vmxnet3"][0],
            thin=template.disks[0].thin_provisioned,
            eager=template.disks[0].eagerly_scrub,
        )

    def _find(
        self, node: Change, field: str, function: Callable[..., Any], name: str | None, **scope: str
    ) -> Any:
        try:
            return self._ask(function, name=name, **scope) if name else None
        except _Failed as error:
            return self._blame(node, field, str(error))

    def _ask(self, function: Callable[..., Any], **arguments: str) -> Any:
        question = (function, *arguments.items())
        if question not in self._answers:
            try:
                self._answers[question] = function(**arguments, opts=self._options)
            except Exception as error:  # The SDK raises nothing more specific.
                name = arguments.get("name") or arguments["path"]
                self._answers[question] = _explained(name, " ".join(str(error).split()))
        if isinstance(answer := self._answers[question], _Failed):
            raise answer
        return answer

    def _blame(self, node: Change, field: str, message: str) -> None:
        self.problems.append(Problem(key_of(self._plan, node, field), message))


def _explained(name: str, error: str) -> _Failed:
    if any(words in error for words in _NOT_FOUND):
        return _NotFound(f"vCenter has no {name!r} there. Check the name, and that this user may see it.")
    if "multiple" in error:
        return _Failed(f"vCenter has more than one {name!r}. Write its whole inventory path.")
    return _Failed(f"cannot be looked up: {error.rstrip('.')}. Check this user's rights in vCenter.")
