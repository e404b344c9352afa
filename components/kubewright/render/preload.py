"""The script that gives a template all that its clones would download."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kubewright.job import Job, static
from kubewright.plan import planner
from kubewright.plan.records import Deployed
from kubewright.render import downloads, host, software
from kubewright.spec.model import Spec
from kubewright.spec.parse import parse

# For every default. Nothing of it reaches the script.
_ANY_STACK: dict[str, Any] = {
    "placement": dict.fromkeys(["datacenter", "computeCluster", "datastore", "template"], "any"),
    "network": {
        "portGroup": "any",
        "subnet": "192.0.2.0/24",
        "gateway": "192.0.2.1",
        "dnsServers": ["192.0.2.1"],
    },
    "controlPlane": {"virtualIp": "192.0.2.10", "nodes": {"any": "192.0.2.11"}},
}


def job(spec: Spec | None, *, master: bool, kubernetes: str | None = None, images: Sequence[str] = ()) -> Job:
    """Holds no secret. Raises Refused."""
    config = json.loads(spec.stored()) if spec else _ANY_STACK
    spec = parse(config | ({"kubernetesVersion": kubernetes} if kubernetes else {}))
    plan = planner.drafted(Deployed(), spec)
    node = first = plan.masters[0]
    if not master:  # The stack may have no worker yet.
        settings = first.wanted.host.model_copy(update={"etcd": None})
        node = replace(first, wanted=first.wanted.model_copy(update={"pool": "any", "host": settings}))
    unneeded = {*software.pulled_ahead(plan, first)} - {*software.pulled_ahead(plan, node)}
    inputs = host.software_inputs(plan, node)
    inputs["images"] = sorted({*downloads.images(plan)} - unneeded | {*images})
    if master:
        remote = bool(spec.backup.s3.url)
        inputs["releases"] = software.staged(plan, node) + software.restic(plan) * remote
        inputs["packages"] = host.packages(plan, node) + ["bzip2"] * remote
    return Job("preload", inputs, host.software_files(plan, node))


def script(
    spec: Spec | None, *, master: bool, kubernetes: str | None = None, images: Sequence[str] = ()
) -> str:
    """As text that can be read, and whose last line starts it: one that was cut short does nothing."""
    members = job(spec, master=master, kubernetes=kubernetes, images=images).members()
    lines = [f"member {shlex.quote(name)} {shlex.quote(text)}" for name, text in members.items()]
    return "\n".join([static("preload-head.sh"), *lines, "", "preload", ""])
