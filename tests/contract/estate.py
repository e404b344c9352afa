"""Grows the simulator's inventory into one that has something for every placement key."""

import base64
import json
import ssl
from urllib.request import Request, urlopen

from pyVmomi import vim
from tests.contract.simulator import PASSWORD, USER

TAGS = ["team/platform", "team/data", "backup/nightly"]


class Estate:
    def __init__(self, simulator):
        self._simulator, self.vcenter, self._session = simulator, simulator.vcenter, ""
        self._session = self._rest("cis/session", {})
        self._add_cluster("compute-b")
        self._add_datastores()
        pool = self.find(vim.ResourcePool, "/lab/host/compute/Resources")
        for name in ("kubernetes", "production"):
            pool = pool.CreateResourcePool(name, _unlimited())
        teams = self.find(vim.Folder, "/lab/vm").CreateFolder("teams")
        for name in ("platform", "data", "other"):
            teams.CreateFolder(name)
        self._add_templates()
        self._add_library("images", item="debian-in-library")
        self._tags = self._add_tags()

    def find(self, kind, name):
        return self.vcenter.find(kind, "object", name, self.vcenter.root)

    def tags_of(self, vm):
        ids = self._rest("cis/tagging/tag-association?~action=list-attached-tags", _about(vm))
        return {tag for tag, tag_id in self._tags.items() if tag_id in (ids or [])}

    def attach(self, tag, vm):
        self._rest(f"cis/tagging/tag-association/id:{self._tags[tag]}?~action=attach", _about(vm))

    def _rest(self, path, body):
        headers = {
            "Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
            "vmware-api-session-id": self._session,
        }
        url = f"https://{self._simulator.server}/rest/com/vmware/{path}".replace(
            "com/vmware/vcenter", "vcenter"
        )
        tls = ssl.create_default_context(cafile=self._simulator.certificate)
        with urlopen(Request(url, json.dumps(body).encode(), headers), context=tls) as response:
            return json.loads(response.read() or "{}").get("value")

    def _add_cluster(self, name):
        cluster = self.find(vim.Folder, "/lab/host").CreateClusterEx(name, vim.cluster.ConfigSpecEx())
        specs = [vim.host.ConnectSpec(hostName=f"{name}-esx{n}", force=False) for n in (1, 2)]
        members = [
            vim.dvs.HostMember.ConfigSpec(
                operation="add", host=self.vcenter.finish(cluster.AddHost(spec, True))
            )
            for spec in specs
        ]
        switch = self.find(vim.DistributedVirtualSwitch, "switch")
        self.vcenter.finish(switch.Reconfigure(vim.DistributedVirtualSwitch.ConfigSpec(host=members)))

    def _add_datastores(self):
        """All in one folder on disk, as the simulator needs for a move between them."""
        folder = self.vcenter.get(self.find(vim.Datastore, "storage"), "summary.url")
        # The simulator keeps every clone on its template's host, whatever the resource pool.
        host = self.vcenter.get(self.find(vim.VirtualMachine, "debian-13"), "runtime.host")
        for name in ("fast", "pod-1"):
            self.vcenter.get(host, "configManager.datastoreSystem").CreateLocalDatastore(name, folder)
        pod = self.find(vim.Folder, "/lab/datastore").CreateStoragePod("pod")
        self.vcenter.finish(pod.MoveInto([self.find(vim.Datastore, "pod-1")]))

    def copy_template(self, name):
        pool = self.find(vim.ResourcePool, "/lab/host/compute/Resources")
        spec = vim.vm.CloneSpec(location=vim.vm.RelocateSpec(pool=pool), powerOn=False, template=False)
        source = self.find(vim.VirtualMachine, "debian-13")
        return self.vcenter.finish(source.Clone(self.find(vim.Folder, "/lab/vm"), name, spec))

    def _add_templates(self):
        efi = self.copy_template("debian-efi")
        spec = vim.vm.ConfigSpec(firmware="efi", bootOptions=vim.vm.BootOptions(efiSecureBootEnabled=True))
        self.vcenter.finish(efi.Reconfigure(spec))
        efi.MarkAsTemplate()
        self.vcenter.finish(self.copy_template("debian-snapshot").CreateSnapshot("base", "", False, False))

    def _add_library(self, name, item):
        storage = {"type": "DATASTORE", "datastore_id": self.find(vim.Datastore, "storage")._moId}
        spec = {"name": name, "type": "LOCAL", "storage_backings": [storage]}
        placement = {
            "folder": self.find(vim.Folder, "/lab/vm").CreateFolder("library-items")._moId,
            "resource_pool": self.find(vim.ResourcePool, "/lab/host/compute/Resources")._moId,
        }
        template = {
            "name": item,
            "library": self._rest("content/local-library", {"create_spec": spec}),
            "source_vm": self.find(vim.VirtualMachine, "debian-13")._moId,
            "placement": placement,
        }
        self._rest("vcenter/vm-template/library-items", {"spec": template})

    def _add_tags(self):
        def add(kind, **spec):
            return self._rest(f"cis/tagging/{kind}", {"create_spec": spec})

        pairs = [tag.split("/") for tag in TAGS]
        categories = {name: add("category", name=name, cardinality="SINGLE") for name in dict(pairs)}
        return {f"{kind}/{name}": add("tag", name=name, category_id=categories[kind]) for kind, name in pairs}


def _about(vm):
    return {"object_id": {"type": "VirtualMachine", "id": vm._moId}}


def _unlimited():
    allocation = vim.ResourceAllocationInfo(
        reservation=0, expandableReservation=True, limit=-1, shares=vim.SharesInfo(level="normal")
    )
    return vim.ResourceConfigSpec(cpuAllocation=allocation, memoryAllocation=allocation)
