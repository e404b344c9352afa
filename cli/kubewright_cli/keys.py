"""`kubewright rotate` and `kubewright recreate`. The state holds the keys, so both run `pulumi up`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from kubewright import rotation
from kubewright_cli import stack as s
lazy from kubewright.live.facts import survey
lazy from kubewright.operations.stack import Stack
lazy from kubewright.request import Request, read_trust

_CONSEQUENCES = {
    "ca": "ca: every kubeconfig stops working, and the stack exports a new one.",
    "service-account": "service-account: tokens that are kept outside the cluster stop working.",
    "secrets": "secrets: every Secret is encrypted anew. Older backups still restore.",
    "ssh": "ssh: the nodes accept only the new key.",
}


def rotate(
    kinds: Annotated[
        list[rotation.Kind] | None, typer.Argument(help="The keys to replace. None goes on with a rotation.")
    ] = None,
    one_phase: Annotated[
        bool, typer.Option("--one-phase", help="Stop after the next phase, to hand out new credentials.")
    ] = False,
    yes: s.Yes = False,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
    config_file: s.ConfigFile = None,
) -> None:
    """Replace keys with no outage, in three updates. After an interruption, run it again.

    Example: kubewright rotate ca service-account secrets ssh
    """
    with s.reporting():
        loaded = s.load(stack, cluster)
        moving = _chosen(loaded, [*dict.fromkeys(kinds or [])])
        if not loaded.deployed.unfinished:
            s.report("Checking that every node answers, and that the stack has no other changes.")
            _check_ready(loaded)
            preview = ["preview", "--expect-no-changes"]
            if s.pulumi(preview, stack, config_file=config_file, capture=True).returncode:
                s.fail(
                    "The stack has other changes, which this would apply too. Run `pulumi up` first.",
                    s.REFUSED,
                )
        s.report("\n".join(_CONSEQUENCES[kind] for kind in moving))
        if len(loaded.plan.masters) < 3 and moving != ["ssh"]:
            s.report("With fewer than three masters, the API is away whenever one restarts.")
        if not (yes or s.confirm(f"Rotate these keys of {loaded.plan.cluster.name}?")):
            s.fail("Nothing was changed.")
        while moving:
            deployed = loaded.deployed
            keys = deployed.keys if deployed.unfinished else rotation.advanced(deployed.keys, moving)
            phase = (keys[moving[0]] - 1) % len(rotation.PHASES)
            s.report(f"\nPhase {phase + 1} of {len(rotation.PHASES)}: {rotation.PHASES[phase]}")
            # What an unfinished update will do cannot be told from other edits, so Pulumi shows it and asks.
            flags = ["--yes", "--skip-preview"] if yes or not deployed.unfinished else []
            request = Request(cluster=loaded.name, keys=keys)
            if s.pulumi(["up", *flags], stack, config_file=config_file, env=request.environment()).returncode:
                s.fail("The rotation has stopped. Mend the cause, and run `kubewright rotate` to go on.")
            loaded, moving = s.load(stack, cluster), rotation.under_way(keys)
            if one_phase and moving:
                return s.report("To go on, run `kubewright rotate`.")
    return s.report("The rotation is finished, and the old keys are refused.")


def _chosen(stack: Stack, asked: list[str]) -> list[str]:
    deployed = stack.deployed
    begun = rotation.under_way(deployed.keys) or [*stack.plan.rotates]
    if begun and {*asked} not in ({*begun}, set()):
        s.fail(
            f"The rotation of {', '.join(begun)} is under way. Finish it first: `kubewright rotate`.",
            s.REFUSED,
        )
    if not begun and not asked:
        s.fail(f"No rotation is under way. Name the keys to replace: {', '.join(rotation.Kind)}.", s.REFUSED)
    if not begun and deployed.unfinished:
        s.fail("The last update did not finish. Run `pulumi up` first.", s.REFUSED)
    return begun or asked


def _check_ready(stack: Stack) -> None:
    site = stack.site()
    if silent := asyncio.run(survey(site, site.present()))[1]:
        s.fail(f"A rotation needs every node, and {', '.join(silent)} does not answer. Start or replace it.")


def recreate(
    trust: Annotated[Path, typer.Argument(help="The trust.json of a backup in S3.")],
    yes: s.Yes = False,
    stack: s.StackName = None,
    cluster: Annotated[str, typer.Option(help="The component's name in the program.")] = "k8s",
    config_file: s.ConfigFile = None,
) -> None:
    """For a cluster whose stack is lost: build a new stack on its keys, so that its snapshots restore.

    Example: kubewright recreate trust.json --stack prod
    """
    with s.reporting():
        read_trust(trust)
    env = Request(cluster=cluster, trust_file=trust.resolve()).environment()
    if s.pulumi(["up", *["--yes"] * yes], stack, config_file=config_file, env=env).returncode:
        s.fail(
            "The cluster is not up. If the stack has any VM, go on with `pulumi up`. If not, run this again."
        )
    with s.reporting():
        s.load(stack, cluster)
    s.report("The cluster is up, and empty. Now run `kubewright restore SNAPSHOT`.")
