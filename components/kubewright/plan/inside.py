"""The plan for what runs inside the cluster: its records, refusals and cautions."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import ClusterRecord, Inside, digest
from kubewright.problems import Problem
from kubewright.spec.inside import Flannel
from kubewright.spec.machine_controller import ADDON as CONTROLLER
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Spec

CLOUD_PROVIDER, CSI = "vsphereCloudProvider", "vsphereCsi"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
_LOG_IN = "oidc"
# To change one of these, the provider would delete the object and make another.
_FIXED = {
    "PersistentVolumeClaim": ("accessModes", "selector", "storageClassName", "volumeName"),
    "PersistentVolume": ("csi", "fc", "hostPath", "iscsi", "local", "nfs", "vsphereVolume"),
}
_TAKES_ALONG = {
    "Namespace": "deletes all that is in it, unless it is one of Kubernetes' own",
    "CustomResourceDefinition": "deletes every object of its kind",
    "PersistentVolumeClaim": "can delete its volume's data",
    "PersistentVolume": "can delete its data",
}


def record(
    spec: Spec, manifests: Sequence[Manifest] | None, last: ClusterRecord | None, seal: Callable[[str], str]
) -> Inside:
    """Without `manifests`, those of the last update stay."""
    settings = {}
    if spec.addons.vsphere_cloud_provider:
        ground = [vcenter_cas(spec), spec.placement.datacenter, str(spec.network.subnet)]
        settings[CLOUD_PROVIDER] = digest([spec.cloud_account.model_dump(), ground])
    if spec.addons.vsphere_csi:
        settings[CSI] = digest(spec.storage.model_dump(exclude_defaults=True))
    if spec.addons.machine_controller:
        given = [spec.machine_controller, *spec.named_machines]
        settings[CONTROLLER] = digest([section.model_dump(exclude_defaults=True) for section in given])
    if spec.oidc.roles:
        settings[_LOG_IN] = digest([spec.oidc.roles, spec.oidc.groups_prefix])
    unread = last.inside if last and manifests is None else Inside()
    marks, volumes = dict(unread.manifests), dict(unread.volumes)
    for manifest in manifests or []:
        identity, content = manifest.identity, manifest.content
        mark = seal if identity.is_secret else digest
        marks[str(identity)] = mark(json.dumps(content, sort_keys=True))
        if not identity.group and identity.kind in _FIXED and isinstance(asked := content.get("spec"), dict):
            volumes[str(identity)] = digest([asked.get(key) for key in _FIXED[identity.kind]])
    return Inside(
        flannel=spec.flannel.model_dump(exclude_defaults=True),
        topology=sorted(set(spec.storage.topology_categories)),
        settings=settings,
        manifests=marks,
        volumes=volumes,
    )


def vcenter_cas(spec: Spec) -> str | None:
    return spec.cloud_account.ca or spec.trusted_cas


def log_in(spec: Spec) -> str | None:
    """Changes with all that an API server needs a restart for."""
    if not spec.oidc.issuer_url:
        return None
    proxy = spec.proxy.url and [spec.proxy.url, spec.proxy.no_proxy, str(spec.network.subnet)]
    settings = spec.oidc.model_dump(exclude={"roles"}, exclude_defaults=True)
    return digest([settings, proxy, spec.oidc.ca or spec.trusted_cas])


def lifts_cloud_taint(plan: Plan, node: Change) -> bool:
    """Whether a new node takes pods without waiting for the cloud provider to find its VM.

    Add-ons come after the nodes, so it would wait in vain in the update that starts or mends the provider.
    """
    if not node.wanted.kubelet.cloud_provider:
        records = (node.deployed.begun, node.deployed.done) if node.deployed else ()
        return any(record and record.kubelet.cloud_provider for record in records)
    was, wanted = plan.deployed.ready or plan.cluster, plan.cluster
    accounts = {
        (c.inside.settings.get(CLOUD_PROVIDER), c.secrets.get("cloudPassword")) for c in (was, wanted)
    }
    return len(accounts) > 1 or plan.recovering


def refusals(was: ClusterRecord | None, wanted: ClusterRecord) -> Iterator[Problem]:
    """`was` is as the cluster was last ready. Until then, a blocked port is mended by choosing another."""
    if not was:
        return
    kept = {*was.addons} & {*wanted.addons}
    if "flannel" in kept and was.inside.flannel != wanted.inside.flannel:
        stored = Flannel.model_validate(was.inside.flannel)  # The state has no whole numbers.
        before = ", ".join(f"{key}: {value}" for key, value in stored.model_dump().items())
        yield Problem(
            "flannel",
            "cannot change on a running cluster, as changed nodes would not reach the others' pods. "
            f"Set it back to {{{before}}}, or plan an outage: switch addons.flannel off in one update, and "
            "on with the new settings in the next.",
        )
    if CSI in kept and was.inside.topology != wanted.inside.topology:
        yield Problem(
            "storage.topologyCategories",
            f"is fixed while the driver runs, as nodes and volumes keep their topology. Set it back to "
            f"[{', '.join(was.inside.topology)}].",
        )
    yield from _lost_objects(was.inside, wanted.inside)


def _lost_objects(old: Inside, new: Inside) -> Iterator[Problem]:
    """Edits that do not look like a deletion, and would be one."""
    way_out = "Remove it in one update, and add it in the next."
    for name, fixed in new.volumes.items():
        if old.volumes.get(name, fixed) != fixed:
            keys = ", ".join(_FIXED[name.partition(" ")[0]])
            cause = f"{name} would be replaced, and could lose its data, as one of {keys} has changed."
            yield Problem("manifests", f"{cause} Set that back. Or else: {way_out}")
    added = {_anywhere(name) for name in new.manifests.keys() - old.manifests.keys()}
    for name in sorted(old.manifests.keys() - new.manifests.keys()):
        # Only the cluster knows whether a kind that is not Kubernetes' own has namespaces.
        if "." in name.partition(" ")[0] and _anywhere(name) in added:
            cause = f"{name} gets another namespace, which would delete it if its kind has none."
            yield Problem("manifests", f"{cause} {way_out}")


def _anywhere(name: str) -> str:
    return re.sub(" .*/", " ", name)


def cautions(was: ClusterRecord, wanted: ClusterRecord) -> Iterator[Problem]:
    if CSI in was.addons and CSI not in wanted.addons:
        yield Problem(
            f"addons.{CSI}", "the update stops before any change if a volume of the driver is left."
        )
    for name in sorted(was.inside.manifests.keys() - wanted.inside.manifests.keys()):
        if loss := _TAKES_ALONG.get(name.partition(" ")[0]):
            yield Problem("manifests", f"removing {name} {loss}.")


def changes(was: ClusterRecord, wanted: ClusterRecord) -> Iterator[tuple[str, list[str]]]:
    """A verb, and what it applies to."""
    old, new = was.inside, wanted.inside
    kept = {*was.addons} & {*wanted.addons}
    names = {
        CLOUD_PROVIDER: "the cloud provider's settings" * (CLOUD_PROVIDER in kept),
        CSI: "the StorageClass" * (CSI in kept),
        CONTROLLER: "the machine controller's settings" * (CONTROLLER in kept),
        _LOG_IN: "the roles of OIDC groups",
    }
    yield (
        "change",
        [name for key, name in names.items() if name and old.settings.get(key) != new.settings.get(key)],
    )
    yield "create", sorted(new.manifests.keys() - old.manifests.keys())
    yield "update", sorted(name for name, now in new.manifests.items() if old.manifests.get(name, now) != now)
    yield "delete", sorted(old.manifests.keys() - new.manifests.keys())


def drops_csi(plan: Plan) -> bool:
    """The driver may have run, and its objects are about to go."""
    before = [record for record in (plan.deployed.ready, plan.deployed.begun) if record]
    return not plan.founding and CSI not in plan.cluster.addons and any(CSI in r.addons for r in before)
