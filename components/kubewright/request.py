"""What the `kubewright` command asks of one `pulumi up`, through the program's environment."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from kubewright import rotation
from kubewright.pki import Pair
from kubewright.plan.records import Deployed
from kubewright.problems import Problem, Refused
from kubewright.trust import Exported

_VARIABLE = "KUBEWRIGHT_REQUEST"
_LONGEST_TRUST = 2**20


class Request(BaseModel):
    cluster: str
    keys: dict[str, int] | None = None
    """The rotation's next phase. It is a count and no order, so that asking twice does no more than once."""
    trust_file: Path | None = None
    """To found the cluster on the trust of one whose stack is lost."""

    def environment(self) -> dict[str, str]:
        return {_VARIABLE: self.model_dump_json()}

    @classmethod
    def received(cls, cluster: str) -> Self:
        text = os.environ.get(_VARIABLE)
        request = cls.model_validate_json(text) if text else None
        return request if request and request.cluster == cluster else cls(cluster=cluster)

    def resolved(self, deployed: Deployed) -> tuple[rotation.Progress, dict[str, Pair]]:
        """The update's progress of rotation, and the credentials that it is given. Raises Refused."""
        if self.trust_file:
            if deployed.nodes:
                message = "has nodes already, and with them trust of its own. Use a new stack."
                raise Refused([Problem("state", message)])
            exported = read_trust(self.trust_file)
            return exported.progress, exported.pairs
        if self.keys is None or self.keys == deployed.keys:
            return deployed.keys, {}
        if deployed.unfinished or self.keys != rotation.advanced(
            deployed.keys, rotation.moved(deployed.keys, self.keys)
        ):
            message = "is not ready for this phase of the rotation. Run `kubewright rotate` again."
            raise Refused([Problem("state", message)])
        return self.keys, {}


def read_trust(path: Path) -> Exported:
    try:
        with path.open("rb") as file:
            return Exported.model_validate_json(file.read(_LONGEST_TRUST))
    except OSError as error:
        cause = str(error.strerror)
    except ValidationError:  # Its text would show the keys.
        cause = "is damaged, or no cluster's trust"
    raise Refused([Problem(str(path), f"{cause}. Name the trust.json of a backup, as restic restored it.")])
