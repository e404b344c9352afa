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
    """Runs the VMs. An override drops the `resourcePool` and `zones` below it. Required, or `zones`."""
    resource_pool: Path | None = None
    """A path below the compute cluster, such as `k8s/prod`. Default: the root pool."""
    datastore: f.InventoryName | None = None
    """Holds the VMs' disks. Required."""
    datastore_cluster: f.InventoryName | None = None
    """In place of `datastore`: Storage DRS chooses one."""


class Zone(_Resources):
    compute_cluster: f.InventoryName
    """Runs the zone's VMs."""
    region: f.LabelName | None = None
    """The label `topology.kubernetes.io/region`."""


class Placement(_Resources):
    template: f.InventoryName | None = None
    """[Has cloud-init and one disk](templates.md). A change reaches only new and rebuilt nodes. Required."""
    content_library: f.InventoryName | None = None
    """The library of which `template` is an item. Set it wherever that template is named."""
    firmware: Literal["bios", "efi", "efiSecureBoot"] | None = None
    """What the item boots with: `bios`, `efi` or `efiSecureBoot`. A VM template keeps its own. Required with
    `contentLibrary`."""
    linked_clone: bool | None = None
    """VMs share the template's disk, and cannot have a larger one. Default: `false`."""
    folder: Path | None = None
    """An existing VM folder, in which the cluster makes its own, `<project>-<stack>-k8s`. Default: the
    datacenter's own."""
    storage_policy: f.InventoryName | None = None
    """For the VM and its disks."""
    tags: list[Tag] | None = None
    """Existing tags, as `CATEGORY/TAG`. An override replaces only the categories that it names."""
    extra_port_groups: list[f.InventoryName] | None = None
    """One more adapter on each. Kubernetes uses none of them. To change them, also raise `generation`."""
    cpu_reservation_mhz: Annotated[f.Number, f.at_least(0, "0 reserves nothing")] | None = None
    """Reserved for each VM. Default: vCenter's."""
    memory_reservation_gib: Annotated[f.Number, f.at_least(0, "0 reserves nothing")] | None = None
    """Reserved for each VM, up to its memory. Default: vCenter's."""
    zones: list[f.LabelName] | None = None
    """Names from the top-level `zones`. A new node goes to the one with the fewest of its group, and stays
    there."""


class ClusterPlacement(Placement):
    datacenter: f.InventoryName
    """Holds the rest. Fixed once the cluster exists."""


class Shape(Section):
    """What a named machine sets, and a group of nodes may override."""

    template: f.InventoryName | None = None
    """Short for `placement.template`. Default: the cluster's."""
    cpus: f.Cpus | None = None
    """At least 2 for a master. A change drains and reboots each node. Default: `2` for masters, `4` in a
    pool."""
    memory_gib: f.Memory | None = None
    """At least 2. A change drains and reboots each node. Default: `4` for masters, `8` in a pool."""
    disk_gib: f.Disk | None = None
    """At least 20, and at least the template's disk. It can grow, along with the file system, but not shrink.
    Default: `40` for masters, `60` in a pool."""
    placement: Placement = Field(default_factory=Placement)
    """[Overrides](#placement) for this group. Default: the cluster's."""


class NamedMachine(Shape):
    machine_name: f.LabelName
    """Unique in the file. `standard-master` and `standard-node` are built in, and an item of that name
    changes them."""
    etcd_disk_gib: f.EtcdDisk | None = None
    """For masters: a disk of its own for etcd, 8 or more."""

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
