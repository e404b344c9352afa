"""Checks on the keys of inside.py that look at more than one value."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from kubewright.problems import Problem
from kubewright.spec.access_rules import needed
from kubewright.spec.inside import Flannel
from kubewright.spec.model import Spec
from kubewright.spec.section import Section
from kubewright.spec.versions import numbers

_MOST_CATEGORIES = 5
_DRIVERS_USER = r"[-A-Za-z0-9.]+\\[-\w.]+|[-\w.]+@[-A-Za-z0-9.]+"


def _changed(section: Section) -> bool:
    return any(value is not None for value in section.model_dump(exclude_defaults=True).values())


def sections_have_their_addons(spec: Spec) -> Iterator[Problem]:
    addons = spec.addons
    for key, is_set, addon, on in [
        ("flannel", _changed(spec.flannel), "flannel", addons.flannel),
        ("storage", _changed(spec.storage), "vsphereCsi", addons.vsphere_csi),
        ("cloudAccount", _changed(spec.cloud_account), "vsphereCloudProvider", addons.vsphere_cloud_provider),
        ("addons.vsphereCsi", addons.vsphere_csi, "vsphereCloudProvider", addons.vsphere_cloud_provider),
    ]:
        if is_set and on is False:
            yield Problem(key, f"needs addons.{addon}. Switch that on, or remove this.")


def flannel_uses_its_port(spec: Spec) -> Iterator[Problem]:
    if spec.flannel.backend == "host-gw" and spec.flannel.port not in (None, Flannel().port):
        yield Problem("flannel.port", "host-gw uses no port. Remove this, or use the backend vxlan.")


def oidc_is_complete(spec: Spec) -> Iterator[Problem]:
    oidc = spec.oidc
    if not _changed(oidc):
        return
    for key, field in {"issuerUrl": "issuer_url", "clientId": "client_id"}.items():
        if field not in oidc.model_fields_set:
            yield Problem(f"oidc.{key}", "is required for log-in by OIDC. Set it.")
    for role, groups in (oidc.roles or {}).items():
        if groups == []:
            yield Problem(f"oidc.roles.{role}", "lists no group. Name one, or remove the role.")
    for flag in spec.extra_args.api_server or {}:
        if flag.startswith("oidc-") or flag == "authentication-config":
            yield Problem(f"extraArgs.apiServer.{flag}", "cannot be used beside the key oidc. Remove one.")


def cloud_provider_can_work(spec: Spec) -> Iterator[Problem]:
    if not spec.addons.vsphere_cloud_provider:
        return
    given = spec.cloud_account.model_fields_set
    if "user" not in given:
        yield Problem("cloudAccount.user", "the cloud provider needs a vCenter account of its own. Name one.")
    elif "server" not in given:
        yield Problem("cloudAccount.server", "is required without vsphere:vsphereServer. Name the vCenter.")
    yield from needed(spec, ["cloudPassword"], "the cloud provider")
    if "," in (spec.placement.datacenter or ""):
        yield Problem("placement.datacenter", "the cloud provider splits this name at its comma. Rename it.")
    for flag in sorted({"cloud-provider", "provider-id"} & {*(spec.extra_args.kubelet or {})}):
        yield Problem(f"extraArgs.kubelet.{flag}", "addons.vsphereCloudProvider sets this flag. Remove it.")
    pinned, wanted = spec.versions.vsphere_cloud_provider, numbers(spec.kubernetes_version or "")[:2]
    if pinned and wanted and numbers(pinned)[:2] not in (wanted, (wanted[0], wanted[1] - 1)):
        yield Problem(
            "versions.vsphereCloudProvider",
            f"{pinned} does not fit this Kubernetes. Use a v1.{wanted[1]}, or remove this.",
        )


def csi_can_work(spec: Spec) -> Iterator[Problem]:
    user = spec.cloud_account.user
    if spec.addons.vsphere_csi and user and not re.fullmatch(_DRIVERS_USER, user, re.ASCII):
        yield Problem(
            "cloudAccount.user",
            "the CSI driver takes only USER@DOMAIN, in letters, digits, '.', '_' and '-'.",
        )
    if len(spec.storage.topology_categories or []) > _MOST_CATEGORIES:
        yield Problem("storage.topologyCategories", f"is too long. The driver takes {_MOST_CATEGORIES}.")


RULES = [
    sections_have_their_addons,
    flannel_uses_its_port,
    oidc_is_complete,
    cloud_provider_can_work,
    csi_can_work,
]


def own_account(key: str, given: Any, config: Mapping[str, Any], problems: list[Problem]) -> Any:
    """With the vSphere provider's server, unless it names another."""
    if not (isinstance(given, Mapping) and given.get("user")):
        return given
    if str(given["user"]).strip().lower() == str(config.get("vsphere:user")).strip().lower():
        cause = "is vsphere:user, whose password would then lie in the cluster and can delete every VM."
        problems.append(Problem(f"{key}.user", f"{cause} Make an account for this alone."))
    server = given.get("server") or config.get("vsphere:vsphereServer")
    return {**given, "server": server}


def warnings(spec: Spec) -> Iterator[Problem]:
    if spec.addons.vsphere_cloud_provider and not (spec.cloud_account.ca or spec.trusted_cas):
        yield Problem("cloudAccount.ca", "is not set, so vCenter's certificate must come from a public CA.")
    if spec.addons.vsphere_csi and spec.zones and not spec.storage.topology_categories:
        yield Problem(
            "storage.topologyCategories", "is not set, so volumes need a datastore that every zone reaches."
        )
    if spec.oidc.issuer_url and spec.proxy.user:
        host = urlsplit(spec.oidc.issuer_url).hostname
        if not any(f".{host}".endswith("." + entry.lstrip(".")) for entry in spec.proxy.no_proxy):
            yield Problem(
                "oidc.issuerUrl",
                "the API servers do not get the proxy's log-in, which anybody who can list pods could read. "
                f"Have the proxy let the masters reach {host} without one, or list it in proxy.noProxy.",
            )
