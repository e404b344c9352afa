import pytest
from typer.main import get_command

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
