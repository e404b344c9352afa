"""Everything that the lab builds or downloads: its programs, its template and the mirror's content."""

from collections.abc import Callable, Sequence

from kubewright_lab import paths
from kubewright_lab.errors import LabError
from kubewright_lab.supply import debian, images, programs, releases, seccomp, steps, versions


def build_missing(report: Callable[[str], None], kubernetes: Sequence[str] = ()) -> None:
    """Builds what is missing or out of date. `report` gets lines of progress, one at a time.

    `kubernetes` names versions to serve beside the prebuilt ones.
    """
    steps.make(goals(kubernetes), paths.CACHE / "stamps", report)


def build_templates(report: Callable[[str], None], names: Sequence[str]) -> None:
    """Builds templates beside the default one, each with its apt repository."""
    for name in names:
        root, packages = debian.release(name)
        steps.make([seccomp.added_to(root), packages], paths.CACHE / "stamps", report)


def goals(kubernetes: Sequence[str] = ()) -> list[steps.Step]:
    known = (*versions.KUBERNETES_PREBUILT, *versions.KUBERNETES_FROM_SOURCE)
    for version in kubernetes:
        if version not in known:
            raise LabError(f"The lab has no Kubernetes {version}. Choose one of {', '.join(known)}.")

    def serve(wanted: Sequence[str]) -> list[steps.Step]:
        return [step for each in wanted for step in (*releases.kubernetes(each), *images.kubernetes(each))]

    return [
        programs.PULUMI,
        programs.SIMULATOR,
        debian.TEMPLATE,
        debian.PACKAGES,
        *programs.HOST_PREBUILT,
        *serve(versions.KUBERNETES_PREBUILT),
        *releases.node_software(),
        *images.addons(),
        programs.KUBERNETES_PLUGIN,
        *serve(kubernetes),
    ]
