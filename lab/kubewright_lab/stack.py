"""The lab's stack of the Pulumi project in the current folder."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import yaml

from kubewright_lab import environment, host
from kubewright_lab.environment import COMMANDS, DEV_STACK, KUBECONFIG, UPSTREAM_STACK, stack_name
from kubewright_lab.errors import LabError


def settings_file(stack: str) -> Path:
    return Path(f"Pulumi.{stack}.yaml")


def is_here() -> bool:
    return Path("Pulumi.yaml").is_file() and settings_file(DEV_STACK).is_file()


def upstream_settings() -> Path:
    """The dev stack's, without the pins that only the lab's builds need. Made once, and then the user's."""
    file = settings_file(UPSTREAM_STACK)
    if not file.exists():
        try:
            document = yaml.safe_load(settings_file(DEV_STACK).read_bytes())
            document["config"].pop("kubewright:versions", None)
        except yaml.YAMLError, LookupError, TypeError, AttributeError:
            raise LabError(f"Mend {settings_file(DEV_STACK)} first. `kubewright check` says how.") from None
        heading = (
            "# For `kubewright lab up --upstream`. Edit it and run that again, or delete it to start over.\n"
        )
        file.write_text(heading + yaml.safe_dump(document, sort_keys=False))
    return file


def create() -> None:
    """Creates the stack in the lab's backend unless it is there."""
    file = settings_file(stack_name())
    settings = file.read_bytes()
    done = _run("pulumi", "stack", "select", "--create", stack_name(), "--non-interactive")
    # Pulumi may lay the file out anew, and it is under version control.
    if file.read_bytes() != settings and b"encryptionsalt:" in settings:
        file.write_bytes(settings)
    if done.returncode:
        raise LabError(f"Could not create the stack {stack_name()}:\n{host.last_lines(done.stderr)}")


def up() -> str:
    """Runs `pulumi up` on the terminal, saves the kubeconfig, and returns a command that lists the nodes."""
    # Ctrl-C reaches Pulumi too, which needs time to save its state.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        done = _run("pulumi", "up", "--yes", "--skip-preview", capture=False)
    finally:
        signal.signal(signal.SIGINT, previous)
    if done.returncode:
        raise LabError("`pulumi up` failed. The lab still runs, and `kubewright lab up` again is safe.")

    # The lab's kubectl saves the stack's kubeconfig before it does anything else.
    _run("kubectl", "config", "current-context")
    if not KUBECONFIG.exists():
        raise LabError(f"The stack {stack_name()} has no output named `kubeconfig`.")
    return shlex.join([str(COMMANDS / "kubectl"), "--kubeconfig", str(KUBECONFIG), "get", "nodes"])


def _run(program: str, *arguments: str, capture: bool = True) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, **environment.variables()}
    return subprocess.run([COMMANDS / program, *arguments], env=env, capture_output=capture, text=True)
