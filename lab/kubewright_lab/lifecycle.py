"""Starts and stops the lab."""

import contextlib
import fcntl
import os
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from kubewright_lab import (
    addresses,
    certificates,
    cgroups,
    disks,
    environment,
    machine,
    network,
    plugins,
    upstream,
)
from kubewright_lab.errors import LabError
from kubewright_lab.paths import BIN, STATE, UPSTREAM
from kubewright_lab.processes import DAEMONS, GATEWAY, HYPERVISOR, SIMULATOR

_VCENTER = f"{addresses.VCENTER_HOST}:{addresses.VCENTER_PORT}"


def is_running() -> bool:
    return all(daemon.pid() for daemon in DAEMONS) and network.host_is_joined()


def refuse_a_switch(downloads: Path | None) -> None:
    """The two kinds of lab have different stacks, whose nodes would share addresses."""
    present = UPSTREAM.readlink() if UPSTREAM.is_symlink() else None
    if GATEWAY.pid() and SIMULATOR.pid() and present != downloads:
        raise LabError(
            "The lab runs, and was started with another --upstream or --from. "
            "Give the same options, or run `kubewright lab down` first."
        )


def start(report: Callable[[str], None], downloads: Path | None = None) -> None:
    """Starts whatever is not running, from what is in the cache. `downloads` are released programs."""
    with _exclusive():
        refuse_a_switch(downloads)
        # The VMs live in the simulator's memory and their links in the gateway's namespace.
        if not (GATEWAY.pid() and SIMULATOR.pid()):
            if STATE.exists():
                report("Clearing away a lab that stopped, with its VMs and its stack")
            _tear_down()
            _start_afresh(report, downloads)
        if not network.host_is_joined():
            network.join_host()
        if not HYPERVISOR.pid():
            report("Starting the hypervisor")
            HYPERVISOR.start([sys.executable, "-m", "kubewright_lab.hypervisor"])
        environment.install()
        install = upstream.install_plugins if downloads else plugins.install
        install(environment.PULUMI_HOME)


def down() -> None:
    """Removes every trace of the running lab, whatever state it is in. The cache stays."""
    with _exclusive():
        _tear_down()


def _start_afresh(report: Callable[[str], None], downloads: Path | None) -> None:
    network.refuse_if_routed()
    if _vcenter_port_is_taken():
        raise LabError(f"The lab's vCenter needs {_VCENTER}, but another program listens there.")
    STATE.mkdir(mode=0o700)
    if downloads:
        UPSTREAM.symlink_to(downloads)

    report(f"Starting the network {addresses.SUBNET}")
    GATEWAY.start([sys.executable, "-m", "kubewright_lab.gateway"])

    report(f"Starting vCenter at {_VCENTER}")
    start_vcenter()


def start_vcenter() -> None:
    certificates.issue()
    cert, key = (certificates.FOLDER / name for name in (certificates.CERTIFICATE, certificates.KEY))
    SIMULATOR.start(
        [BIN / "vcenter-simulator", "-listen", _VCENTER, "-cert", cert, "-key", key],
        ready=_vcenter_port_is_taken,
    )


def _tear_down() -> None:
    # The hypervisor goes first, or it would boot the machines again.
    for daemon in reversed(DAEMONS):
        daemon.stop()
    cgroups.remove(cgroups.SUBTREE)
    network.leave_host()
    for guest in machine.on_disk():
        disks.release(guest.folder)
    if STATE.exists():
        shutil.rmtree(STATE)


def _vcenter_port_is_taken() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((addresses.VCENTER_HOST, addresses.VCENTER_PORT)) == 0


@contextlib.contextmanager
def _exclusive() -> Iterator[None]:
    STATE.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(STATE.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
