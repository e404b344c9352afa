"""One command that runs in the background, watched through the progress that Pulumi prints."""

import contextlib
import os
import re
import signal
import subprocess
import time

from tests.e2e.stack import DEADLINE

from kubewright_lab import environment

_STEP = re.compile(r" k8s/(\S+) (creating|updating|deleting)(?: replacement| original)? \(0s\)")


class Attempt:
    def __init__(self, stack, command):
        self.command = command
        self.log = stack.folder / f"{len(stack.outputs):02}-attempt.log"
        self._stack, self._seen, self._deadline = stack, 0, time.monotonic() + DEADLINE
        options = ["--yes", "--stack", stack.name, "--config-file", str(stack.save_config())]
        if command[0] == "pulumi":
            options += ["--skip-preview", "--non-interactive"]
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, *options],
                cwd=stack.project,
                env=os.environ | environment.variables() | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._stack.outputs.append(self.output)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def running(self):
        assert time.monotonic() < self._deadline, f"stuck: {self.log}\n{self.output[-3000:]}"
        return self._process.poll() is None

    @property
    def succeeded(self):
        return self._process.poll() == 0

    @property
    def failing(self):
        """It may go on for a while after a step has failed."""
        return " failed**" in self.output

    def new_steps(self):
        """Those that have begun since the last call. A `-` in front marks a deletion."""
        steps = ["-" * (verb == "deleting") + name for name, verb in _STEP.findall(self.output)]
        new, self._seen = steps[self._seen :], len(steps)
        return new

    def wait(self, seconds=DEADLINE, until=lambda: False):
        """Says whether `until` came true while the command ran."""
        deadline = time.monotonic() + seconds
        while self.running and time.monotonic() < deadline:
            if until():
                return True
            time.sleep(0.03)
        return False

    def kill(self):
        """The engine goes first, so that it cannot record the death of a plugin."""
        with contextlib.suppress(ProcessLookupError):
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        session = subprocess.run(["pgrep", "-s", str(self._process.pid)], capture_output=True, text=True)
        for pid in session.stdout.split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        self._process.wait()
