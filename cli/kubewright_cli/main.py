"""The commands, gathered."""

import typer

from kubewright_cli import backup, certs, check, doctor, etcd, keys, lab, mirror, preload, status

# Locals may hold keys, so a crash must not print them.
app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, help="Kubernetes on vSphere, with Pulumi."
)
app.command()(check.check)
app.command()(doctor.doctor)
app.command()(status.status)
app.command()(status.repair)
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
