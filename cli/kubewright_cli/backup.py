"""`kubewright backup` and `kubewright restore`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from kubewright_cli import output as out
from kubewright_cli import stack as s
lazy from kubewright.operations import backups
lazy from kubewright.operations.restore import Intent, Restore

app = typer.Typer()


@app.callback(invoke_without_command=True)
def backup(
    context: typer.Context,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also bring it here, as a new file.")
    ] = None,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Take a snapshot of etcd now, and print its name. Without a quorum, salvage a survivor's data.

    Example: kubewright backup --output prod.db
    """
    if context.invoked_subcommand:
        return s.only_after(context)
    if output and (output.exists() or not output.parent.is_dir()):
        s.fail(f"{output} exists, or its folder does not. Name a new file.", s.REFUSED)
    with s.reporting():
        return typer.echo(asyncio.run(backups.take(s.load(stack, cluster).site(), output, s.report)))


@app.command("list")
def list_backups(stack: s.StackName = None, cluster: s.ClusterName = None, as_json: s.AsJson = False) -> None:
    """List the snapshots on the masters and in S3, newest first. Exits with 1 if a place cannot be asked.

    Example: kubewright backup list --stack prod
    """
    with s.reporting():
        snapshots, gaps = asyncio.run(backups.listed(s.load(stack, cluster).site(impatient=True)))
    places = [(item, item.holder.name if item.holder else "s3") for item in snapshots]
    if as_json:
        out.print_json([item._asdict() | {"holder": place} for item, place in places])
    else:
        rows = [
            (i.name, out.distance(i.taken), place, i.reason, out.mebibytes(i.size)) for i, place in places
        ]
        out.table(["snapshot", "taken", "where", "reason", "size"], rows)
    for gap in gaps:
        s.report(f"warning: {gap}")
    raise typer.Exit(s.FAILED if gaps else 0)


def restore(
    snapshot: Annotated[str, typer.Argument(help="A file, or a name from `kubewright backup list`.")] = "",
    finish: Annotated[
        bool, typer.Option("--finish", help="Go on with one that stopped after etcd was back.")
    ] = False,
    yes: s.Yes = False,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Put a snapshot on every master. Shows what it will do, and asks first.

    Example: kubewright restore prod.db
    """

    def agreed(intent: Intent) -> bool:
        s.report(_described(loaded.plan.cluster.name, snapshot, intent))
        return yes or s.confirm("Restore it?")

    if bool(snapshot) == finish:
        s.fail(
            "Name a snapshot, or give --finish alone. `kubewright backup list` shows the snapshots.",
            s.REFUSED,
        )
    with s.reporting():
        loaded = s.load(stack, cluster)
        if finish:
            asyncio.run(Restore(loaded, s.report).finish())
        elif not asyncio.run(Restore(loaded, s.report).run(snapshot, agreed)):
            s.fail("Nothing was changed.")
    more = loaded.deployed.unfinished or any(node.touched for node in loaded.plan.changes.values())
    s.report("The cluster is restored." + " Now run `pulumi up`." * more)


def _described(cluster: str, snapshot: str, intent: Intent) -> str:
    lines = [
        f"{snapshot} is whole and of this cluster: {intent.objects} keys, at revision {intent.revision}.",
        f"Restoring it to {cluster} will:",
        f"replace etcd's data on {', '.join(intent.masters)}, undoing every change since the snapshot",
        *[f"start the control plane on the new VMs of {', '.join(intent.blank)}"] * bool(intent.blank),
        *["stop the API for about a minute, and take a snapshot of the present data first"] * intent.serving,
        "keep the data that it replaces in /var/lib/kubewright/etcd/data.replaced-TIME",
        "restart every kubelet. Pods that the snapshot knows go on running, and the others stop",
    ]
    doubt = "warning: It names a key for Secrets that the stack lacks. Is the stack's state the latest?"
    return "\n".join([*lines[:2], *(f"  - {line}" for line in lines[2:]), *[doubt] * intent.unknown_keys])
