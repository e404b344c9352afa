"""`kubewright lab`. The lab is imported inside the commands: it is an extra, and slow to load."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from kubewright_cli.stack import fail, report

app = typer.Typer(help="A vSphere on this Linux machine, to try and to test with.", no_args_is_help=True)

_EXTRA_MODULES = ("dnslib", "pyVmomi", "rattler")

Versions = Annotated[
    list[str] | None,
    typer.Option(
        "--kubernetes", metavar="VERSION", help="Also put this version in the mirror. May be repeated."
    ),
]


@app.command()
def up(kubernetes: Versions = None) -> None:
    """Start the lab, and build the cluster of this folder's dev stack in it."""
    with _lab():
        from kubewright_lab import stack

        if not stack.is_here():
            fail("This folder has no Pulumi.yaml and Pulumi.dev.yaml. Run this in Kubewright's checkout.")
        _start(kubernetes)
        command = stack.up()
    report("\nThe cluster is ready. Try:\n")
    typer.echo(f"  {command}")


@app.command()
def start(kubernetes: Versions = None) -> None:
    """Build what is missing and start the lab, with no cluster in it."""
    with _lab():
        _start(kubernetes)
    report('The lab is running. To point this shell at it: eval "$(kubewright lab env)"')


@app.command()
def env() -> None:
    """Print the shell exports that point `pulumi` and `kubectl` at the lab."""
    with _lab():
        from kubewright_lab import environment, lifecycle

        if not lifecycle.is_running():
            report("warning: The lab is not running. Start it with `kubewright lab start`.")
        typer.echo(environment.exports(environment.variables()), nl=False)


@app.command()
def status() -> None:
    """Show the lab's parts, VMs and plugins. Exits with 1 unless every part runs."""
    with _lab():
        from rich.console import Console

        from kubewright_lab import lifecycle
        from kubewright_lab.status import describe

        console = Console(markup=False)
        for section in describe():
            console.print(section)
            console.print()
        if not lifecycle.is_running():
            report("The lab is not running. Start it with `kubewright lab start`.")
            raise typer.Exit(1)


@app.command()
def down() -> None:
    """Stop the lab and erase its VMs and its stack. What was built stays in the cache."""
    with _lab():
        from kubewright_lab import lifecycle

        lifecycle.down()
    report("The lab is down.")


def _start(kubernetes: list[str] | None) -> None:
    from kubewright_lab import lifecycle, stack, supply

    supply.build_missing(report, kubernetes=tuple(kubernetes or ()))
    lifecycle.start(report)
    if stack.is_here():
        stack.create()


@contextlib.contextmanager
def _lab() -> Iterator[None]:
    """Checks that the lab can run here, and prints its errors without a traceback."""
    if sys.platform != "linux":
        fail("The lab runs only on Linux. Use a Debian or Ubuntu VM.")
    if missing := [name for name in _EXTRA_MODULES if importlib.util.find_spec(name) is None]:
        fail(f"The lab needs {', '.join(missing)}. Install its extra: pip install 'kubewright[lab]'")
    if os.geteuid() != 0:
        fail("The lab needs root, to make namespaces and mounts. Run this in a root shell (sudo -i).")
    from kubewright_lab.errors import LabError

    try:
        yield
    except LabError as error:
        fail(str(error))
