"""The commands, gathered."""

import sys

import typer

from kubewright_cli import backup, certs, check, doctor, etcd, init, keys, lab, mirror, nodes, preload, status

app = typer.Typer(
    help="Kubernetes on vSphere, with Pulumi.",
    no_args_is_help=True,
    context_settings={"terminal_width": 120},  # Plain help cuts a summary off at this width.
    pretty_exceptions_enable=False,  # Locals may hold keys, so a crash must not print them.
    rich_markup_mode="rich" if sys.stdout.isatty() and sys.stderr.isatty() else None,
)
app.command()(init.init)
app.command()(check.check)
app.command()(check.schema)
app.command()(doctor.doctor)
app.command()(status.status)
app.command()(status.repair)
app.command()(nodes.ssh)
app.command()(nodes.support_bundle)
app.add_typer(backup.app, name="backup")
app.command()(backup.restore)
app.command()(keys.recreate)
app.add_typer(etcd.app, name="etcd")
app.add_typer(certs.app, name="certs")
app.command()(certs.kubeconfig)
app.command()(keys.rotate)
app.command()(mirror.mirror)
app.command()(preload.preload)
app.add_typer(lab.app, name="lab")
