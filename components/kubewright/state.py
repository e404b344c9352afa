"""What a stack's last update left behind: the records, the credentials and the spec. Pure."""

import json
from collections.abc import Mapping
from typing import Any

from kubewright.pki import Pair
from kubewright.plan import records as r
from kubewright.plan.order import Phase, Task
from kubewright.problems import Problem, Refused
from kubewright.rotation import Progress
from kubewright.spec.identity import Identity
from kubewright.spec.model import Spec
from kubewright.trust import Trust, labels

CLUSTER_TYPE = "kubewright:index:Cluster"
WORKER_TYPE = "kubewright:index:Worker"  # One of the machine controller's, in a stack of its own.
ADMIN = "admin.1"


def resource_name(cluster: str, task: Task) -> str:
    """No node's name has a slash, so the names of two clusters cannot meet."""
    return "/".join(filter(None, [cluster, task.node, task.phase.replace("_", "-")]))


def credential_name(cluster: str, label: str) -> str:
    return f"{cluster}/{label}"


class State:
    """The outputs of one cluster's resources. Secrets come unwrapped: wrap again what is taken from here."""

    def __init__(
        self, cluster: str, resources: Mapping[str, Mapping[str, Any]], top: str = CLUSTER_TYPE
    ) -> None:
        """`resources` are the whole stack's, by URN. `top` is the type of the component."""
        self._cluster = cluster
        self._outputs: dict[str, dict[str, Any]] = {}
        self._objects: dict[str, list[dict[str, Any]]] = {}  # Apart, as a user's can have any name.
        for urn, resource in resources.items():
            name, kind = urn.rpartition("::")[2], resource["type"]
            if f"{top}$" not in urn or kind.startswith("kubewright:"):
                continue
            if kind.startswith("kubernetes:"):
                self._objects.setdefault(name, []).append(resource.get("outputs", {}))
            else:
                self._outputs[name] = resource.get("outputs", {})

    def outputs(self, name: str) -> dict[str, Any]:
        return self._outputs.get(name, {})

    def folders(self) -> dict[str, dict[str, Any]]:
        """The outputs of the cluster's VM folders, by resource name."""
        prefix = f"{self._cluster}/folder."
        return {name: outputs for name, outputs in self._outputs.items() if name.startswith(prefix)}

    def applied(self, name: str, identity: Identity) -> dict[str, Any]:
        """A Kubernetes object as the API last showed it, or nothing."""
        known = filter(None, self._objects.get(name, []))
        return next((item for item in known if Identity.of(item)[:2] == identity[:2]), {})

    def credential(self, label: str) -> Pair | None:
        stored = self.outputs(credential_name(self._cluster, label)).get("input")
        return Pair(**stored) if stored else None

    def trust(self, deployed: r.Deployed, progress: Progress, given: Mapping[str, Pair]) -> Trust:
        """Mints only what no node can have yet. `given` comes before what is stored."""
        stored = {label: pair for label in labels(progress) if (pair := self.credential(label))}
        held = {*labels(deployed.keys)} & {*labels(progress)} if deployed.nodes else set()
        if lost := ", ".join(sorted(held - {*stored})):
            message = f"has nodes, and lacks their keys ({lost}). Restore it with `pulumi stack import`."
            raise Refused([Problem("state", message)])
        return Trust.completed({**stored, **given}, progress)

    def spec(self) -> Spec | None:
        """As the last update had it."""
        stored = self._stashed(Task(Phase.SPEC))
        return Spec.model_validate(json.loads(stored)) if stored else None

    def deployed(self) -> r.Deployed:
        begun, ready = self._stashed(Task(Phase.BEGIN)), self._stashed(Task(Phase.READY))
        if begun and begun["format"] > r.FORMAT:
            raise Refused(
                [Problem("state", "was written by a newer Kubewright. Use that release or a later one.")]
            )
        prefix, suffix = f"{self._cluster}/", f"/{Phase.RECORD}"
        names = [
            name[len(prefix) : -len(suffix)]
            for name in self._outputs
            if name.startswith(prefix) and name.endswith(suffix)
        ]
        return r.Deployed(
            begun=begun and r.ClusterRecord.model_validate(begun),
            ready=ready and r.ClusterRecord.model_validate(ready),
            founded=self._stashed(Task(Phase.FOUNDED)) is not None,
            nodes={name: self._node(name) for name in names},
            folders=frozenset(each["path"].rpartition("/")[0] or None for each in self.folders().values()),
        )

    def _of(self, task: Task) -> dict[str, Any]:
        return self.outputs(resource_name(self._cluster, task))

    def _stashed(self, task: Task) -> Any:
        return self._of(task).get("input")

    def _node(self, name: str) -> r.DeployedNode:
        return self.node_with(name, r.NodeRecord.model_validate(self._stashed(Task(Phase.RECORD, name))))

    def node_with(self, name: str, begun: r.NodeRecord) -> r.DeployedNode:
        node = r.DeployedNode(begun)
        if vm := self._of(Task(Phase.MACHINE, name)):
            own_disk = next(disk for disk in vm["disks"] if disk["label"] == "disk0")
            birth = r.Birth.model_validate_json(vm["replaceTrigger"])
            # A kubelet's last trigger is the address that it was given.
            given = self._of(Task(Phase.KUBELET, name)).get("triggers", [None])
            last = given[-1] if birth.identity.dhcp and given[0] == vm["moid"] else None
            lease = birth.identity.lease(vm.get("guestIpAddresses") or [], last)
            node.readdressed = last not in (None, lease)
            node.machine = r.Machine(
                moid=vm["moid"],
                uuid=vm["uuid"],
                birth=birth,
                size=r.Size(cpus=vm["numCpus"], memory_mib=vm["memory"], disk_gib=own_disk["size"]),
                foreign_disks=len(vm["disks"]) > birth.identity.own_disks,
                lease=lease,
            )
            node.installed = vm["moid"] in self._of(Task(Phase.INSTALL, name)).get("triggers", [])
        if done := self._stashed(Task(Phase.DONE, name)):
            record = r.NodeRecord.model_validate(done["record"])
            node.done = record if vm and vm["moid"] == done["moid"] else None
            node.lost = not vm and record.identity == node.begun.identity
        return node
