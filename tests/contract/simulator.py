"""A vCenter simulator of the tests' own, and an administrator's view of it."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pyVmomi import vim

from kubewright_lab import paths
from kubewright_lab.plugins.vsphere.vcenter import NotFoundError, VCenter

USER, PASSWORD = "lab", "kubewright-lab-password"
POWER_EVENTS = {"VmGuestShutdownEvent": "shutdown", "VmPoweredOffEvent": "off", "VmPoweredOnEvent": "on"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_certificate(certificate_file, key_file):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=contract")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    certificate_file.write_bytes(certificate.public_bytes(Encoding.PEM))
    key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


class Simulator:
    def __init__(self, folder):
        self.certificate, key = folder / "vcenter.crt", folder / "vcenter.key"
        write_certificate(self.certificate, key)
        self.server = f"127.0.0.1:{free_port()}"
        self._process = subprocess.Popen(
            [paths.BIN / "vcenter-simulator", "-listen", self.server, "-cert", self.certificate, "-key", key]
        )

    def connect(self):
        for _ in range(300):
            try:
                self.vcenter = VCenter(self.server, USER, PASSWORD, verify=False)
                return
            except ConnectionRefusedError:
                time.sleep(0.1)
        raise TimeoutError("the simulator did not start")

    def close(self):
        self._process.terminate()
        self._process.wait()

    def vm(self, outputs):
        return self.vcenter.vm(outputs["uuid"])

    def guestinfo(self, outputs):
        options = self.vcenter.get(self.vm(outputs), "config.extraConfig")
        return next(option.value for option in options if option.key == "guestinfo.userdata")

    def set_tools_running(self, outputs):
        option = vim.option.OptionValue(key="SET.guest.toolsRunningStatus", value="guestToolsRunning")
        self.vcenter.finish(self.vm(outputs).Reconfigure(vim.vm.ConfigSpec(extraConfig=[option])))

    def power_history(self, outputs):
        vm = self.vm(outputs)
        query = vim.event.EventFilterSpec(
            entity=vim.event.EventFilterSpec.ByEntity(entity=vm, recursion="self"),
            eventTypeId=list(POWER_EVENTS),
        )
        events = vim.event.EventManager("EventManager", vm._stub).QueryEvents(query)
        return [POWER_EVENTS[event._wsdlName] for event in sorted(events, key=lambda event: event.key)]

    def await_running(self, name, update=None):
        """`update` is the future that is to start it, whose failure ends the wait."""
        for _ in range(600):
            if update and update.done():
                update.result()
            with suppress(NotFoundError):
                vm = self.vcenter.find(vim.VirtualMachine, "vm", name, self.vcenter.root)
                if self.vcenter.get(vm, "runtime.powerState") == "poweredOn":
                    return vm
            time.sleep(0.3)
        raise TimeoutError(f"{name} was not started")

    def report_addresses(self, vm, gateway, addresses):
        nics = [{"mac": mac, "addresses": each} for mac, each in addresses.items()]
        report = json.dumps({"gateway": gateway, "nics": nics})
        option = vim.option.OptionValue(key="lab.guest", value=report)
        self.vcenter.finish(vm.Reconfigure(vim.vm.ConfigSpec(extraConfig=[option])))

    def devices(self, vm, kind):
        return [each for each in self.vcenter.get(vm, "config.hardware.device") if isinstance(each, kind)]

    def disks(self, outputs):
        return self.devices(self.vm(outputs), vim.vm.device.VirtualDisk)

    def attach_disk(self, outputs):
        disk = vim.vm.device.VirtualDisk(
            key=-1,
            controllerKey=self.disks(outputs)[0].controllerKey,
            unitNumber=1,
            capacityInKB=1024 * 1024,
            backing=vim.vm.device.VirtualDisk.FlatVer2BackingInfo(
                diskMode="persistent", thinProvisioned=True
            ),
        )
        change = vim.vm.device.VirtualDeviceSpec(operation="add", fileOperation="create", device=disk)
        self.vcenter.finish(self.vm(outputs).Reconfigure(vim.vm.ConfigSpec(deviceChange=[change])))

    def add_port_group(self, name):
        switch = self.vcenter.find(vim.DistributedVirtualSwitch, "switch", "switch", self.vcenter.root)
        spec = vim.dvs.DistributedVirtualPortgroup.ConfigSpec(name=name, type="earlyBinding", numPorts=1)
        self.vcenter.finish(switch.AddPortgroups([spec]))
        return self.port_group(name)

    def port_group(self, name):
        return self.vcenter.find(vim.Network, "network", name, self.vcenter.root)._moId

    def rules(self, compute_cluster="compute"):
        """The ids of the VMs in each anti-affinity rule, by the rule's name."""
        cluster = self.vcenter.find(vim.ClusterComputeResource, "cluster", compute_cluster, self.vcenter.root)
        rules = self.vcenter.get(cluster, "configurationEx").rule
        return {rule.name: {vm._moId for vm in rule.vm} for rule in rules}

    def inventory(self):
        """The names at the top of the datacenter's VM folder."""
        folder = self.vcenter.find(vim.Folder, "folder", "/lab/vm", self.vcenter.root)
        return {self.vcenter.get(child, "name") for child in self.vcenter.get(folder, "childEntity")}
