"""`kubewright status` and `kubewright repair`."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import typer

from kubewright_cli import output as out
from kubewright_cli import stack as s
lazy from kubewright.operations import repair as repairs
lazy from kubewright.operations import status as statuses
lazy from kubewright.operations.status import Node


def status(stack: s.StackName = None, cluster: s.ClusterName = None, as_json: s.AsJson = False) -> None:
    """Show every node, and what needs attention. Exits with 1 if anything does.

    Example: kubewright status --stack prod
    """
    with s.reporting():
        found = asyncio.run(statuses.status(s.load(stack, cluster)))
    if as_json:
        out.print_json(asdict(found))
    else:
        rows = [_row(node) for node in found.nodes]
        out.table([*rows[0]] if rows else [], [[*row.values()] for row in rows])
        typer.echo(f"\nNewest backup in S3: {out.distance(found.newest_upload) or 'none'}.")
        typer.echo("\n  ".join(["Needs attention:", *found.attention]) if found.attention else "All is well.")
    raise typer.Exit(s.FAILED if found.attention else 0)


def _row(node: Node) -> dict[str, object]:
    return {
        "node": node.name,
        "pool": node.pool or "(master)",
        "vm": node.vm,
        "address": node.address,
        "ssh": node.ssh,
        "ready": node.ready,
        "kubelet": node.kubelet,
        "etcd": " ".join(filter(None, [node.etcd_version, node.etcd])),
        "api": "holds address" if node.holds_address else node.api_server,
        "backup": out.distance(node.newest_backup),
        "expiry": out.distance(node.nearest_expiry),
        "drift": len(node.drifted) if node.ssh else None,
    }


def repair(
    node: Annotated[str, typer.Argument(help="The node's name.")],
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Put a node's files back as Kubewright wrote them, and start its services. Its pods go on running.

    Example: kubewright repair cp2
    """
    with s.reporting():
        asyncio.run(repairs.repair(s.load(stack, cluster), node, s.report))
    s.report(f"{node} is as Kubewright left it, and Ready.")
