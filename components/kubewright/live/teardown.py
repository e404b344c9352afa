"""Deletes a cluster's VMs, rules and folders, and none of its volumes. A destroy runs this as a program.

The state holds its name and its input, so both must keep working with the states of older releases.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from kubewright.live.clones import is_bare
from kubewright.live.failure import Failure
from kubewright.live.leftovers import drop_rule, remove_if_empty, rules_named
from kubewright.live.vcenter import Login, LoginRefused, Session, connect, vim, vmodl
from kubewright.live.volumes import detach_volumes
from kubewright.render.mark import KEY, LONGEST_NAME, Mark, read_mark

SHUTDOWN_SECONDS = 180
_AT_ONCE, _ROUNDS = 8, 5
_LONGEST_NODE_NAME = 63
MARK = f'config.extraConfig["{KEY}"]'
_POWER, _TOOLS = "runtime.powerState", "guest.toolsRunningStatus"


class Estate(NamedTuple):
    owner: str
    name: str  # The cluster's, with which its VMs' names begin.
    datacenter_id: str
    folder_ids: Sequence[str]
    rule: str = ""  # that keeps the masters apart


class _Vm(NamedTuple):
    item: Any
    name: str
    own_disks: int


def remove(session: Session, estate: Estate, *, only: str | None = None) -> list[str]:
    """Returns the names of the VMs that it deleted. One doubt, or one volume left on, and it deletes none.

    With `only`, it minds nothing but the VM of that name.
    """
    # While a master runs, volumes move and the machine controller adds VMs. So look again once all is off.
    for _ in range(_ROUNDS):
        ours, doubts = _survey(session, estate, only)
        if not _stop(session, ours):
            break
    else:
        raise Failure("Something keeps powering the cluster's VMs on. Stop that.")
    if doubts:
        raise Failure("\n".join(doubts))
    _each(ours, lambda vm: detach_volumes(session, vm.item, vm.own_disks))
    if not only:
        _remove_rules(session, estate, {vm.item._moId for vm in ours})
    _each(ours, lambda vm: session.finish(vm.item.Destroy()))
    return sorted(vm.name for vm in ours)


def remove_folders(session: Session, estate: Estate) -> list[str]:
    """Returns the names of those that stay, since they hold what is not the cluster's."""
    left = session.read([session.object(vim.Folder, moid) for moid in estate.folder_ids], "name")
    while emptied := [moid for moid in left if remove_if_empty(session, session.object(vim.Folder, moid))]:
        left = {moid: folder for moid, folder in left.items() if moid not in emptied}  # One may hold another.
    return [folder["name"] for folder in left.values()]


def mark_in(properties: Mapping[str, Any]) -> Mark | None:
    """Of a VM that was asked for `MARK`."""
    return read_mark(properties[MARK].value) if MARK in properties else None


def _remove_rules(session: Session, estate: Estate, ours: set[str]) -> None:
    root = session.object(vim.Datacenter, estate.datacenter_id)
    for moid in session.search(root, vim.ClusterComputeResource, "name"):
        cluster = session.object(vim.ClusterComputeResource, moid)
        for rule in rules_named(session, cluster, estate.rule):
            if {vm._moId for vm in rule.vm} <= ours:  # A stack of the same name has its own.
                drop_rule(session, cluster, rule)


