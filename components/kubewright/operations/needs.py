"""What a mirror must hold for a stack, as it is and as it is about to be."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from kubewright.plan.order import Phase, Task
from kubewright.plan.planner import drafted
from kubewright.plan.records import Deployed
from kubewright.problems import Problem, Refused
from kubewright.render import downloads
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Spec
from kubewright.spec.pins import VersionPins
from kubewright.state import CLUSTER_TYPE, State, resource_name


class Needs(NamedTuple):
    files: list[tuple[str, str]]
    """Each with its checksum file, at upstream's addresses without the scheme."""
    images: list[str]


def needs(spec: Spec, clusters: Sequence[Deployed] = (), manifests: Sequence[Manifest] = ()) -> Needs:
    """For the next update, and for a node that is rebuilt before it with the versions that run now."""
    plans = [drafted(deployed, spec, manifests=manifests) for deployed in clusters or [Deployed()]]
    for record in (record for deployed in clusters for record in (deployed.begun, deployed.ready) if record):
        pins = VersionPins.model_validate(record.versions)
        running = spec.model_copy(update={"kubernetes_version": record.kubernetes, "versions": pins})
        plans.append(drafted(Deployed(), running))
    return Needs(
        sorted({(file, checksums) for plan in plans for _, file, checksums in downloads.files(plan)}),
        sorted({image for plan in plans for image in downloads.images(plan)}),
    )


def recorded(export: str) -> list[Deployed]:
    """The clusters in what `pulumi stack export` prints. Their own records are no secret, and are enough."""
    try:
        resources = {item["urn"]: item for item in json.loads(export)["deployment"].get("resources") or []}
        names = [urn.rpartition("::")[2] for urn, item in resources.items() if item["type"] == CLUSTER_TYPE]
        own = tuple(
            f"::{resource_name(name, Task(at))}" for name in names for at in (Phase.BEGIN, Phase.READY)
        )
        records = {urn: item for urn, item in resources.items() if urn.endswith(own)}
        return [State(name, records).deployed() for name in names]
    except ValueError, LookupError, TypeError, AttributeError:
        raise Refused([Problem("state", "cannot be read. Give what `pulumi stack export` prints.")]) from None
