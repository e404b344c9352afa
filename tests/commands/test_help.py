import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from kubewright_cli.main import app


def commands(group, path="kubewright"):
    for name, command in getattr(group, "commands", {}).items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield f"{path} {name}", command
        yield from commands(command, f"{path} {name}")


COMMANDS = dict(commands(get_command(app)))


@pytest.mark.parametrize("path", COMMANDS)
def test_each_command_shows_an_example_of_itself(path):
    assert path in COMMANDS[path].help.partition("Example")[2]


@pytest.mark.parametrize("path", [path for path in COMMANDS if path.split()[1] not in ("lab", "schema")])
def test_each_command_that_reads_a_stack_takes_its_name(path):
    assert ["--stack", "-s"] in [parameter.opts for parameter in COMMANDS[path].params]


@pytest.mark.parametrize(("args", "code"), [(["mirror", "--help"], 0), (["status", "--unknown"], 2)])
def test_help_and_usage_errors_are_plain_in_a_pipe(args, code):
    command = [sys.executable, "-c", "from kubewright_cli.main import app; app()", *args]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == code
    assert (result.stdout + result.stderr).isascii()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(("line", "offered"), [("res", "restore"), ("backup list --st", "--stack")])
def test_a_shell_completes_commands_and_options(shell, line, offered):
    env = {
        "_KUBEWRIGHT_COMPLETE": f"complete_{shell}",
        "COMP_WORDS": f"kubewright {line}",
        "COMP_CWORD": str(len(line.split())),
        "_TYPER_COMPLETE_ARGS": f"kubewright {line}",
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
    }
    assert offered in CliRunner().invoke(app, env=env, prog_name="kubewright").stdout
