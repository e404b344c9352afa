"""The runbook's cluster: VMs cloned by hand, and runbook/runbook.sh with the stack's settings."""

import json
import shlex
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e.stack import Stack, run, succeeded

from kubewright.plan import planner
from kubewright.plan.model import Plan
from kubewright.plan.records import Deployed
from kubewright.render import host, software
from kubewright.render.addons import addon_objects
from kubewright.spec import stack_file
from kubewright_lab import workshop

_RUNBOOK = Path(__file__).parent / "runbook/runbook.sh"
_Value = str | list[str] | dict[str, str]


class Runbook:
    """Takes its config from a stack, which Pulumi never sees, and leaves the kubeconfig in its folder."""

    def __init__(self, stack: Stack) -> None:
        self._stack, self._deployed = stack, Deployed()
        succeeded(run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], cwd=stack.folder))
        self.prepare()

    def prepare(self) -> None:
        """Writes what the runbook reads. That is the administrator's desk work, and is not timed."""
        self._plan = planner.plan(self._deployed, stack_file.load(self._stack.save_config()))
        self._deployed = planner.outcome(self._plan)
        objects = [item for addon in addon_objects(self._plan).values() for item in addon]
        addons = {"apiVersion": "v1", "kind": "List", "items": objects}
        (self._stack.folder / "addons.json").write_text(json.dumps(addons))
        (self._stack.folder / "settings").write_text(declarations(settings(self._plan)))

    def create(self) -> None:
        key = (self._stack.folder / "key.pub").read_text().strip()
        admin = {"name": "admin", "sudo": "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys": [key]}
        userdata = {"users": [admin], "manage_etc_hosts": "localhost", "ssh_genkeytypes": ["ed25519"]}

        def clone(name: str) -> None:
            wanted = self._plan.changes[name].wanted
            workshop.power_on_clone(name, wanted.identity.address, wanted.origin.template, userdata)

        with ThreadPoolExecutor(len(self._plan.changes)) as pool:
            list(pool.map(clone, self._plan.changes))
        self._follow("create")

    def upgrade(self) -> None:
        self._follow("upgrade")

    def _follow(self, chapter: str) -> None:
        folder = self._stack.folder
        succeeded(run(["bash", _RUNBOOK, chapter], cwd=folder, log=folder / f"{chapter}.log"))


def settings(plan: Plan) -> dict[str, _Value]:
    master, mirrors = plan.masters[0].wanted, plan.spec.mirrors
    values: dict[str, _Value] = {
        "VERSION": plan.cluster.kubernetes,
        "MASTERS": [node.name for node in plan.masters],
        "WORKERS": [node.name for node in plan.workers],
        "ADDRESS": {name: plan.address(node) for name, node in plan.changes.items()},
        "VIRTUAL_IP": plan.spec.api_host,
        "GATEWAY": str(plan.spec.network.gateway),
        "POD_SUBNET": plan.cluster.pod_subnet,
        "SERVICE_SUBNET": plan.cluster.service_subnet,
        "IMAGE_MIRROR": str(mirrors.images),
        "REGISTRIES": list(software.REGISTRIES),
        "CONTAINERD_CONFIG": host.containerd_config(master.host.runtime),
        "KUBELET_FLAGS": " ".join(f"--{flag}={value}" for flag, value in master.kubelet.args.items()),
    }
    for role, node in {"MASTER": plan.masters[0], "WORKER": plan.workers[0]}.items():
        values[f"{role}_IMAGES"] = software.pulled_ahead(plan, node)
        releases = software.releases(node.wanted.host)
        releases["kubeadm"] = software.kubernetes_release("kubeadm", plan.cluster.kubernetes)  # to join with
        values[f"{role}_RELEASES"] = [
            f"{name} {version} {mirrors.files}/{file} {mirrors.files}/{sums}"
            for name, (version, file, sums) in releases.items()
        ]
    return values


def declarations(values: Mapping[str, _Value]) -> str:
    """As bash reads them."""

    def declared(name: str, value: _Value) -> str:
        if isinstance(value, dict):
            pairs = " ".join(f"[{key}]={shlex.quote(item)}" for key, item in value.items())
            return f"declare -A {name}=({pairs})"
        return f"{name}=({shlex.join(value)})" if isinstance(value, list) else f"{name}={shlex.quote(value)}"

    return "".join(f"{declared(name, value)}\n" for name, value in values.items())
