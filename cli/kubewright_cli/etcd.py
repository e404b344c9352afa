"""`kubewright etcd`."""

import asyncio

import typer

from kubewright_cli import output as out
from kubewright_cli import stack as s
lazy from kubewright.operations import etcd

app = typer.Typer(help="etcd's health and size.", no_args_is_help=True)


@app.command()
def status(stack: s.StackName = None, cluster: s.ClusterName = None, as_json: s.AsJson = False) -> None:
    """Show each member's health, size and alarms. Exits with 1 unless all are healthy.

    Example: kubewright etcd status --stack prod
    """
    with s.reporting():
        members = asyncio.run(etcd.members(s.load(stack, cluster).site(impatient=True)))
    if as_json:
        out.print_json([member._asdict() for member in members])
    else:
        out.table(
            ["member", "healthy", "leader", "version", "revision", "size", "in use", "quota", "alarms"],
            [
                (
                    m.name,
                    m.healthy,
                    m.leader,
                    m.version,
                    m.revision,
                    *map(out.mebibytes, (m.size, m.in_use, m.quota)),
                    " ".join(m.alarms),
                )
                for m in members
            ],
        )
    raise typer.Exit(0 if all(member.healthy for member in members) else s.FAILED)


@app.command()
def defrag(stack: s.StackName = None, cluster: s.ClusterName = None) -> None:
    """Give back unused space, one member at a time, and clear the space alarm.

    Example: kubewright etcd defrag --stack prod
    """
    with s.reporting():
        asyncio.run(etcd.defragment(s.load(stack, cluster).site(), s.report))
