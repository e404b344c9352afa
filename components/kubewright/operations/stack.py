"""One cluster, as `pulumi stack export --show-secrets` has it."""

import json
from collections.abc import Callable
from typing import Any

from kubewright.live.failure import BadInput, Failure
from kubewright.live.site import Site
from kubewright.plan.planner import drafted
from kubewright.plan.records import Deployed
from kubewright.problems import Problem, Refused
from kubewright.state import CLUSTER_TYPE, State

Report = Callable[[str], None]
"""Takes a line of progress."""

_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"  # Pulumi's marks


def _revealed(value: dict[str, Any]) -> Any:
    return (
        json.loads(value["plaintext"], object_hook=_revealed) if value.get(_SIGNATURE) == _SECRET else value
    )


def resources_in(export: str) -> dict[str, Any]:
    """By URN, with their secrets unwrapped."""
    listed = json.loads(export, object_hook=_revealed)["deployment"].get("resources") or []
    return {resource["urn"]: resource for resource in listed if not resource.get("delete")}


def _clusters_in(resources: dict[str, Any]) -> list[str]:
    return [_name(item) for item in resources.values() if item["type"] == CLUSTER_TYPE]


def deployed_in(export: str) -> Deployed:
    """Of the one cluster that a stack's config describes, however far its first update has got."""
    resources = resources_in(export)
    if len(names := _clusters_in(resources)) > 1:
        message = (
            f"has the clusters {', '.join(names)}. Check each in a stack whose config describes it alone."
        )
        raise Refused([Problem("stack", message)])
    return State(names[0], resources).deployed() if names else Deployed()


class Stack:
    def __init__(self, export: str, cluster: str | None = None) -> None:
        """`cluster` is the component's name, and is needed only where a stack has several."""
        self._resources = resources_in(export)
        if not (names := _clusters_in(self._resources)):
            raise Failure("This stack has no cluster. Run `pulumi up`, or choose another with --stack.")
        if len(matches := [name for name in names if cluster in (None, name)]) != 1:
            raise BadInput(f"This stack has the clusters {', '.join(names)}. Choose one with --cluster.")
        self.name = matches[0]
        self.state = State(self.name, self._resources)
        self.deployed = self.state.deployed()
        if not (spec := self.state.spec()):
            raise Failure("This stack's first update has not got far enough. Run `pulumi up`.")
        self.trust = self.state.trust(self.deployed, self.deployed.keys, {})
        self.plan = drafted(self.deployed, spec, seal=self.trust.seal)

    def site(self, *, impatient: bool = False) -> Site:
        """A command that only looks gives up on a dead node sooner."""
        return Site(self.plan, self.trust, 6 if impatient else 10)

    def vcenter_settings(self) -> dict[str, Any]:
        """The inputs of the provider that made the cluster's VMs."""
        references = [resource["provider"] for resource in self._own("vsphere:")]
        return dict(self._resources[references[0].rpartition("::")[0]]["inputs"]) if references else {}

    def addons(self) -> list[tuple[str, dict[str, Any]]]:
        """Each object as it was applied, after the name of the field manager that owns it."""
        return [(item["outputs"]["__fieldManager"], item["inputs"]) for item in self._own("kubernetes:")]

    def _own(self, package: str) -> list[dict[str, Any]]:
        return [
            resource
            for urn, resource in self._resources.items()
            if resource["type"].startswith(package)
            and f"{CLUSTER_TYPE}$" in urn
            and _name(resource).startswith(f"{self.name}/")
        ]


def _name(resource: dict[str, Any]) -> str:
    return str(resource["urn"].rpartition("::")[2])
