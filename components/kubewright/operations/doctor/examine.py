"""Makes every check that the findings so far leave possible."""

import asyncio
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, NamedTuple

from kubewright.live.failure import Failure, Unreachable
from kubewright.live.inventory import Inventory
from kubewright.live.listings import Listings
from kubewright.live.vcenter import Login, LoginRefused, Session, Untrusted, connect
from kubewright.operations.doctor import addresses, capacity, privileges, probe, template
from kubewright.operations.doctor.findings import Check, Finding, Report, warning
from kubewright.operations.doctor.places import Places
from kubewright.operations.doctor.privileges import Account
from kubewright.plan.model import Plan
from kubewright.spec.model import Spec

_SECONDS = 20
_AFTER_NAMES = {Check.PRIVILEGES, Check.TEMPLATE, Check.CAPACITY, Check.DRS}


class _Keys(NamedTuple):
    """Those that make up a log-in."""

    server: str
    password: str
    ca: str | None = None  # Only an account that pods use has one.


_STACK = _Keys("vsphere:vsphereServer", "vsphere:password")
_CLOUD = _Keys("cloudAccount.server", "cloudPassword", "cloudAccount.ca")
_CONTROLLER = _Keys("machineController.server", "machineControllerPassword", "machineController.ca")


def examine(plan: Plan, vsphere: Mapping[str, Any], report: Report) -> None:
    """`vsphere` are the provider's settings."""
    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(asyncio.run, probe.check(plan))
        report.add(Check.LOGIN, [])
        report.incomplete.add(Check.ADDRESSES)
        try:
            login = Login.of(vsphere)
            if not login.verify:
                cause = "vCenter's certificate is not checked."
                report.add(
                    Check.LOGIN, [warning("vsphere:allowUnverifiedSsl", cause, "Trust its CA instead.")]
                )
            with connect(login, _SECONDS) as session:
                _in_vcenter(session, plan, report)
        except Failure as failure:
            report.add(Check.LOGIN, [_blame(failure, _STACK)])
        report.add(Check.ADDRESSES, probing.result())


def _in_vcenter(session: Session, plan: Plan, report: Report) -> None:
    spec = plan.spec
    if session.content.about.apiType != "VirtualCenter":
        raise Failure("is an ESXi host, which cannot clone. Name its vCenter.")
    with closing(Listings(session)) as listings:
        places = Places(plan, Inventory(session), listings)
    report.add(Check.INVENTORY, places.findings)
    if not places.datacenter:
        return
    if places.findings:
        report.incomplete |= _AFTER_NAMES
    report.add(Check.PRIVILEGES, privileges.check(session, Account.STACK, spec, places))
    report.add(
        Check.TEMPLATE, [found for place in places.all for found in template.check(session, spec, place)]
    )
    report.add(Check.CAPACITY, capacity.check(session, places.all))
    report.add(Check.DRS, capacity.check_drs(session, places.all))
    report.add(Check.ADDRESSES, addresses.check_guests(session, plan, places.datacenter))
    report.incomplete.remove(Check.ADDRESSES)
    for account, keys, login in _pods_accounts(spec):
        try:
            with connect(login, _SECONDS) as other:
                report.add(Check.PRIVILEGES, privileges.check(other, account, spec, places))
        except Failure as failure:
            report.add(Check.LOGIN, [_blame(failure, keys)])
            report.incomplete.add(Check.PRIVILEGES)


def _pods_accounts(spec: Spec) -> Iterator[tuple[Account, _Keys, Login]]:
    """Each trusts what its pod would."""
    for used, account, keys, given in (
        (spec.addons.vsphere_cloud_provider, Account.CLOUD, _CLOUD, spec.cloud_account),
        (spec.addons.machine_controller, Account.CONTROLLER, _CONTROLLER, spec.machine_controller),
    ):
        if used:
            password, ca = spec.secrets()[keys.password], given.ca or spec.trusted_cas
            yield account, keys, Login(str(given.server), str(given.user), password, ca=ca)


def _blame(failure: Failure, keys: _Keys) -> Finding:
    found = Finding.of(keys.server, str(failure))
    match failure:
        case LoginRefused():
            remedy = f"Check the user, and run `pulumi config set --secret {keys.password}`."
            return Finding(keys.password, str(failure), remedy)
        case Untrusted() if keys.ca:
            return Finding(keys.ca, found.cause, "Put vCenter's CA here, in PEM.")
        case Unreachable() if keys.ca:
            return warning(keys.server, f"{failure}.", "Make sure that nodes reach it.")
        case Unreachable():
            return Finding(keys.server, f"{failure}.", "Check the address, and the route from here.")
    return found._replace(remedy=found.remedy or "Check the server and the user's rights.")
