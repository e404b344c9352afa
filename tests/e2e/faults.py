"""Runs one operation through its faults, and recovers by doing only what the output says."""

import copy
import random
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.e2e.attempt import Attempt
from tests.e2e.fault_kinds import ON_A_NODE, ON_THE_MIRROR, wait_until_back
from tests.e2e.fault_operations import ON_NODE, OPERATIONS
from tests.e2e.fault_table import Row
from tests.e2e.probe import Writer
from tests.e2e.stack import eventually, succeeded

from kubewright_lab.vcenter import VCenter

UP, ROTATE = ["pulumi", "up"], ["kubewright", "rotate"]
CONTINUE = "--continue-on-error"
TAKE_BACK = "taken_back"  # Among the wishes: the edit is undone after the last fault.
_HOLD_SECONDS = (12, 25)
_PARTS = ("files", "images")  # In the order in which a node fetches them.


@dataclass
class Fault:
    kind: str
    steps: list[str]
    """It strikes at the first of these to begin: its own, or a later one if a retry has skipped that."""
    skip: int
    delay: float
    hold: float
    part: str
    continues: bool


def draw(operation, wishes, rng):
    """A wish is a kind of fault, with `@STEP` to narrow its moment. Returns faults in order of time."""
    faults = []
    for wish in wishes:
        kind, _, wanted = wish.partition("@")
        steps = [step for step in operation.steps if kind == "kill" or step.rpartition("/")[2] in ON_NODE]
        if kind in ON_THE_MIRROR:
            steps = [operation.download]
        elif not operation.rotate:
            # The last step is kept in reserve, for a fault whose own passed while another was held.
            own = [step for step in steps if re.sub(r"\w+/", "", step) == wanted]
            steps = steps[steps.index(rng.choice(own or steps[: -1 if len(wishes) > 1 else None])) :]
        fault = Fault(
            kind,
            steps,
            skip=rng.randrange(6) if operation.rotate else 0,
            delay=0 if kind in ON_THE_MIRROR else round(rng.uniform(0, 1), 1),
            hold=rng.uniform(*_HOLD_SECONDS),
            part=rng.choice(_PARTS),
            continues=rng.random() < 0.35 and not operation.rotate,
        )
        faults.append(fault)
    return sorted(
        faults,
        key=lambda f: (operation.steps.index(f.steps[0]), f.kind not in ON_THE_MIRROR, _PARTS.index(f.part)),
    )


