"""What a machine is given, and what the hypervisor does with it."""

import os
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import create_autospec

import pytest

from kubewright_lab import bundle, disks, hypervisor, machine
from kubewright_lab.errors import LabError
from kubewright_lab.machine import Machine
from kubewright_lab.vcenter import VCenter, VirtualMachine

UUID = "c4875c15-91f3-4f06-b8c8-ab753c889804"
EARLIER, LATER = (datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (1, 2))


def test_guestinfo_alone_reaches_cloud_init_and_is_quoted() -> None:
    config = {"guestinfo.userdata": 'a "$b"\n\\', "guestinfo.userdata.encoding": "base64", "other": "x"}
    assert bundle.guestinfo_environment(config) == (
        "VMX_GUESTINFO=true\n"
        'VMX_GUESTINFO_USERDATA="a \\"\\$b\\"\n\\\\"\n'
        'VMX_GUESTINFO_USERDATA_ENCODING="base64"\n'
    )


def test_machines_cannot_set_the_clock_load_modules_or_reboot_the_host() -> None:
    granted = set(bundle.capabilities(2**41 - 1))
    assert {"CAP_SYS_ADMIN", "CAP_NET_ADMIN", "CAP_CHECKPOINT_RESTORE"} <= granted
    assert not {"CAP_SYS_TIME", "CAP_SYS_MODULE", "CAP_SYS_BOOT"} & granted


def test_machines_get_only_what_the_host_can_grant() -> None:
    assert bundle.capabilities(1 << 12 | 1 << 21) == ["CAP_NET_ADMIN", "CAP_SYS_ADMIN"]


@pytest.mark.parametrize("unified", [False, True])
def test_systemd_boots_for_the_hosts_cgroups(unified: bool) -> None:
    config = bundle.runtime_config(Path("/vm"), UUID, "lab/vm", unified=unified, bounding_set=0)
    assert ("systemd.unified_cgroup_hierarchy=0" in config["process"]["args"]) is not unified


def test_a_machine_may_open_its_own_disks_and_no_others() -> None:
    def denied() -> list[tuple[int | None, int | None]]:
        rules = config["linux"]["resources"]["devices"]
        return [(rule.get("major"), rule.get("minor")) for rule in rules if rule.get("type") == "b"]

    config = bundle.runtime_config(Path("/vm"), UUID, "lab/vm", unified=True, bounding_set=0)
    assert denied() == [(None, None)]
    own, neighbours, hosts = os.makedev(7, 1), os.makedev(7, 0), os.makedev(254, 0)
    bundle.add_disks(config, [own], [neighbours, own, hosts])
    assert denied() == [(7, 0), (254, 0)]
    assert {each["path"]: each["minor"] for each in config["linux"]["devices"]}["/dev/sdb"] == 1


def actions(
    machine_boot: datetime | None,
    vm_boot: datetime | None,
    *,
    exited: bool = False,
    turned_off: bool = False,
    graceful: bool = False,
) -> list[str]:
    guest, vcenter = create_autospec(Machine, instance=True), create_autospec(VCenter, instance=True)
    guest.booted_at.return_value = machine_boot
    guest.pid.side_effect = lambda: 7 if machine_boot and not (exited or guest.cut_power.called) else None
    guest.turned_itself_off.return_value = turned_off
    vcenter.guest_was_shut_down.return_value = graceful
    power = "poweredOn" if vm_boot else "poweredOff"
    hypervisor.reconcile(guest, VirtualMachine("a", "vm-1", "", power, vm_boot, 2, 2048, UUID, {}), vcenter)
    called = [call[0] for call in (*guest.method_calls, *vcenter.method_calls)]
    return [name for name in called if name in ("boot", "cut_power", "hang_up", "power_off", "shut_down")]


def test_a_machine_that_matches_its_vm_is_left_alone() -> None:
    assert actions(EARLIER, EARLIER) == actions(None, None) == []


def test_power_follows_the_vm() -> None:
    assert actions(None, LATER) == ["boot"]
    assert actions(EARLIER, None) == ["cut_power"]
    assert actions(EARLIER, None, graceful=True) == ["shut_down", "cut_power"]


def test_a_power_cycle_that_nobody_saw_still_reboots() -> None:
    assert actions(EARLIER, LATER) == ["hang_up", "cut_power", "boot"]


def test_a_guest_can_reboot_or_turn_itself_off() -> None:
    assert actions(EARLIER, EARLIER, exited=True) == ["boot"]
    assert actions(EARLIER, EARLIER, exited=True, turned_off=True) == ["power_off"]


def test_a_clone_starts_from_the_nearest_disk_among_its_ancestors(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(machine, "_FOLDER", tmp_path / "machines")
    monkeypatch.setattr(machine, "TEMPLATES", tmp_path)
    monkeypatch.setattr(disks, "provide", lambda _: None)
    (tmp_path / "debian-13").mkdir()
    baked, clone = Machine("vm-2"), Machine("vm-4")
    baked.clone_disk([("vm-1", "debian-13")])
    (baked.folder / "disk").mkdir()
    (baked.folder / "disk/file").write_text("baked")
    for name, mode in {"a program": 0o755, "meta.db": 0o600}.items():
        (baked.folder / "disk" / name).touch(mode)
        (baked.folder / "disk" / name).write_bytes(bytes(2**21))

    clone.clone_disk([("vm-3", "never-ran"), ("vm-2", "baked"), ("vm-1", "debian-13")])
    baked.folder.joinpath("disk/file").write_text("changed later")
    assert (clone.folder / "disk/file").read_text() == "baked"
    assert (clone.folder / "disk/a program").samefile(baked.folder / "disk/a program")
    assert not (clone.folder / "disk/meta.db").samefile(baked.folder / "disk/meta.db")
    assert (clone.folder / "template").resolve() == tmp_path / "debian-13"
    with pytest.raises(LabError, match="--template debian-12"):
        Machine("vm-6").clone_disk([("vm-5", "debian-12")])
