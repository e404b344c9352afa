"""What VMware Tools say of a guest's addresses, read as the released plugin reads it. IPv4 only."""

import time
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

from kubewright_lab.plugins.plugin import PluginError
from kubewright_lab.plugins.values import Properties
from kubewright_lab.plugins.vsphere.vcenter import VCenter

POLL_SECONDS = 0.25


def addresses(vcenter: VCenter, vm: Any) -> Properties:
    """A guest that reports nothing leaves the last default address in the state."""
    every, routable = _reported(vcenter, vm)
    return {"guestIpAddresses": every} | ({"defaultIpAddress": [*routable, *every][0]} if every else {})


def await_address(vcenter: VCenter, vm: Any, minutes: int) -> None:
    deadline = time.monotonic() + 60 * minutes
    while minutes > 0 and not _reported(vcenter, vm)[1]:
        if time.monotonic() > deadline:
            raise PluginError("timeout waiting for an available IP address")
        time.sleep(POLL_SECONDS)


def _reported(vcenter: VCenter, vm: Any) -> tuple[list[str], list[str]]:
    """Every address in the adapters' order, and those in the default gateway's subnet."""
    found = vcenter.read(vm, "guest.net", "guest.ipStack")
    gateways = [
        IPv4Address(route.gateway.ipAddress)
        for stack in found["guest.ipStack"] or []
        for route in stack.ipRouteConfig.ipRoute
        if route.prefixLength == 0
    ]
    every = [
        IPv4Interface((address.ipAddress, address.prefixLength))
        for nic in sorted(found["guest.net"] or [], key=lambda nic: nic.deviceConfigId)
        if nic.ipConfig
        for address in nic.ipConfig.ipAddress
    ]
    routable = [each for each in every if any(gateway in each.network for gateway in gateways)]
    return [str(each.ip) for each in every], [str(each.ip) for each in routable]
