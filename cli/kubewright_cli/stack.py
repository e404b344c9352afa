"""What the commands that work on a stack share: its options, running Pulumi, and how they fail."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from kubewright.problems import Refused
from kubewright.spec.project import Project, project_around
lazy from kubewright.live.failure import BadInput, Failure
lazy from kubewright.operations.stack import Stack

FAILED, REFUSED = 1, 2

StackName = Annotated[
    str | None, typer.Option("--stack", "-s", help="The stack. By default, the one that Pulumi has selected.")
]
StackAsFile = Annotated[str | None, typer.Option("--stack", "-s", help="Take the file of this stack.")]
ClusterName = Annotated[
    str | None, typer.Option("--cluster", help="The component's name, if the stack has several clusters.")
]
ConfigFile = Annotated[Path | None, typer.Option(help="The stack file, if `pulumi` needs to be told.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def report(message: str) -> None:
    typer.echo(message, err=True)


def fail(message: str, code: int = FAILED) -> NoReturn:
    # A node's script has said `error:` itself, after the log lines that explain it.
    report(message if "error: " in message else f"error: {message}")
    raise typer.Exit(code)


def confirm(question: str) -> bool:
    if not os.isatty(0):
        fail("Nobody can be asked here. Add --yes to go ahead.", REFUSED)
    return typer.confirm(question, err=True)


def pulumi(
    args: Sequence[str],
    stack: str | None,
    *,
    config_file: Path | None = None,
    capture: bool = False,
    env: Mapping[str, str] | None = None,
    stdin: str | None = None,
) -> subprocess.CompletedProcess[str]:
    """Its errors and questions go straight to the operator."""
    if not shutil.which("pulumi"):
        fail('`pulumi` is not on the PATH. Install it, or for the lab: eval "$(kubewright lab env)"')
    config = ["--config-file", str(config_file)] if config_file else []
    return subprocess.run(
        ["pulumi", *args, *config, *(["--stack", stack] if stack else [])],
        stdout=subprocess.PIPE if capture else None,
        input=stdin,
        text=True,
        env={**os.environ, **(env or {})},
    )


def file_of(stack: str) -> Path:
    """Where Pulumi keeps a stack's config, in the project around the current folder."""
    with refusing():
        return Path(os.path.relpath(Project.at(project_around(Path())).stack_file(stack)))


def load(name: str | None, cluster: str | None) -> Stack:
    exported = pulumi(["stack", "export", "--show-secrets"], name, capture=True)
    if exported.returncode:
        fail("Cannot read the stack's state. Run this in the project's folder, as you would `pulumi up`.")
    return Stack(exported.stdout, cluster)


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        fail("\n".join(map(str, refusal.problems)), REFUSED)


@contextmanager
def reporting() -> Iterator[None]:
    """Prints what is no fault of ours without a traceback."""
    try:
        with refusing():
            yield
    except Failure as failure:
        fail(str(failure), REFUSED if isinstance(failure, BadInput) else FAILED)
    except OSError as error:
        fail(f"{error.filename or 'file'}: {error.strerror}.")


def only_after(context: typer.Context) -> None:
    """An option before a subcommand would be ignored, and the wrong stack used."""
    if any(context.params.values()):
        fail(f"Put the options after `{context.invoked_subcommand}`.", REFUSED)
