"""What the stack tells the machine controller: all that a worker needs, and no key of the cluster's."""

import json
from typing import Any, Self

from pydantic import BaseModel

from kubewright.plan.machine_controller import keys_of_machines
from kubewright.plan.model import Plan
from kubewright.plan.records import FORMAT, ClusterRecord
from kubewright.spec.model import SECRET_KEYS
from kubewright.trust import Trust

FILE = "handover.json"
NODES_FILE = "stack-nodes"  # Apart, and read as it changes, so that a new node restarts nothing.
VM_PREFIX = "machine."  # No node's name has a dot, so no Machine's VM can be named like one of the stack's.
_OF_NODES = ("mirrorPassword", "proxyPassword")
_WITHHELD = {
    *("backup", "bastion", "cloudAccount", "extraArgs", "machineController", "namedMachines", "oidc"),
    *("manifests", "protect", "storage", "workerPools", *SECRET_KEYS),
} - {*_OF_NODES}


class Home(BaseModel):
    """Where the stack's destroy looks for VMs, and how it knows them."""

    owner: str
    datacenter_id: str
    folder: str


class Handover(BaseModel):
    """The controller restarts when this changes, so it leaves out what changes with every update."""

    format: int
    spec: dict[str, Any]
    cluster: ClusterRecord
    authorities: dict[str, str]  # The public halves, by label.
    home: Home
    addresses: str | None

    @classmethod
    def of(cls, plan: Plan, trust: Trust, home: Home) -> Self:
        spec = {key: value for key, value in json.loads(plan.spec.stored()).items() if key not in _WITHHELD}
        cluster = plan.cluster
        lasting = {
            "secrets": {key: seal for key, seal in cluster.secrets.items() if key in _OF_NODES},
            "keys": keys_of_machines(cluster.keys),
            "inside": cluster.inside.model_copy(update={"manifests": {}, "settings": {}}),
            "origins": [],
            "backup": {},
            "recovering": False,
            "retiring": {},
            "update": 0,
            "retries": 0,
        }
        return cls(
            format=FORMAT,
            spec=spec | {"extraArgs": {"kubelet": plan.spec.extra_args.kubelet}},
            cluster=cluster.model_copy(update=lasting),
            authorities={
                label: pair.public
                for label, pair in trust.pairs.items()
                if label.startswith(("kubernetes-ca.", "bridge."))
            },
            home=home,
            addresses=plan.spec.machine_controller.addresses,
        )
