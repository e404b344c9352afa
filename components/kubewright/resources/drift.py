"""What an existing VM keeps, whatever the program says of it.

The provider resets every setting that differs from its own, and many of those resets reboot the VM. No
check or drain would come before such a reboot, so only what the plan foresees may differ.
"""

from kubewright.plan.change import Change

_FROM_FIRST_BOOT = [
    "clone.templateUuid",
    "efiSecureBootEnabled",
    "enableDiskUuid",
    "extraConfig",
    "firmware",
    "guestId",
    "scsiType",
]
_LEFT_TO_VCENTER_ADMINS = [
    "alternateGuestName",
    "annotation",
    "cdroms",
    "cpuHotAddEnabled",
    "cpuHotRemoveEnabled",
    "cpuPerformanceCountersEnabled",
    "customAttributes",
    "enableLogging",
    "memoryHotAddEnabled",
    "nestedHvEnabled",
    "numCoresPerSocket",
    "runToolsScriptsAfterPowerOn",
    "runToolsScriptsAfterResume",
    "runToolsScriptsBeforeGuestReboot",
    "runToolsScriptsBeforeGuestShutdown",
    "runToolsScriptsBeforeGuestStandby",
    "swapPlacementPolicy",
    "toolsUpgradePolicy",
    "vbsEnabled",
    "vvtdEnabled",
]
# Left to them too, unless the config sets it, or has just ceased to.
_UNLESS_SET = {
    "cpuReservation": "cpu_reservation_mhz",
    "memoryReservation": "memory_reservation_gib",
    "tags": "tags",
}


def ignored_changes(node: Change) -> list[str]:
    if not (machine := node.kept_machine):
        return []
    identity, locations = machine.birth.identity, [node.wanted.location, *node.locations]
    ignored = _FROM_FIRST_BOOT + _LEFT_TO_VCENTER_ADMINS
    for disk in range(identity.own_disks):
        ignored += [f"disks[{disk}].eagerlyScrub", f"disks[{disk}].thinProvisioned"]
    ignored += [f"networkInterfaces[{card}].adapterType" for card in range(len(machine.birth.mac_addresses))]
    ignored += [
        key for key, field in _UNLESS_SET.items() if not any(field in each.stored() for each in locations)
    ]
    if not node.migrated:  # A VM that an admin has moved stays there: the way back would move volumes too.
        ignored += ["datastoreId", "resourcePoolId"]
    # The provider would detach a disk that it did not make, such as a volume's.
    return ignored + ["disks"] * machine.foreign_disks
