"""What the stack has put in the controller's pod."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Login
from kubewright.plan.records import FORMAT
from kubewright.render.handover import FILE, NODES_FILE, VM_PREFIX, Handover
from kubewright.render.mark import name_in_vcenter
from kubewright.spec import catalogue


@dataclass(frozen=True, repr=False)
class Settings:
    folder: Path
    handover: Handover
    named_machines: list[Any]
    login: Login

    @classmethod
    def read(cls, folder: Path) -> Self:
        handover = Handover.model_validate_json((folder / FILE).read_text())
        if handover.format > FORMAT:
            raise Failure("The stack's Kubewright is newer than this image's. Set machineController.image.")
        server, user, password, ca = (
            (folder / name).read_text() for name in ("server", "user", "password", "ca.pem")
        )
        return cls(
            folder, handover, catalogue.read(folder)[0] or [], Login(server, user, password, ca=ca or None)
        )

    @property
    def stack_nodes(self) -> list[str]:
        """Their names, which are taken even while a rebuild leaves one without a Node."""
        return (self.folder / NODES_FILE).read_text().split()

    def vm_name(self, machine: str) -> str:
        return name_in_vcenter(self.handover.cluster.name, VM_PREFIX + machine)
