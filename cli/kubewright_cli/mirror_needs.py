"""From a stack and a command's options to what a mirror must hold."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kubewright.operations.needs import needs, recorded
from kubewright.plan.records import Deployed
from kubewright.problems import Refused
from kubewright.spec import manifests, stack_file
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Spec
from kubewright.spec.parse import NAMESPACE, parse
from kubewright.spec.project import project_around
from kubewright_cli.stack import REFUSED, fail, file_of, pulumi, report
from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import Image, Release


class Stack(NamedTuple):
    spec: Spec
    manifests: Sequence[Manifest] = ()
    clusters: Sequence[Deployed] = ()


def read(stack: str | None, file: Path | None, state: Path | None) -> Stack:
    if file is None:
        name = stack or _asked(["stack", "--show-name"], None).strip()
        found = load(file_of(name))
    else:
        found = load(file)
    if state:
        return found._replace(clusters=recorded(state.read_text(errors="replace")))
    if stack or file is None:
        return found._replace(clusters=recorded(_asked(["stack", "export"], stack)))
    report("Taking today's default versions. For a cluster that exists, add --stack or --state.")
    return found


def secret(key: str, stack: str | None, file: Path | None) -> str:
    return _asked(["config", "get", NAMESPACE + key], stack, file).removesuffix("\n")


def wanted(stack: Stack, kubernetes: Sequence[str] = (), images: Sequence[str] = ()) -> list[Release | Image]:
    """By the nodes."""
    specs = [stack.spec, *(_at_version(stack.spec, other) for other in kubernetes)]
    found = [needs(spec, stack.clusters, stack.manifests) for spec in specs]
    items: list[Release | Image] = [Release(*pair) for need in found for pair in need.files]
    for name in dict.fromkeys(image for need in found for image in need.images):
        try:
            items.append(Image.parse(name))
        except MirrorError as error:  # A policy or a workflow has a pattern there.
            report(f"warning: Left out of the manifests' images: {error}")
    return list(dict.fromkeys([*items, *map(Image.parse, images)]))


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


def load(file: Path) -> Stack:
    try:
        spec = stack_file.load(file)
        return Stack(spec, manifests.load(spec.manifests, project_around(file.parent)))
    except Refused as refusal:
        fail(refusal.report(str(file)), REFUSED)


def _asked(arguments: Sequence[str], stack: str | None, file: Path | None = None) -> str:
    done = pulumi([*arguments, "--non-interactive"], stack, config_file=file, capture=True)
    if done.returncode:
        fail(
            "Cannot read the stack. Run this in the project's folder, or give --config-file without --stack."
        )
    return done.stdout
