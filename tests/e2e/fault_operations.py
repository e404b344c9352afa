"""The operations that faults interrupt, each with the steps at which one can strike."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.e2e.stack import address

OLD, NEW = "v1.33.4", "v1.34.3"
ON_NODE = ("install", "etcd", "control-plane", "kubelet")


@dataclass(frozen=True)
class Operation:
    label: str
    steps: list[str]
    """In the order of an undisturbed run. A `-` in front marks a deletion."""
    download: str | None = None
    """The last step before releases and images are fetched."""
    rotate: tuple[str, ...] = ()
    """The words for `kubewright rotate`, where that is the command."""


def _build(node, master):
    return [f"{node}/{step}" for step in ("machine", *(ON_NODE if master else ("install", "kubelet")))]


def _nodes(stack, master):
    return stack.masters["nodes"] if master else stack.pools["general"]["nodes"]


def create(stack, rng):
    masters, workers = list(_nodes(stack, True)), list(_nodes(stack, False))
    steps = [f"{masters[0]}/machine", f"{masters[0]}/install", *(f"{name}/etcd" for name in masters)]
    steps += [f"{name}/{step}" for name in masters for step in ("control-plane", "kubelet")]
    return Operation("create", [*steps, f"{workers[0]}/kubelet", "coredns"], download=steps[1])


def upgrade(stack, rng):
    stack.config["kubernetesVersion"] = NEW
    masters, workers = sorted(_nodes(stack, True)), list(_nodes(stack, False))
    steps = [
        "begin",
        *(f"{name}/{step}" for name in masters for step in ("turn", "install", "control-plane")),
    ]
    steps += [f"{name}/kubelet" for name in reversed(masters)]
    steps += [f"{name}/{step}" for name in workers for step in ("turn", "install", "kubelet")]
    return Operation(f"upgrade to {NEW}", steps, download="begin")


def rebuild(*, master):
    def operation(stack, rng):
        nodes = _nodes(stack, master)
        name = rng.choice(sorted(nodes))
        node = nodes[name] if isinstance(nodes[name], dict) else {"address": nodes[name], "generation": 1}
        nodes[name] = node | {"generation": node["generation"] + 1}
        steps = [f"{name}/turn", f"-{name}/machine", *_build(name, master)]
        return Operation(f"rebuild {name}", steps, download=f"{name}/install")

    return operation


def rename(*, master):
    def operation(stack, rng):
        nodes = _nodes(stack, master)
        prefix, first_address = ("cp", 10) if master else ("w", 100)
        old, number = rng.choice(sorted(nodes)), max(int(name.removeprefix(prefix)) for name in nodes) + 1
        new = f"{prefix}{number}"
        del nodes[old]
        nodes[new] = address(first_address + number)
        steps = [*_build(new, master), "retire-masters" if master else "retire-workers", f"-{old}/machine"]
        return Operation(f"replace {old} by {new}", steps, download=f"{new}/install")

    return operation


def rotate(*words):
    def operation(stack, rng):
        nodes = [*_nodes(stack, True), *_nodes(stack, False)]
        steps = [f"{name}/{step}" for name in nodes for step in ON_NODE]
        return Operation(f"rotate {' '.join(words)}", steps, rotate=words)

    return operation


OPERATIONS: dict[str, Callable] = {
    "create": create,
    "upgrade": upgrade,
    "rebuild_master": rebuild(master=True),
    "rebuild_worker": rebuild(master=False),
    "rename_master": rename(master=True),
    "rename_worker": rename(master=False),
    # Apart, since the writer needs one credential that outlives the rotation: a token, or a certificate.
    "rotate_ca": rotate("ca", "secrets", "ssh"),
    "rotate_service_account": rotate("service-account", "secrets"),
}
