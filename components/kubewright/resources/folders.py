"""The cluster's own folders: one in each folder that a node's placement names."""

from collections.abc import Collection, Mapping
from itertools import count

import pulumi
import pulumi_vsphere as vsphere

from kubewright.plan.records import Location
from kubewright.problems import Problem, Refused
from kubewright.render.mark import name_in_vcenter
from kubewright.resources.base import Context
from kubewright.resources.leftovers import Leftovers


def path_of(cluster: str, location: Location) -> str:
    """Below the datacenter's VM folder."""
    return "/".join(filter(None, [location.folder, name_in_vcenter(cluster)]))


def declare_folders(
    context: Context,
    paths: Collection[str],
    datacenter_id: str,
    leftovers: Leftovers,
    parent: pulumi.Resource,
) -> dict[str, vsphere.Folder]:
    """By path."""
    built = context.state.folders()
    if any(folder["datacenterId"] != datacenter_id for folder in built.values()):
        message = "a cluster cannot move to another datacenter. Set it back, or build a new cluster there."
        raise Refused([Problem("placement.datacenter", message)])
    names = _resource_names(context.name, paths, {name: folder["path"] for name, folder in built.items()})
    return {
        path: vsphere.Folder(
            name,
            path=path,
            type="vm",
            datacenter_id=datacenter_id,
            opts=pulumi.ResourceOptions(
                parent=parent, deleted_with=parent, hooks=leftovers.before_folder(name, path)
            ),
        )
        for path, name in sorted(names.items())
    }


def _resource_names(cluster: str, paths: Collection[str], built: Mapping[str, str]) -> dict[str, str]:
    """A folder that is left is moved to where one is needed, and so keeps its permissions and subfolders."""
    names = {path: name for name, path in built.items() if path in paths}
    spare = sorted(built.keys() - names.values())
    unused = (name for n in count(1) if (name := f"{cluster}/folder.{n}") not in built)
    for path in paths:
        if path not in names:
            names[path] = spare.pop(0) if spare else next(unused)
    return names
