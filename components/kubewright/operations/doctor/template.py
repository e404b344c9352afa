"""What can be told of a template from outside. What is on its disk is checked by a node's first step."""

import re
from collections.abc import Iterator
from typing import Any

from kubewright.live.vcenter import Session, vim
from kubewright.operations.doctor.findings import Finding, warning
from kubewright.operations.doctor.places import Place
from kubewright.plan.placement import template_problems
from kubewright.spec.model import Spec

_OURS = re.compile(r"(debian|ubuntu|rhel|rockylinux|almalinux|centos|other\w*Linux)\w*64Guest", re.IGNORECASE)
_NEVER = re.compile(r"(win|darwin|freebsd|solaris|vmkernel|arm).*", re.IGNORECASE)
_CSI_HARDWARE = 15


def check(session: Session, spec: Spec, place: Place) -> list[Finding]:
    """Also notes in the place whether the template's disk is thick."""
    if not place.template:
        return []
    paths = ("guestId", "hardware.device", "template", "tools", "vAppConfig", "version")
    wanted = ["runtime.powerState", "snapshot", *(f"config.{path}" for path in paths)]
    template = session.read([place.template.object], *wanted).get(place.template.moid, {})
    disks = [
        d for d in template.get("config.hardware.device", []) if isinstance(d, vim.vm.device.VirtualDisk)
    ]
    thick = any(getattr(disk.backing, "thinProvisioned", None) is False for disk in disks)
    place.thick = thick and not place.cloned[0].wanted.origin.linked_clone
    return list(_faults(spec, place, template, disks))


def _faults(spec: Spec, place: Place, template: dict[str, Any], disks: list[Any]) -> Iterator[Finding]:
    key, node = place.key("template"), place.cloned[0]
    if not (devices := template.get("config.hardware.device")):
        yield Finding(key, "vCenter cannot read it.", "Check its host and its datastore.")
        return
    vapp = template.get("config.vAppConfig")
    sizes = [disk.capacityInKB // 2**20 for disk in disks]
    for field, message in template_problems(
        node, vapp=bool(vapp and vapp.ovfEnvironmentTransport), disks_gib=sizes
    ):
        yield Finding.of(place.key(field), message)
    first = [
        d.key for d in devices if isinstance(d, vim.vm.device.VirtualSCSIController) and d.busNumber == 0
    ]
    if len(sizes) == 1 and (disks[0].controllerKey not in first or disks[0].unitNumber):
        yield Finding(key, "its disk is not at SCSI 0:0.", "Move the disk there.")
    guest, remedy = template.get("config.guestId", ""), "Use Debian, Ubuntu, RHEL, Rocky or Alma, on x86-64."
    if not _OURS.fullmatch(guest):
        yield Finding(key, f"its guest OS is {guest}.", remedy, fatal=bool(_NEVER.fullmatch(guest)))
    if not getattr(template.get("config.tools"), "toolsVersion", None):
        cause = "vCenter has never seen VMware Tools in it, without which cloud-init cannot read guestinfo."
        yield warning(key, cause, "Make sure that it has open-vm-tools.")
    if template.get("runtime.powerState") != "poweredOff":
        yield warning(
            key, "it is running, so its clones would share its identity.", "Clean it, and power it off."
        )
    if node.wanted.origin.linked_clone and not template.get("config.template"):
        roots = template["snapshot"].rootSnapshotList if "snapshot" in template else []
        if len(roots) != 1 or roots[0].childSnapshotList:
            cause = "a linked clone of a plain VM needs it to have exactly one snapshot."
            yield Finding(place.key("linked_clone"), cause, "See to that, or convert the VM to a template.")
    version = template.get("config.version", "vmx-0")
    if spec.addons.vsphere_csi and int(version.rpartition("-")[2]) < _CSI_HARDWARE:
        cause = f"its hardware is {version}, and the CSI driver needs vmx-{_CSI_HARDWARE}."
        yield Finding(key, cause, "Upgrade the template's compatibility.")
