"""Keeps the cluster's trust in the stack's state, as secrets."""

import pulumi

from kubewright.pki import Pair
from kubewright.resources.base import Context, Part, checkpoint
from kubewright.state import ADMIN, credential_name


class Credentials(Part):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("Credentials", context, parent)
        trust, life = context.trust, self._plan.spec.certificate_life
        self.admin = trust.admin_credential(context.state.credential(ADMIN), life)
        self.stashes = [self._keep(label, pair) for label, pair in trust.pairs.items()]
        self._keep(ADMIN, self.admin)

    def _keep(self, label: str, pair: Pair) -> pulumi.Stash:
        return checkpoint(
            credential_name(self._context.name, label), pulumi.Output.secret(pair._asdict()), self, []
        )