def _survey(session: Session, estate: Estate, only: str | None) -> tuple[list[_Vm], list[str]]:
    root = session.object(vim.Datacenter, estate.datacenter_id)
    ours, strays, doubts = [], list[tuple[str, str, Mark]](), []
    for moid, found in session.search(root, vim.VirtualMachine, "name", "parent", MARK).items():
        vm, name = session.object(vim.VirtualMachine, moid), found["name"]
        at_home = "parent" in found and found["parent"]._moId in estate.folder_ids
        mark = mark_in(found)
        if only and only != (mark.vm_name if mark else name):
            continue
        if mark and mark.owner == estate.owner:
            if at_home and name == mark.vm_name:
                ours.append(_Vm(vm, name, mark.own_disks))
            else:
                strays.append((name, moid, mark))
        elif at_home and _is_named_after(estate.name, name):
            if is_bare(session, vm):
                ours.append(_Vm(vm, name, 1))
            else:
                doubts.append(
                    f"The VM {name} ({moid}) is named like a node, "
                    "and cannot be proved to be this cluster's. "
                    "If vCenter is still cloning it or has lost its host, wait. "
                    "Otherwise delete it, or move it out of the cluster's folder."
                )
    originals = {vm.name for vm in ours}
    doubts += [
        f"The VM {name} ({moid}) is either {mark.vm_name}, moved or renamed, or a copy of it. "
        "To have it deleted, "
        f"put it in the cluster's folder under that name. To keep it, clear its advanced setting {KEY}."
        for name, moid, mark in strays
        if mark.vm_name not in originals
    ]
    return ours, doubts


def _is_named_after(cluster: str, name: str) -> bool:
    """A name that was too long has lost its beginning."""
    kept = f"{cluster}-"[_LONGEST_NODE_NAME - LONGEST_NAME :]
    return name.startswith(f"{cluster}-") or (len(name) == LONGEST_NAME and kept in name)


def _stop(session: Session, vms: Sequence[_Vm]) -> bool:
    """Whether any was on. Guests that can be asked get time to write out what their volumes are owed."""

    def on(some: Sequence[_Vm]) -> list[_Vm]:
        found = session.read([vm.item for vm in some], _POWER)
        return [vm for vm in some if found.get(vm.item._moId, {}).get(_POWER, "poweredOff") != "poweredOff"]

    def ask(vm: _Vm) -> None:
        if session.get(vm.item, _TOOLS) == "guestToolsRunning":
            with suppress(vim.fault.ToolsUnavailable, vim.fault.InvalidState, vmodl.fault.SystemError):
                vm.item.ShutdownGuest()
                asked.append(vm)

    def cut(vm: _Vm) -> None:
        try:
            session.finish(vm.item.PowerOff())
        except vim.fault.InvalidState:
            if on([vm]):
                raise

    running, asked = on(vms), list[_Vm]()
    _each(running, ask)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while on(asked) and time.monotonic() < deadline:
        time.sleep(0.5)
    _each(on(running), cut)
    return bool(running)


def _each(vms: Sequence[_Vm], work: Callable[[_Vm], None]) -> None:
    """Lets all of it end, and then raises every failure at once."""

    def attempt(vm: _Vm) -> str | None:
        try:
            work(vm)
        except Failure as failure:
            return str(failure)
        except vmodl.MethodFault as fault:
            return f"vCenter refuses, for the VM {vm.name}: {fault.msg or type(fault).__name__}"
        return None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        if failures := [failure for failure in pool.map(attempt, vms) if failure]:
            raise Failure("\n".join(failures))


def _run(settings: Mapping[str, Any], estate: Estate) -> None:
    try:
        with connect(Login.of(settings)) as session:
            print(f"Deleted {len(remove(session, estate))} VMs.")
            for name in remove_folders(session, estate):
                print(f"The folder {name} stays, since it holds what is not this cluster's.")
    except LoginRefused as refusal:
        if not (settings.get("password") and os.environ.get("VSPHERE_PASSWORD")):
            remedy = "If the password has changed, put the new one in VSPHERE_PASSWORD."
            raise Failure(f"{refusal} {remedy}") from None
        _run({**settings, "password": None}, estate)


def main() -> None:
    given = json.load(sys.stdin)
    try:
        _run(given["vsphere"], Estate(**given["estate"]))
    except Failure as failure:
        sys.exit(f"{failure}\nThe cluster is not all deleted. Run `pulumi destroy` again.")


if __name__ == "__main__":
    main()
