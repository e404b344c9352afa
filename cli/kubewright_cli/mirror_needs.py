"""From a stack and a command's options to what a mirror must hold."""

from collections.abc import Sequence
from pathlib import Path

from kubewright.operations.needs import needs, recorded
from kubewright.plan.records import Deployed
from kubewright.problems import Refused
from kubewright.spec import stack_file
from kubewright.spec.model import Spec
from kubewright.spec.parse import parse
from kubewright_cli.stack import REFUSED, fail, pulumi, report
from kubewright_mirror.layout import Image, Release


def read(stack: str | None, file: Path | None, state: Path | None) -> tuple[Spec, list[Deployed]]:
    if file is None:
        name = stack or _asked(["stack", "--show-name"], None).strip()
        spec = load(Path(f"Pulumi.{name.rpartition('/')[2]}.yaml"))
    else:
        spec = load(file)
    if state:
        return spec, recorded(state.read_text(errors="replace"))
    if stack or file is None:
        return spec, recorded(_asked(["stack", "export"], stack))
    report("Taking today's default versions. For a cluster that exists, add --stack or --state.")
    return spec, []


def wanted(
    spec: Spec,
    clusters: Sequence[Deployed],
    kubernetes: Sequence[str] = (),
    images: Sequence[str] = (),
) -> list[Release | Image]:
    """By the nodes."""
    found = [needs(each, clusters) for each in (spec, *(_at_version(spec, other) for other in kubernetes))]
    items: list[Release | Image] = [Release(*pair) for need in found for pair in need.files]
    items += map(Image.parse, [*(image for need in found for image in need.images), *images])
    return list(dict.fromkeys(items))


def without(items: Sequence[Release | Image], prefixes: Sequence[str]) -> list[Release | Image]:
    for prefix in prefixes:
        if not (prefix and any(str(item).startswith(prefix) for item in items)):
            fail(f"--skip {prefix} matches nothing. --list shows the names.", REFUSED)
    return [item for item in items if not str(item).startswith(tuple(prefixes))]


def _at_version(spec: Spec, kubernetes: str) -> Spec:
    try:
        return parse(spec.model_dump(exclude_unset=True) | {"kubernetesVersion": kubernetes})
    except Refused as refusal:
        fail(refusal.report("With that --kubernetes, the config"), REFUSED)


def load(file: Path) -> Spec:
    try:
        return stack_file.load(file)
    except Refused as refusal:
        fail(refusal.report(str(file)), REFUSED)


def _asked(arguments: Sequence[str], stack: str | None) -> str:
    done = pulumi([*arguments, "--non-interactive"], stack, capture=True)
    if done.returncode:
        fail(
            "Cannot read the stack. Run this in the project's folder, or give --config-file without --stack."
        )
    return done.stdout
