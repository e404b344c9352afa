"""Upstream's runc is static. The lab's needs a libseccomp that is newer than Debian 12's."""

import shutil

from kubewright_lab import host
from kubewright_lab.supply import programs
from kubewright_lab.supply.steps import Lane, Step

_LIBRARY = "lib/libseccomp.so.2"


def added_to(template: Step) -> Step:
    root = template.outputs[0]
    target = root / "usr/local" / _LIBRARY

    def add() -> None:
        shutil.copyfile(programs.RUNC.outputs[0].parents[1] / _LIBRARY, target)
        host.run("ldconfig", "-r", root)

    name = f"libseccomp for {template.name}"
    return Step(name, Lane.PACK, add, outputs=[target], recipe=[], inputs=[template, programs.RUNC])
