"""`kubewright preload`: the script that makes a template whose clones download nothing."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kubewright_cli.stack import REFUSED, StackAsFile, fail, file_of, reporting
lazy from kubewright.render.preload import script
lazy from kubewright.spec import stack_file

_IMAGE = re.compile(r"[a-zA-Z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?", re.ASCII)


class Role(StrEnum):
    master = "master"
    node = "node"


def preload(
    role: Annotated[Role, typer.Argument(help="A master's template serves workers too.")],
    kubernetes_version: Annotated[
        str | None, typer.Option(help="Such as v1.37.2. By default, that of the stack file.")
    ] = None,
    image: Annotated[list[str] | None, typer.Option(help="Another image to pull. May be repeated.")] = None,
    config_file: Annotated[
        Path | None, typer.Option(help="A stack file, for its mirrors, proxy, versions and add-ons.")
    ] = None,
    stack: StackAsFile = None,
) -> None:
    """Print a script that installs a node's software and images on a template, for Packer or a root shell.

    It holds no secret, and reads KUBEWRIGHT_MIRROR_PASSWORD and KUBEWRIGHT_PROXY_PASSWORD when it runs.

    Example: kubewright preload master --stack prod > preload.sh
    """
    config_file = config_file or (file_of(stack) if stack else None)
    if not (kubernetes_version or config_file):
        fail("Say what to install, with --kubernetes-version, --stack or --config-file.", REFUSED)
    for reference in image or []:
        if not _IMAGE.fullmatch(reference):
            fail(f"--image: {reference!r} is not an image. Write REGISTRY/NAME:TAG.", REFUSED)
    with reporting():
        spec = stack_file.load(config_file) if config_file else None
        text = script(spec, master=role is Role.master, kubernetes=kubernetes_version, images=image or [])
    typer.echo(text, nl=False)