class FaultRun:
    def __init__(self, stack, seed, operation, wishes):
        rng = random.Random(seed)
        self._stack, self._seed = stack, seed
        self._taken_back = copy.deepcopy(stack.config) if TAKE_BACK in wishes else None
        self._operation = OPERATIONS[operation](stack, rng)
        self._pending = draw(self._operation, [wish for wish in wishes if wish != TAKE_BACK], rng)
        self._row = self._struck_at = None

    def run(self):
        outcome = "FAILED"
        try:
            with self._writing() as writer:
                self._converge()
                self._stop_clock()
                succeeded(self._stack.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes"))
            self._stack.save_kubeconfig()
            assert_whole(self._stack)
            if writer:
                assert writer.acknowledged and not writer.lost(self._stack)
            outcome = "converged" + (f", {len(writer.acknowledged)} writes kept" if writer else "")
        finally:
            self._close_row(outcome)
        assert not self._pending, f"the operation ended before {[fault.kind for fault in self._pending]}"

    @contextmanager
    def _writing(self):
        stack = self._stack
        if not stack.kubeconfig.exists():  # Nobody has a credential until the cluster has first been ready.
            yield None
            return
        writer = Writer(stack, _token(stack) if "ca" in self._operation.rotate else None)
        with writer.writing():
            yield writer

    def _converge(self):
        rotating = self._operation.rotate
        command, tried = [*ROTATE, *rotating] if rotating else UP, []
        while True:
            flags = [CONTINUE] if self._pending and self._pending[0].continues else []
            self._note(command)
            with Attempt(self._stack, [*command, *flags]) as attempt:
                struck = self._disturb(attempt)
            if attempt.succeeded:
                if not (rotating and command == UP and "kubewright rotate" in attempt.output):
                    return
                command = ROTATE
                continue
            assert "Traceback" not in attempt.output, f"{attempt.log}\n{attempt.output[-4000:]}"
            command = UP
            if struck:
                tried = []
                if self._taken_back and not self._pending:
                    self._stack.config = self._taken_back
                    self._row.operation += ", taken back"
                if self._row.fault != "kill":
                    crashed = "\ngoroutine " in attempt.output
                    self._row.first_result = "failed, and Pulumi crashed" if crashed else "failed"
                    wait_until_back(self._stack, self._row.target)
            else:
                tried.append(self._follow_advice(attempt, tried))

    def _follow_advice(self, attempt, tried):
        """For a failure with no fault to blame."""
        stack, output = self._stack, attempt.output
        named = [step for step in ("cancel", "refresh") if f"pulumi {step}" in output and step not in tried]
        assert named and self._row, f"no way out in {attempt.log}\n{output[-4000:]}"
        self._note(["pulumi", named[0]])
        if named[0] == "cancel":
            stack.cancel()
        else:
            stack.refresh()
        return named[0]

    def _disturb(self, attempt):
        """Injects the faults that fall due, and returns once the command has ended. Says if any did."""
        struck = False
        while self._pending and (step := self._await_moment(attempt, self._pending[0])):
            self._strike(attempt, self._pending.pop(0), step)
            struck = True
            attempt.new_steps()  # Only progress after a fault is lifted shows that it was ridden out.
        attempt.wait()
        return struck

    def _await_moment(self, attempt, fault):
        known, due = _moids(), []

        def has_come():
            due.extend(step for step in attempt.new_steps() if step in fault.steps)
            return len(due) > fault.skip

        if not attempt.wait(until=has_come) or attempt.failing:
            return None
        step = due[fault.skip]
        if step.endswith("/machine"):
            # The simulator is so quick that the clock would miss the time when the state is behind vCenter.
            changed = (lambda: known - _moids()) if step[0] == "-" else (lambda: _moids() - known)
            attempt.wait(10, until=changed)
            fault.delay = 0
        attempt.wait(fault.delay)
        return step if attempt.running else None

    def _strike(self, attempt, fault, step):
        self._close_row("went on to the next fault")
        kind = fault.kind
        target = "pulumi" if kind == "kill" else step.partition("/")[0] if kind in ON_A_NODE else fault.part
        moment = f"{step.replace('-', 'deleting ', step[0] == '-')} + {fault.delay:g} s"
        flag = CONTINUE if CONTINUE in attempt.command else ""
        self._row = Row(self._seed, self._operation.label, kind.replace("_", " "), target, moment, flag)
        self._struck_at = time.monotonic()
        if kind == "kill":
            self._row.first_result = "killed"
            attempt.kill()
            return
        with (ON_A_NODE | ON_THE_MIRROR)[kind](self._stack, target) as bitten:
            assert attempt.wait(120, until=bitten) or bitten(), f"{kind} did not bite"
            attempt.wait(fault.hold)

    def _note(self, command):
        if self._row:
            self._row.steps_needed.append(command[1])

    def _stop_clock(self):
        if self._struck_at:
            self._row.seconds, self._struck_at = round(time.monotonic() - self._struck_at), None

    def _close_row(self, outcome):
        if self._row:
            self._stop_clock()
            self._row.outcome = outcome
            self._row.append()


def assert_whole(stack):
    masters = sorted(stack.masters["nodes"])
    nodes = sorted([*masters, *stack.pools["general"]["nodes"]])
    eventually(lambda: stack.ready_nodes() == nodes, 60)
    assert stack.healthy_members(masters[0]) == masters
    assert len(stack.holders(masters)) == 1
    assert {
        name: (node["status"]["nodeInfo"]["kubeletVersion"], node["spec"].get("unschedulable", False))
        for name, node in stack.nodes().items()
    } == dict.fromkeys(nodes, (stack.config["kubernetesVersion"], False))
    with VCenter() as vcenter:
        assert [vm.name for vm in vcenter.machines()] == list(map(stack.vm, nodes))
        assert list(vcenter.rules().values()) == [list(map(stack.vm, masters))]
        assert len(vcenter.folders()) == 1


def _moids():
    with VCenter() as vcenter:
        return {vm.moid for vm in vcenter.machines()}


def _token(stack):
    """A credential that outlives the cluster's CA."""
    if stack.try_kubectl("get", "serviceaccount", "writer").returncode:
        stack.kubectl("create", "serviceaccount", "writer")
        stack.kubectl(
            "create", "clusterrolebinding", "writer", "--clusterrole=edit", "--serviceaccount=default:writer"
        )
    return stack.kubectl("create", "token", "writer", "--duration=2h").strip()
