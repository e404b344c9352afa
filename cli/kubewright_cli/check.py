"""`kubewright check`, the preview's checks and plan offline, and `kubewright schema`, for editors."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from kubewright.problems import Refused
from kubewright.spec.project import project_around
from kubewright_cli.output import print_json
from kubewright_cli.stack import REFUSED, StackAsFile, fail, file_of
lazy from kubewright.plan import planner, words
lazy from kubewright.plan.records import Deployed
lazy from kubewright.render.addons import refuse_clashes
lazy from kubewright.spec import layers, manifests, rules, stack_file
lazy from kubewright.spec import schema as schemas
lazy from kubewright.spec.pins import VersionPins


@contextmanager
def _reporting(file: Path) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        typer.echo(f"error: {refusal.report(str(file))}", err=True)
        raise typer.Exit(REFUSED) from None


def check(
    file: Annotated[Path | None, typer.Argument(help="A stack file, such as Pulumi.prod.yaml.")] = None,
    stack: StackAsFile = None,
    old: Annotated[
        Path | None,
        typer.Option("--from", help="The stack file as it is deployed: show the plan from there."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the spec with its defaults filled in.")
    ] = False,
) -> None:
    """Check a stack file, with no Pulumi, network or passphrase. Exits with 0 if it is good, and 2 if not.

    Example: kubewright check Pulumi.prod.yaml --from <(git show main:Pulumi.prod.yaml)
    """
    if (file is None) == (stack is None):
        fail("Give either a stack file or --stack.", REFUSED)
    file = file or file_of(str(stack))
    deployed, project = Deployed(), project_around(file.parent)
    if old:
        with _reporting(old):
            spec = stack_file.load(old, None if old.is_file() else file.parent)
            # A path that has left the config may have left the disk too.
            left = [path for path in spec.manifests if (project / path).exists()]
            deployed = planner.outcome(planner.plan(deployed, spec, manifests=manifests.load(left, project)))
    with _reporting(file):
        spec = stack_file.load(file)
        plan = planner.plan(deployed, spec, manifests=manifests.load(spec.manifests, project))
        refuse_clashes(plan)
    for warning in [*rules.warnings(spec, date.today()), *words.cautions(plan)]:
        typer.echo(f"warning: {warning}", err=True)
    if as_json:
        versions = VersionPins.model_validate(plan.cluster.versions)
        filled = layers.with_sizes(spec).model_copy(update={"versions": versions})
        typer.echo(filled.model_dump_json(indent=2, exclude={"named_machines"}))
    if old:
        typer.echo(f"Plan: {words.summary(plan)}.", err=as_json)
    elif not as_json:
        typer.echo(f"{file} is good.")


def schema(
    machines: Annotated[bool, typer.Option("--machines", help="That of the named machines' file.")] = False,
) -> None:
    """Print the JSON Schema of a stack file, which gives an editor completion and help.

    Example: kubewright schema > kubewright.schema.json
    """
    print_json(schemas.catalogue() if machines else schemas.stack_file())
