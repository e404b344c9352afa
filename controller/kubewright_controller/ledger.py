"""All that is kept about one Machine's VM. A stored format. Pure."""

import base64
import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from kubewright import pki
from kubewright.operations.stack import resources_in
from kubewright.pki import Pair, Token
from kubewright.plan.records import DeployedNode, NodeRecord
from kubewright.render.handover import Handover
from kubewright.state import WORKER_TYPE, State
from kubewright.trust import Trust

COMPONENT = "worker"


class Ledger(BaseModel):
    """A new VM gets a new one, and so keys of its own."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    format: Literal[1] = 1
    ssh: Pair
    seed: Pair  # of the host keys
    begun: NodeRecord
    done: NodeRecord | None = None
    deployment: dict[str, Any] | None = None  # As `pulumi stack export --show-secrets` has it.

    @classmethod
    def new(cls, wanted: NodeRecord) -> Self:
        return cls(ssh=pki.ed25519_ssh_key(), seed=pki.random_key(), begun=wanted)

    def but(self, **changes: Any) -> Self:
        return type(self)(**({name: getattr(self, name) for name in type(self).model_fields} | changes))

    def packed(self) -> dict[str, str]:
        """A Secret's data. The SSH key is apart too, for an operator who must look at the machine."""
        parts = {
            "ledger.json.gz": gzip.compress(self.model_dump_json().encode()),
            "ssh": self.ssh.private.encode(),
        }
        return {name: base64.b64encode(part).decode() for name, part in parts.items()}

    @classmethod
    def unpacked(cls, data: dict[str, str]) -> Self:
        return cls.model_validate_json(gzip.decompress(base64.b64decode(data["ledger.json.gz"])))

    @cached_property
    def state(self) -> State:
        return State(COMPONENT, resources_in(json.dumps({"deployment": self.deployment or {}})), WORKER_TYPE)

    def deployed(self, name: str) -> DeployedNode:
        node = self.state.node_with(name, self.begun)
        node.done = self.done if node.machine else None
        return node

    def trust(self, handover: Handover, token: str = "") -> Trust:
        pairs = {label: Pair(public, "") for label, public in handover.authorities.items()}
        pairs |= {"ssh.1": self.ssh, "host-key-seed.1": self.seed}
        return _Joining(pairs, handover.cluster.keys, Token(token))


@dataclass(frozen=True, repr=False)
class _Joining(Trust):
    """It can sign nothing, so the kubelet asks the cluster for both of its certificates."""

    token: Token

    def join_credential(self, node: str) -> Token:
        return self.token

    def serving_chain(self, *_: object) -> str:
        return ""
