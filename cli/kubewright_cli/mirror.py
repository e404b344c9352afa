"""`kubewright mirror`: fills, verifies or serves a folder with all that a stack downloads."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kubewright_cli.stack import REFUSED, fail, report
from kubewright_cli.stack import reporting as stack_s_reporting
lazy from kubewright_cli import mirror_needs, mirror_route
lazy from kubewright_mirror import fill as filling
lazy from kubewright_mirror import pulumi, server, web
lazy from kubewright_mirror.errors import MirrorError
lazy from kubewright_mirror.folder import SUMS, Folder
lazy from kubewright_mirror.layout import Image, Release, digest_of
lazy from kubewright_mirror.progress import Progress, mebibytes
lazy from kubewright_mirror.source import Mirrors, Source
lazy from kubewright_mirror.web import Login

PASSWORD = "KUBEWRIGHT_MIRROR_PASSWORD"
_VARIABLES = {"mirror": PASSWORD, "proxy": "KUBEWRIGHT_PROXY_PASSWORD"}
_INTERRUPTED = 130

_WHAT = {"stack", "config_file", "state", "kubernetes", "image", "skip"}
# An option of another mode would be ignored.
_OPTIONS = {
    "serve": {"cert", "key", "user"},
    "verify": _WHAT,
    "list_only": _WHAT,
    "like_nodes": {*_WHAT, "jobs"},
    "fill": {*_WHAT, "source", "user", "jobs"},
}


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


_NEEDS, _FILLING, _INSTEAD = "What is needed", "Filling", "Instead of filling"


def mirror(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A new folder, or a mirror to add to. --list needs none."),
    ] = None,
    stack: Annotated[
        str | None,
        _option(_NEEDS, "Its file and its state. By default, the selected stack.", "--stack", "-s"),
    ] = None,
    config_file: Annotated[Path | None, _option(_NEEDS, "A stack file. Alone, it needs no Pulumi.")] = None,
    state: Annotated[Path | None, _option(_NEEDS, "What `pulumi stack export` printed elsewhere.")] = None,
    kubernetes: Annotated[
        list[str] | None, _option(_NEEDS, "Also this version. May be repeated.", metavar="VERSION")
    ] = None,
    image: Annotated[
        list[str] | None, _option(_NEEDS, "Also this image. May be repeated.", metavar="REF")
    ] = None,
    skip: Annotated[
        list[str] | None,
        _option(_NEEDS, "Leave out what begins like this. May be repeated.", metavar="PREFIX"),
    ] = None,
    source: Annotated[
        str | None,
        _option(_FILLING, "Download from this mirror, not from upstream.", "--from", metavar="URL"),
    ] = None,
    like_nodes: Annotated[
        bool,
        _option(_FILLING, "Download only what nodes do, by the stack's mirrors and proxy.", "--like-nodes"),
    ] = False,
    user: Annotated[
        str | None, _option(_FILLING, f"For --from or --serve. The password is asked for, or in {PASSWORD}.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=32, help="Downloads at once: 4.", rich_help_panel=_FILLING)
    ] = None,
    list_only: Annotated[bool, _option(_INSTEAD, "Print what is needed.", "--list")] = False,
    verify: Annotated[
        bool,
        _option(_INSTEAD, "Check every byte, offline, and that what is named above is there.", "--verify"),
    ] = False,
    serve: Annotated[str | None, _option(_INSTEAD, "Serve the folder.", metavar="ADDRESS:PORT")] = None,
    cert: Annotated[Path | None, _option(_INSTEAD, "With --serve: the certificate chain, as PEM.")] = None,
    key: Annotated[Path | None, _option(_INSTEAD, "With --serve: its key.")] = None,
) -> None:
    """Download and verify every file and image that a stack needs. Run it again to resume.

    Example: kubewright mirror /media/mirror --stack prod
    """
    given = {name for name, value in context.params.items() if value not in (None, False, (), [])}
    mode = next((name for name in _OPTIONS if name in given), "fill")
    flags = {parameter.name: parameter.opts[0] for parameter in context.command.params}
    if extra := sorted(given - {"folder", mode} - _OPTIONS[mode]):
        fail(f"{flags[extra[0]]} does not go with {flags.get(mode, 'filling a mirror')}.", REFUSED)
    if folder is None and not list_only:
        fail("Name the mirror's folder, as in `kubewright mirror /media/mirror`.", REFUSED)
    if user is not None and mode == "fill" and source is None:
        fail("--user is for --from. Put the log-ins of upstream's registries in ~/.netrc.", REFUSED)

    with reporting():
        if folder and serve is not None:
            return _serve(folder, serve, cert, key, user)
        if folder and verify and not given & _WHAT:
            return _verify(folder, [])
        found = mirror_needs.read(stack, config_file, state)
        spec, wanted = found.spec, mirror_needs.wanted(found, kubernetes or [], image or [])
        wanted = mirror_needs.without(wanted if like_nodes else [*wanted, *pulumi.releases()], skip or [])
        if keys := ", ".join(mirror_route.gaps(spec, wanted)):
            report(f"warning: Nodes will ask upstream and not a mirror, until the stack sets {keys}.")
        if list_only or not folder:
            return typer.echo("\n".join(map(str, wanted)))
        if verify:
            return _verify(folder, wanted)
        if like_nodes:
            route = mirror_route.like_nodes(spec, partial(_stack_s_password, stack, config_file))
        else:
            route = Source(Mirrors.at(source, _login(user)), spec.trusted_cas)
        fill(folder, wanted, route, jobs)
        report("A mirror holds no OS packages. Nodes need their apt or dnf sources, or a preloaded template.")
        return _describe(folder)


def fill(folder: Path, wanted: Sequence[Release | Image], source: Source, jobs: int | None = None) -> None:
    progress = Progress()
    try:
        filling.fill(Folder(folder), wanted, source, progress, jobs or filling.JOBS)
    except KeyboardInterrupt:
        report("Interrupted. The same command goes on from here.")
        os._exit(_INTERRUPTED)  # Python would wait for each download to end.
    report(f"Downloaded {mebibytes(progress.downloaded) if progress.downloaded else 'nothing'}.")


@contextmanager
def reporting() -> Iterator[None]:
    try:
        with stack_s_reporting():
            yield
    except MirrorError as error:
        fail(str(error))


def _verify(folder: Path, wanted: Sequence[Release | Image]) -> None:
    if problems := Folder(folder).problems(wanted):
        heading = (
            f"{folder} is not fit to serve. Carry it across again, or repeat the command that filled it."
        )
        fail("\n  ".join([heading, *problems]))
    _describe(folder)


def _describe(folder: Path) -> None:
    typer.echo(f"{folder} is whole. Its {SUMS} has the digest {digest_of(folder / SUMS)}")


def _serve(folder: Path, address: str, cert: Path | None, key: Path | None, user: str | None) -> None:
    if not (parts := re.fullmatch(r"([-A-Za-z0-9.]+):([0-9]{1,5})", address)) or int(parts[2]) > 65535:
        fail("--serve takes ADDRESS:PORT, such as 0.0.0.0:8443.", REFUSED)
    if bool(cert) != bool(key):
        fail("--cert and --key go together.", REFUSED)
    if user and not cert and not web.is_loopback(parts[1]):
        fail("The password would cross the network in clear. Add --cert and --key.", REFUSED)
    Folder(folder).require_mirror()
    context, login = server.tls(cert, key) if cert and key else None, _login(user)
    try:
        listening = server.Server(
            (parts[1], int(parts[2])), folder, context=context, authorization=login.header if login else None
        )
    except OSError as error:
        fail(f"Cannot listen on {address}: {error.strerror}.")
    with listening:
        report(
            f"Serving {folder} at {'https' if cert else 'http'}://{parts[1]}:{listening.server_address[1]}"
        )
        listening.serve_forever()


def _login(user: str | None) -> Login | None:
    if user is None:
        return None
    if not user or ":" in user:
        fail(f"--user takes a name alone. The password is asked for, or in {PASSWORD}.", REFUSED)
    return Login(user, _password("mirror"))


def _password(of: str) -> str:
    if not (password := os.environ.get(_VARIABLES[of])) and not os.isatty(0):
        fail(f"Nobody can be asked for the {of}'s password here. Set {_VARIABLES[of]}.", REFUSED)
    return password or str(typer.prompt(f"The {of}'s password", hide_input=True, err=True))


def _stack_s_password(stack: str | None, file: Path | None, of: str) -> str:
    return _password(of) if file and not stack else mirror_needs.secret(f"{of}Password", stack, file)
