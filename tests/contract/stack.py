"""A throwaway Pulumi stack, driven through the real CLI."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kubewright_lab import paths

PROGRAMS = Path(__file__).parent / "programs"
DEADLINE_SECONDS = 90
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def name_of(urn):
    return urn.rpartition("::")[2]


def is_secret(value):
    return isinstance(value, dict) and "ciphertext" in value


def kill_session(leader):
    """A stuck pulumi outlasts SIGTERM, and each of its plugins has a process group of its own."""
    for pid in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        with suppress(ProcessLookupError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


@dataclass
class Run:
    text: str
    events: list

    def _all(self, kind):
        return [event[kind] for event in self.events if kind in event]

    @property
    def changes(self):
        """For each resource of the two plugins that was not left as it is, its operations in order."""
        changes = {}
        for step in (event["metadata"] for event in self._all("resourcePreEvent")):
            if step["op"] not in ("same", "refresh") and not step["type"].startswith("pulumi:"):
                changes.setdefault(name_of(step["urn"]), []).append(step["op"])
        return changes

    def outputs(self, name):
        steps = [event["metadata"] for event in self._all("resOutputsEvent")]
        return next(step["new"]["outputs"] for step in reversed(steps) if name_of(step["urn"]) == name)

    def said(self, name, severity):
        return "".join(
            event["message"]
            for event in self._all("diagnosticEvent")
            if name_of(event.get("urn", "")) == name and event["severity"] == severity
        )


class Stack:
    def __init__(self, folder, pulumi_home, program):
        self.folder = folder
        self.name = folder.name.replace("_", "-")
        self.env = {
            "PATH": f"{paths.BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "PULUMI_HOME": str(pulumi_home),
            "PULUMI_BACKEND_URL": folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "contract",
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DEBUG_COMMANDS": "true",  # for --event-log
        }
        self.configure({})
        shutil.copy(PROGRAMS / f"{program}.py", folder / "__main__.py")
        self._pulumi("stack", "init", self.name)

    def configure(self, config):
        values = {key: {"value": value} for key, value in config.items()}
        project = {"name": "contract", "runtime": "python", "config": values}
        (self.folder / "Pulumi.yaml").write_text(json.dumps(project))

    def preview(self, scenario, *flags, **how):
        return self._deploy(scenario, "preview", *flags, **how)

    def up(self, scenario, *flags, **how):
        return self._deploy(scenario, "up", "--skip-preview", "--continue-on-error", *flags, **how)

    def refresh(self, **how):
        return self._deploy(None, "refresh", "--skip-preview", **how)

    def destroy(self, **how):
        return self._deploy(None, "destroy", "--skip-preview", **how)

    @property
    def state_text(self):
        return (self.folder / f".pulumi/stacks/contract/{self.name}.json").read_text()

    @property
    def state(self):
        """Each resource's outputs, by name."""
        resources = json.loads(self.state_text)["checkpoint"]["latest"].get("resources", [])
        return {name_of(resource["urn"]): resource.get("outputs", {}) for resource in resources}

    def _deploy(self, scenario, *arguments, fails=False):
        (self.folder / "scenario.json").write_text(json.dumps(scenario))
        log = self.folder / "events.jsonl"
        flags = ["--stack", self.name, "--parallel=32", "--color=never", "--event-log", log]
        text = self._pulumi(*arguments, *flags, fails=fails)
        return Run(text, [json.loads(line) for line in log.read_text().splitlines()])

    def _pulumi(self, *arguments, fails=False):
        with subprocess.Popen(
            [paths.BIN / "pulumi", "--non-interactive", *arguments],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                text, _ = process.communicate(timeout=DEADLINE_SECONDS)
            except BaseException:
                kill_session(process.pid)
                raise
        assert (process.returncode != 0) == fails, text
        return text
