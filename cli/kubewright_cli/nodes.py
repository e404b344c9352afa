"""`kubewright ssh` and `kubewright support-bundle`."""

import asyncio
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from kubewright_cli import stack as s
lazy from kubewright.live.failure import Failure
lazy from kubewright.operations.support import bundle
lazy from kubewright.plan.words import listed
lazy from kubewright_cli.terminal import attach

NO_CONNECTION = 255  # as in OpenSSH


def ssh(
    node: Annotated[str, typer.Argument(help="The node's name.")],
    command: Annotated[list[str] | None, typer.Argument(help="For the node's shell, after --.")] = None,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Open a shell on a node, or run a command there. Exits as that does, or with 255 if it cannot connect.

    The host key is pinned, a bastion is used if there is one, and no key is written to disk.

    Example: kubewright ssh cp1 -- sudo journalctl -u etcd -n 50
    """
    with s.reporting():
        site = s.load(stack, cluster).site()
    if not (host := site.reachable_host(node)):
        s.fail(
            f"No VM is called {node!r}. The nodes are {listed(sorted(site.plan.deployed.nodes))}.", s.REFUSED
        )
    try:
        raise typer.Exit(asyncio.run(attach(site.ssh, host, " ".join(command or []) or None)))
    except Failure as failure:
        s.fail(str(failure), NO_CONNECTION)


def support_bundle(
    file: Annotated[Path | None, typer.Argument(help="By default support-DATE-TIME.tar.gz.")] = None,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Gather logs and status from every node that answers. Keys, passwords and tokens are taken out.

    Example: kubewright support-bundle --stack prod
    """
    file = file or Path(f"support-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz")
    with s.reporting():
        loaded = s.load(stack, cluster)
        with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as archive:
            missing = asyncio.run(bundle(loaded, archive, s.report))
    for text in missing:
        s.report(f"warning: {text}")
    typer.echo(file)
