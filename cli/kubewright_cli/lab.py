"""`kubewright lab`. The lab is imported lazily: it is an extra, and slow to load."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

from kubewright_cli import mirror, project
from kubewright_cli.stack import REFUSED, fail, report
lazy from kubewright_cli import mirror_needs
lazy from kubewright_lab import environment, lifecycle, stack, supply, upstream
lazy from kubewright_lab.errors import LabError
lazy from kubewright_lab.status import describe
lazy from kubewright_mirror import pulumi
lazy from kubewright_mirror.layout import Release
lazy from kubewright_mirror.source import Mirrors, Source

app = typer.Typer(help="A vSphere on this Linux machine, to try and to test with.", no_args_is_help=True)

_EXTRA_MODULES = ("dnslib", "pyVmomi", "rattler")

Versions = Annotated[
    list[str] | None,
    typer.Option(
        "--kubernetes", metavar="VERSION", help="Also put this version in the mirror. May be repeated."
    ),
]
Templates = Annotated[
    list[str] | None,
    typer.Option("--template", metavar="NAME", help="Also build this template, such as debian-12."),
]
Upstream = Annotated[
    bool,
    typer.Option(
        "--upstream", help="Download released programs in place of building them. Any version works."
    ),
]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="URL", help="With --upstream: a mirror to download from."),
]


@app.command()
def up(
    kubernetes: Versions = None,
    templates: Templates = None,
    upstream: Upstream = False,
    source: From = None,
) -> None:
    """Start the lab, and build the cluster of this folder's dev stack in it. An empty folder gets a project.

    Example: kubewright lab up
    """
    with _lab():
        project.make(lab=True)
        _start(kubernetes or [], templates or [], upstream, source)
        command = stack.up()
    report("\nThe cluster is ready. Try:\n")
    typer.echo(f"  {command}")


@app.command()
def start(
    kubernetes: Versions = None,
    templates: Templates = None,
    upstream: Upstream = False,
    source: From = None,
) -> None:
    """Build what is missing and start the lab, with no project and no cluster. `lab up` makes both.

    Example: kubewright lab start --kubernetes v1.37.2
    """
    with _lab():
        _start(kubernetes or [], templates or [], upstream, source)
    report('The lab is running. To point this shell at it: eval "$(kubewright lab env)"')


@app.command()
def env() -> None:
    """Print the shell exports that point `pulumi` and `kubectl` at the lab.

    Example: eval "$(kubewright lab env)"
    """
    with _lab():
        if not lifecycle.is_running():
            report("warning: The lab is not running. Start it with `kubewright lab start`.")
        typer.echo(environment.exports(environment.variables()), nl=False)


@app.command()
def status() -> None:
    """Show the lab's parts, VMs and plugins. Exits with 1 unless every part runs.

    Example: kubewright lab status
    """
    with _lab():
        console = Console(markup=False)
        for section in describe():
            console.print(section)
            console.print()
        if not lifecycle.is_running():
            report("The lab is not running. Start it with `kubewright lab start`.")
            raise typer.Exit(1)


@app.command()
def down() -> None:
    """Stop the lab and erase its VMs and its stack. What was built stays in the cache.

    Example: kubewright lab down
    """
    with _lab():
        lifecycle.down()
    report("The lab is down.")


def _start(kubernetes: list[str], templates: list[str], released: bool, source: str | None) -> None:
    if source is not None and not released:
        fail("--from goes with --upstream.", REFUSED)
    downloads = upstream.folder(source) if released else None
    lifecycle.refuse_a_switch(downloads)
    if downloads:
        _download(downloads, kubernetes, source)
        upstream.build_the_rest(report)
    else:
        supply.build_missing(report, kubernetes)
    supply.build_templates(report, templates)
    lifecycle.start(report, downloads)
    if stack.is_here():
        stack.create()


def _download(folder: Path, kubernetes: list[str], source: str | None) -> None:
    project.make(lab=True)
    file = stack.upstream_settings()
    report(f"Filling {folder / 'mirror'} for {file}")
    with mirror.reporting():
        found = mirror_needs.load(file)
        wanted = [*mirror_needs.wanted(found, kubernetes), *pulumi.releases()]
        mirror.fill(folder / "mirror", wanted, Source(Mirrors.at(source), found.spec.trusted_cas))
    # The first is at the stack's own version.
    kubectl = next(item for item in wanted if isinstance(item, Release) and item.file.endswith("/kubectl"))
    upstream.unpack(folder, kubectl, report)


@contextlib.contextmanager
def _lab() -> Iterator[None]:
    """Checks that the lab can run here, and prints its errors without a traceback."""
    if sys.platform != "linux":
        fail("The lab runs only on Linux. Use a Debian or Ubuntu VM.")
    if missing := [name for name in _EXTRA_MODULES if importlib.util.find_spec(name) is None]:
        fail(f"The lab needs {', '.join(missing)}. Install its extra: pip install 'kubewright[lab]'")
    if os.geteuid() != 0:
        fail("The lab needs root, to make namespaces and mounts. Run this in a root shell (sudo -i).")
    try:
        yield
    except LabError as error:
        fail(str(error))
