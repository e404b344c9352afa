"""`kubewright init`: from a vCenter's address to a stack that is ready for `pulumi up`."""

import asyncio
import json
import os
import re
from pathlib import Path
from typing import Annotated, Any
lazy from ipaddress import IPv4Network

import typer

from kubewright.spec.project import Project
from kubewright.spec.versions import PROPOSED
from kubewright_cli import stack as s
lazy from kubewright.live.inventory import Inventory, Item, Kind
lazy from kubewright.live.vcenter import Login, Session, connect
lazy from kubewright.operations import proposal
lazy from kubewright.operations.proposal import Neighbours, free_addresses
lazy from kubewright.spec import fields as f
lazy from kubewright.spec import schema
lazy from kubewright.spec.parse import parse
lazy from kubewright_cli import project
lazy from kubewright_cli.questions import Questions

_PASSPHRASE = "PULUMI_CONFIG_PASSPHRASE"
_SCHEMA = "kubewright.schema.json"


def _flag(text: str) -> Any:
    return typer.Option(help=text, show_default=False)


def init(
    stack: Annotated[str, typer.Option("--stack", "-s", help="The new stack's name.")] = "prod",
    server: Annotated[str | None, typer.Option(envvar="VSPHERE_SERVER", help="vCenter's name.")] = None,
    user: Annotated[str | None, typer.Option(envvar="VSPHERE_USER", help="Its user.")] = None,
    datacenter: Annotated[str | None, _flag("Holds the next four.")] = None,
    compute_cluster: Annotated[str | None, _flag("Runs the VMs.")] = None,
    datastore: Annotated[str | None, _flag("Holds their disks.")] = None,
    template: Annotated[str | None, _flag("What they are cloned from.")] = None,
    port_group: Annotated[str | None, _flag("Their network.")] = None,
    subnet: Annotated[str | None, _flag("Its range. By default, what the VMs there report.")] = None,
    gateway: Annotated[str | None, _flag("Its gateway, likewise.")] = None,
    dns_server: Annotated[str | None, _flag("A DNS server's address, likewise.")] = None,
    first_address: Annotated[str | None, _flag("Where the search for free addresses starts.")] = None,
    masters: Annotated[int | None, _flag("How many. By default 3.")] = None,
    workers: Annotated[int | None, _flag("How many. By default 2.")] = None,
    kubernetes_version: Annotated[str, typer.Option(help="A full version.")] = PROPOSED,
    secrets_provider: Annotated[str | None, _flag("As for `pulumi stack init`.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and take the defaults.")] = False,
) -> None:
    """Make a project in this folder, and a stack from what your vCenter has. It changes nothing there.

    It asks for what no flag gives. The password comes from VSPHERE_PASSWORD, if that is set.

    Example: kubewright init --stack prod --server vcenter.example.com
    """
    ask, file = Questions(os.isatty(0) and not yes), _new_file(stack)
    ask.value("--kubernetes-version", kubernetes_version, "", f.Release)
    project.check()
    env = _passphrase(ask, secrets_provider)
    server = ask.value("--server", server, "vCenter's name or address", f.Word)
    server = re.sub(r"^https://|/(ui|sdk)?/?$", "", server)
    user = ask.value("--user", user, "Its user", f.Text)
    password = os.environ.get("VSPHERE_PASSWORD") or ask.secret("VSPHERE_PASSWORD", "Password")
    with s.reporting():
        with connect(Login(server, user, password)) as session:
            given = (datacenter, compute_cluster, datastore, template, port_group)
            placement, port_group, seen = _place(ask, session, *given)
        network = {"portGroup": port_group} | _network(ask, seen, subnet, gateway, dns_server)
        spec = {"kubernetesVersion": kubernetes_version, "placement": placement, "network": network}
        spec |= _nodes(ask, network, seen, first_address, masters, workers)
        parse(spec)
        project.make()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_name(_SCHEMA).write_text(json.dumps(schema.stack_file(), indent=2))
        file.write_text(_stack_text({"vsphere:vsphereServer": server, "vsphere:user": user}, spec))
    s.report(f"Wrote {file}")
    _create(stack, password, secrets_provider, env)
    s.report("\nMake sure that nobody else hands out its addresses. Then:\n")
    typer.echo("  kubewright doctor && pulumi up")


def _new_file(stack: str) -> Path:
    if not re.fullmatch(r"([-\w.]+/)?[-\w.]{1,100}", stack, re.ASCII):
        s.fail(f"--stack {stack!r} is no name. Use letters, digits, '-', '_' and '.'.", s.REFUSED)
    with s.refusing():
        file = Project.at(Path()).stack_file(stack)
    if file.exists():
        s.fail(f"{file} is there already. Edit it, or choose another --stack.", s.REFUSED)
    return file


