"""The `get...` functions, with the released plugin's words for what is not found."""

from typing import Any

from kubewright_lab.plugins.plugin import PluginError, UnimplementedError
from kubewright_lab.plugins.schema import Field
from kubewright_lab.plugins.values import Properties
from kubewright_lab.plugins.vsphere.hardware import SETTINGS, Hardware
from kubewright_lab.plugins.vsphere.vcenter import NotFoundError, VCenter, failing_as, vim

BY_NAME = {"name": Field(str, required=True)}
IN_DATACENTER = BY_NAME | {"datacenterId": Field(str, required=True)}
VM_SEARCH = {
    "name": Field(str),
    "datacenterId": Field(str),
    "uuid": Field(str),
    "scsiControllerScanCount": Field(int, 1),
    # The simulator's VMs have no disks on these.
    "sataControllerScanCount": Field(int, 0),
    "nvmeControllerScanCount": Field(int, 1),
}


def _folder(vcenter: VCenter, arguments: Properties, which: str) -> Any:
    return vcenter.get(vcenter.datacenter(arguments["datacenterId"]), which)


def _datacenter(vcenter: VCenter, arguments: Properties) -> Properties:
    with failing_as("error fetching datacenter"):
        return {"id": vcenter.find(vim.Datacenter, "datacenter", arguments["name"], vcenter.root)._moId}


def _compute_cluster(vcenter: VCenter, arguments: Properties) -> Properties:
    folder = _folder(vcenter, arguments, "hostFolder")
    with failing_as("error loading cluster"):
        cluster = vcenter.find(vim.ClusterComputeResource, "cluster", arguments["name"], folder)
    return {"id": cluster._moId, "resourcePoolId": vcenter.get(cluster, "resourcePool")._moId}


def _datastore(vcenter: VCenter, arguments: Properties) -> Properties:
    folder = _folder(vcenter, arguments, "datastoreFolder")
    with failing_as("error fetching datastore"):
        return {"id": vcenter.find(vim.Datastore, "datastore", arguments["name"], folder)._moId}


def _network(vcenter: VCenter, arguments: Properties) -> Properties:
    folder = _folder(vcenter, arguments, "networkFolder")
    try:
        network = vcenter.find(vim.Network, "network", arguments["name"], folder)
    except NotFoundError:
        raise PluginError(f"Network {arguments['name']} not found") from None
    return {"id": network._moId, "type": network._wsdlName}


def _folder_at(vcenter: VCenter, arguments: Properties) -> Properties:
    if not arguments["path"].startswith("/"):
        raise UnimplementedError("a folder's relative path")
    with failing_as("cannot locate folder"):
        return {"id": vcenter.find(vim.Folder, "folder", arguments["path"], vcenter.root)._moId}


def _virtual_machine(vcenter: VCenter, arguments: Properties) -> Properties:
    with failing_as("error fetching virtual machine"):
        if "uuid" in arguments:
            vm = vcenter.vm(arguments["uuid"])
        elif IN_DATACENTER.keys() <= arguments.keys():
            vm = vcenter.find(
                vim.VirtualMachine, "vm", arguments["name"], _folder(vcenter, arguments, "vmFolder")
            )
        else:
            raise UnimplementedError("a search with neither 'uuid' nor both 'name' and 'datacenterId'")
    hardware = Hardware(vcenter, vm, arguments["scsiControllerScanCount"])
    vapp = vcenter.get(vm, "config.vAppConfig")
    return hardware.settings | {
        "id": hardware.settings["uuid"],
        "moid": vm._moId,
        # Unlike the resource, the lookup leaves this unset when vCenter does.
        "efiSecureBootEnabled": vcenter.get(vm, SETTINGS["efiSecureBootEnabled"][0]),
        "scsiType": hardware.scsi_type,
        "disks": hardware.describe_disks(),
        "networkInterfaceTypes": [card["adapterType"] for card in hardware.describe_cards()],
        "vappTransports": list(vapp.ovfEnvironmentTransport) if vapp else [],
    }


LOOKUPS = {
    "getDatacenter": (BY_NAME, _datacenter),
    "getComputeCluster": (IN_DATACENTER, _compute_cluster),
    "getDatastore": (IN_DATACENTER, _datastore),
    "getNetwork": (IN_DATACENTER, _network),
    "getFolder": ({"path": Field(str, required=True)}, _folder_at),
    "getVirtualMachine": (VM_SEARCH, _virtual_machine),
}
