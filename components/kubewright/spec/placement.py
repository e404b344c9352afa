"""What a VM is like, and where it goes. What is left out comes from the layer below: see layers.py."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from kubewright.spec import fields as f
from kubewright.spec.section import Section

Tag = Annotated[f.Text, f.matching(r"[^/]+/.+", "is not a tag. Write CATEGORY/TAG.")]
Path = Annotated[
    f.Text,
    f.matching(r"[^/]+(/[^/]+)*", "is not a path. Write NAME or NAME/NAME, with no slash at either end."),
]


class _Resources(Section):
    compute_cluster: f.InventoryName | None = None
    resource_pool: Path | None = None
    datastore: f.InventoryName | None = None
    datastore_cluster: f.InventoryName | None = None


class Zone(_Resources):
    compute_cluster: f.InventoryName
    region: f.LabelName | None = None


class Placement(_Resources):
    template: f.InventoryName | None = None
    content_library: f.InventoryName | None = None
    firmware: Literal["bios", "efi", "efiSecureBoot"] | None = None
    linked_clone: bool | None = None
    folder: Path | None = None
    storage_policy: f.InventoryName | None = None
    tags: list[Tag] | None = None
    extra_port_groups: list[f.InventoryName] | None = None
    cpu_reservation_mhz: Annotated[f.Number, f.at_least(0, "0 reserves nothing")] | None = None
    memory_reservation_gib: Annotated[f.Number, f.at_least(0, "0 reserves nothing")] | None = None
    zones: list[f.LabelName] | None = None


class ClusterPlacement(Placement):
    datacenter: f.InventoryName


class Shape(Section):
    """What a named machine sets, and a group of nodes may override."""

    template: f.InventoryName | None = None
    cpus: f.Cpus | None = None
    memory_gib: f.Memory | None = None
    disk_gib: f.Disk | None = None
    placement: Placement = Field(default_factory=Placement)


class NamedMachine(Shape):
    machine_name: f.LabelName
    etcd_disk_gib: f.EtcdDisk | None = None

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "machineHcl" in data:
            raise ValueError(
                "has machineHcl, and Terraform code is not read. Remove it, and write the machine's settings "
                "beside machineName: template, cpus, memoryGib, diskGib and placement."
            )
        return data


MASTER, NODE = "standard-master", "standard-node"
BUILT_IN = {
    MASTER: {"cpus": 2, "memory_gib": 4, "disk_gib": 40},
    NODE: {"cpus": 4, "memory_gib": 8, "disk_gib": 60},
}