def _passphrase(ask: Questions, secrets_provider: str | None) -> dict[str, str]:
    """Pulumi cannot ask for it while it reads the password from us."""
    if (who := s.pulumi(["whoami", "--json", "--non-interactive"], None, capture=True)).returncode:
        s.fail(
            "Say where the state is kept first, with `pulumi login`. To try it out, add --local.", s.REFUSED
        )
    own = "default" if json.loads(who.stdout)["url"].startswith("http") else "passphrase"
    if (secrets_provider or own) != "passphrase" or {_PASSPHRASE, f"{_PASSPHRASE}_FILE"} & {*os.environ}:
        return {}
    return {_PASSPHRASE: ask.secret(_PASSPHRASE, "A new passphrase for the stack's secrets", twice=True)}


def _place(ask: Questions, session: Session, *given: str | None) -> tuple[dict[str, str], str, Neighbours]:
    inventory, answers, names = Inventory(session), iter(given), {}

    def choose(key: str, items: list[Item]) -> Item:
        words = re.sub("[A-Z]", r" \g<0>", key).lower()
        flag = f"--{words.replace(' ', '-')}"
        names[key], item = ask.choice(flag, next(answers), words, proposal.by_name(items))
        return item

    datacenter = choose("datacenter", inventory.all(Kind.DATACENTER))
    cluster = choose("computeCluster", inventory.all(Kind.COMPUTE_CLUSTER, datacenter))
    choose("datastore", proposal.usable(inventory, Kind.DATASTORE, datacenter, cluster))
    choose("template", proposal.templates(inventory, datacenter))
    network = choose("portGroup", proposal.usable(inventory, Kind.NETWORK, datacenter, cluster))
    return names, names.pop("portGroup"), proposal.Neighbours.of(session, datacenter, network)


def _network(
    ask: Questions, seen: Neighbours, subnet: str | None, gateway: str | None, dns_server: str | None
) -> dict[str, Any]:
    usual = [
        max(each, key=each.__getitem__, default=None)
        for each in (seen.subnets, seen.gateways, seen.dns_servers)
    ]
    return {
        "subnet": str(ask.value("--subnet", subnet, "Its range, such as 10.20.0.0/24", f.Range, usual[0])),
        "gateway": str(ask.value("--gateway", gateway, "Its gateway", f.Address, usual[1])),
        "dnsServers": [str(ask.value("--dns-server", dns_server, "A DNS server", f.Address, usual[2]))],
    }


def _nodes(
    ask: Questions,
    network: dict[str, Any],
    seen: Neighbours,
    first: str | None,
    masters: int | None,
    workers: int | None,
) -> dict[str, Any]:
    masters = ask.value(
        "--masters", masters, "Masters", Annotated[int, f.at_least(1, "none is no cluster", 7)], 3
    )
    workers = ask.value("--workers", workers, "Workers", Annotated[int, f.at_least(0, "0 is none", 250)], 2)
    assert masters is not None and workers is not None
    subnet, count = IPv4Network(network["subnet"]), 1 + masters + workers
    taken = seen.taken | {network["gateway"], *network["dnsServers"]}
    proposed = None if first else asyncio.run(free_addresses(subnet, None, 1, taken))
    question = f"The first of the {count} addresses to take"
    start = ask.value("--first-address", first, question, f.Address, proposed[0] if proposed else None)
    if start not in subnet:
        s.fail(f"--first-address: {start} is not in {subnet}.", s.REFUSED)
    if len(free := asyncio.run(free_addresses(subnet, start, count, taken))) < count:
        s.fail(f"From {start} on, {subnet} seems to have {len(free)} free addresses, and {count} are needed.")
    s.report(f"The API gets {free[0]}, and the nodes {', '.join(free[1:])}.")
    left = iter(free)
    control_plane = {"virtualIp": next(left), "nodes": {f"cp{n + 1}": next(left) for n in range(masters)}}
    pool = {"nodes": {f"w{n}": address for n, address in enumerate(left, 1)}}
    return {"controlPlane": control_plane} | ({"workerPools": {"general": pool}} if workers else {})


def _stack_text(provider: dict[str, str], spec: dict[str, Any]) -> str:
    def lines(mapping: dict[str, Any], indent: str) -> str:
        # As JSON, so that a port group named 010 stays text.
        return "".join(
            f"{indent}{key}:\n{lines(value, indent + '  ')}"
            if isinstance(value, dict)
            else f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in mapping.items()
        )

    config = provider | {f"kubewright:{key}": value for key, value in spec.items()}
    return f"# yaml-language-server: $schema={_SCHEMA}\n" + lines({"config": config}, "")


def _create(stack: str, password: str, secrets_provider: str | None, env: dict[str, str]) -> None:
    provider = ["--secrets-provider", secrets_provider] if secrets_provider else []
    steps = [["stack", "init", *provider], ["config", "set", "--secret", "vsphere:password"]]
    for number, stdin in enumerate([None, password]):
        if s.pulumi(steps[number], stack, env=env, stdin=stdin, capture=True).returncode:
            left = "; ".join(" ".join(["pulumi", *step, "--stack", stack]) for step in steps[number:])
            s.fail(f"The files are written. Once that is mended, run: {left}")
