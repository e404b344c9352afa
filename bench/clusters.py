"""The rows that need running clusters. A cluster serves every row that it can."""

import os
from collections.abc import Collection
from functools import cache
from pathlib import Path

from tests.e2e import workloads
from tests.e2e.stack import Stack, eventually, run, succeeded

from bench import commands, timeline
from bench.baseline import Runbook
from bench.results import Results
from bench.stacks import UP, change_nothing, grow, new_stack
from kubewright_lab import host, machine, template, workshop
from kubewright_lab.supply.versions import KUBERNETES_PREBUILT
from kubewright_lab.vcenter import VCenter

OLD, NEW = KUBERNETES_PREBUILT
ROWS = ("create", "preloaded", "no-op", "commands", "upgrade", "add-worker", "add-worker-15")
_LOOK_UP = "until timeout 1 nslookup -type=a kubernetes.default.svc.cluster.local; do sleep 0.2; done"


def kubewright_round(rows: Collection[str], results: Results) -> None:
    if {*rows} & {*ROWS} - {"preloaded"}:
        stack = _create(results, "create", template.DEFAULT)
        if "no-op" in rows:
            _no_op(stack, results)
        if "commands" in rows:
            commands.one_round(stack, results)
        if "upgrade" in rows:
            stack.config["kubernetesVersion"] = NEW
            _update(stack, results, "upgrade")
        if "add-worker" in rows:
            grow(stack, 6)
            _update(stack, results, "add worker")
        if "add-worker-15" in rows:
            grow(stack, 15)
            succeeded(stack.pulumi(*UP))
            change_nothing(stack)  # It notes the new workers' order, as it has for the first five nodes.
            grow(stack, 16)
            _update(stack, results, "add worker to 15")
    if "preloaded" in rows:
        stack = _create(results, "create preloaded", _preloaded(results.folder))
        with results.timing("pulumi destroy"):
            stack.destroy()


def runbook_round(rows: Collection[str], results: Results) -> None:
    if {*rows} & {"create", "upgrade"}:
        stack, runbook = _follow_runbook(results, "create, runbook", template.DEFAULT)
        if "upgrade" in rows:
            stack.config["kubernetesVersion"] = NEW
            runbook.prepare()
            with results.timing("upgrade, runbook"):
                runbook.upgrade()
                _cross_finish_line(stack)
    if "preloaded" in rows:
        _follow_runbook(results, "create preloaded, runbook", _preloaded(results.folder))


def _create(results: Results, figure: str, source: str) -> Stack:
    stack = _on_empty_lab(results.folder, "kubewright", source)
    stack.create()
    _update(stack, results, figure)
    return stack


def _follow_runbook(results: Results, figure: str, source: str) -> tuple[Stack, Runbook]:
    stack = _on_empty_lab(results.folder, "runbook", source)
    runbook = Runbook(stack)
    with results.timing(figure):
        runbook.create()
        _cross_finish_line(stack)
    return stack, runbook


def _update(stack: Stack, results: Results, figure: str) -> None:
    with timeline.recording(stack.folder / figure.replace(" ", "-")) as events, results.timing(figure):
        succeeded(stack.pulumi(*UP, "--event-log", str(events)))
        if not stack.kubeconfig.exists():
            stack.save_kubeconfig()
        _cross_finish_line(stack)


def _no_op(stack: Stack, results: Results) -> None:
    nodes = stack.nodes()
    logins = sum(stack.logins(nodes).values())
    for figure in ("no-op, first after a create", "no-op"):  # The first notes the order of a running cluster.
        with results.timing(figure):
            change_nothing(stack)
    results.add("no-op, SSH logins", sum(stack.logins(nodes).values()) - logins)
    # Beside the same cluster, whose machines take their share of the cores.
    empty = new_stack(results.folder, "empty", program="import pulumi\n")
    empty.config.clear()
    empty.create()
    succeeded(empty.pulumi(*UP))
    with results.timing("empty program"):
        change_nothing(empty)


def _cross_finish_line(stack: Stack) -> None:
    """All nodes are Ready at the wanted version, and DNS answers a new pod on the last worker."""
    names, version = (
        [*stack.masters["nodes"], *stack.pools["general"]["nodes"]],
        stack.config["kubernetesVersion"],
    )
    eventually(lambda: stack.kubectl("wait", "nodes", *names, "--for=condition=Ready", "--timeout=180s"))
    pod = workloads.pod(f"finish-{os.urandom(3).hex()}", names[-1])
    pod["spec"]["restartPolicy"] = "Never"
    pod["spec"]["containers"][0]["command"] = ["sh", "-c", _LOOK_UP]
    stack.apply(pod)
    ended = "--for=jsonpath={.status.containerStatuses[0].state.terminated.exitCode}=0"
    stack.kubectl("wait", "pod", pod["metadata"]["name"], ended, "--timeout=180s")
    found = {name: node["status"]["nodeInfo"]["kubeletVersion"] for name, node in stack.nodes().items()}
    assert found == dict.fromkeys(names, version), found
    stack.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false")


def _on_empty_lab(folder: Path, kind: str, source: str) -> Stack:
    _delete_machines()
    stack = new_stack(folder, kind)
    stack.config["kubernetesVersion"] = OLD
    stack.config["placement"]["template"] = source
    return stack


def _delete_machines() -> None:
    """Until the host has finished with their disks, which would slow whoever comes next."""
    with VCenter() as vcenter:
        doomed = [vm.moid for vm in vcenter.machines()]
        for moid in doomed:
            vcenter.delete(moid)
    assert host.wait_until(lambda: not any(machine.Machine(moid).folder.exists() for moid in doomed), 120)
    os.sync()


@cache
def _preloaded(folder: Path) -> str:
    """A master's template, which serves workers too. Making it is not timed."""
    file = _on_empty_lab(folder, "template", template.DEFAULT).save_config()
    workshop.bake("preloaded", succeeded(run(["kubewright", "preload", "master", "--config-file", file])))
    return "preloaded"
