"""`kubewright certs` and `kubewright kubeconfig`."""

import asyncio
import getpass
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from kubewright_cli import output as out
from kubewright_cli import stack as s
lazy from kubewright.live.facts import survey
lazy from kubewright.operations import certificates
lazy from kubewright.render import text
lazy from kubewright.trust import ADMINS

app = typer.Typer()

_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1)}
_LONGEST_LIFE = timedelta(days=30)
_LONGEST_NAME = 64  # X.509's limit


@app.callback(invoke_without_command=True)
def certs(
    context: typer.Context,
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
    as_json: s.AsJson = False,
) -> None:
    """List every certificate's expiry. Exits with 1 if one is overdue, or a node does not answer.

    Example: kubewright certs --stack prod
    """
    if context.invoked_subcommand:
        return s.only_after(context)
    with s.reporting():
        loaded = s.load(stack, cluster)
        site = loaded.site(impatient=True)
        facts, silent = asyncio.run(survey(site, site.present(), "certificates"))
    found, now = certificates.expiries(loaded, facts), datetime.now(UTC)
    remedies = [item.remedy if item.is_due(now) else None for item in found]
    rows = [*zip(found, remedies, strict=True)]
    if as_json:
        out.print_json([{"holder": i.holder, "name": i.name, "expires": i.at, "run": run} for i, run in rows])
    else:
        cells = [(i.holder, i.name, f"{i.at:%Y-%m-%d %H:%M}", out.distance(i.at), run) for i, run in rows]
        out.table(["holder", "certificate", "expires (utc)", "", "run"], cells)
    for reason in silent.values():
        s.report(f"warning: {reason}")
    raise typer.Exit(s.FAILED if silent or any(remedies) else 0)


@app.command()
def renew(stack: s.StackName = None, cluster: s.ClusterName = None) -> None:
    """Renew every node's certificates now, over SSH. This also revives a cluster that has expired.

    Example: kubewright certs renew --stack prod
    """
    with s.reporting():
        loaded = s.load(stack, cluster)
        asyncio.run(certificates.renew(loaded, s.report))
    s.report("Every node has new certificates.")
    for item in certificates.expiries(loaded, {}):
        if item.is_due(datetime.now(UTC)):
            s.report(f"For {item.name}, run `{item.remedy}`.")


def kubeconfig(
    user: Annotated[
        str | None, typer.Option(help="The name that the audit log and role bindings see.")
    ] = None,
    group: Annotated[list[str] | None, typer.Option(help="A group of theirs. May be repeated.")] = None,
    ttl: Annotated[str, typer.Option(help="How long it lasts, such as 30m, 8h or 7d. At most 30d.")] = "8h",
    stack: s.StackName = None,
    cluster: s.ClusterName = None,
) -> None:
    """Print a short-lived kubeconfig for one person. It has the rights that role bindings give it.

    With neither --user nor --group, it is an administrator's, under your login name.

    Example: kubewright kubeconfig --user oncall --group kubeadm:cluster-admins --ttl 8h > oncall.conf
    """
    if user is None:
        user, group = getpass.getuser(), group or [ADMINS]
    life = _life(ttl)
    for name in (user, *(group or [])):
        if not (name == name.strip() and name.isprintable() and 0 < len(name.encode()) <= _LONGEST_NAME):
            s.fail(f"{name!r} is no name. Use up to 64 bytes, with no space at either end.", s.REFUSED)
        if name.startswith("system:"):
            s.fail(
                f"{name} is Kubernetes' own. For an administrator, use --group kubeadm:cluster-admins.",
                s.REFUSED,
            )
    with s.reporting():
        loaded = s.load(stack, cluster)
    record, trust = loaded.plan.cluster, loaded.trust
    credential = trust.user_credential(user, group or [], life)
    typer.echo(
        text.kubeconfig(record.name, record.api_address, trust.bundle("kubernetes-ca"), credential), nl=False
    )


def _life(text: str) -> timedelta:
    if not re.fullmatch(r"([0-9]{1,6}[mhd])+", text):
        s.fail(f"--ttl {text!r} is no duration. Write it like 30m, 8h or 7d.", s.REFUSED)
    life = sum((int(count) * _UNITS[unit] for count, unit in re.findall(r"([0-9]+)(.)", text)), timedelta())
    if not timedelta() < life <= _LONGEST_LIFE:
        s.fail(f"--ttl {text} is not between 1m and 30d. A certificate cannot be revoked.", s.REFUSED)
    return life
