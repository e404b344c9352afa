import re
import socket

import asyncssh
import pytest
from tests.contract.ssh_server import SshServer, public
from tests.contract.stack import UNKNOWN, is_secret

from kubewright_lab import plugins

pytestmark = pytest.mark.e2e

REPLACED = ["create-replacement", "replace", "delete-replaced"]


@pytest.fixture
def stack(new_stack):
    return new_stack("commands")


@pytest.fixture
def closed_port():
    """A port that refuses connections. It stays bound, or one of Pulumi's own servers might take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_in_use_names_the_plugin_that_pulumi_runs(stack, ssh):
    run = stack.preview({"any": ssh.command("true")})
    on_path = re.search(r"using pulumi-resource-command from \$PATH at (\S+)", run.text)
    assert plugins.in_use()["command"] == (on_path[1] if on_path else plugins.STAND_IN)


def test_what_is_recorded_logged_and_leaked(stack, ssh):
    both = "echo to-$((1+1)); echo to-$((1+2)) >&2"
    run = stack.up(
        {
            "newlines": ssh.command(r"printf 'a\n\n'; echo b >&2"),
            "large": ssh.command("wc -c", stdin="hidden-input" * 10_000, secret=["stdin"]),
            "echoed": ssh.command("cat", stdin="spilled", secret=["stdin"]),
            "logged": ssh.command(both),
            "half": ssh.command(both, logging="stderr"),
            "quiet": ssh.command(both, logging="none"),
            # One stream each: the released plugin can drop text from an error when both write at once.
            "failing": ssh.command("seq 20000; exit 3", logging="none", secret=["create"]),
            "complaining": ssh.command("seq 3 >&2; exit 1", logging="none"),
            "cut-off": ssh.command("hang up"),
        },
        fails=True,
    )
    state = stack.state

    assert (state["newlines"]["stdout"], state["newlines"]["stderr"]) == ("a\n", "b")
    assert state["large"]["stdout"] == "120000"
    assert is_secret(state["large"]["stdin"])
    assert "hidden-input" not in stack.state_text + run.text
    assert "PRIVATE KEY" not in stack.state_text + run.text
    assert state["echoed"]["stdout"] == "spilled"

    assert sorted(run.said("logged", "info").split()) == ["to-2", "to-3"]
    assert run.said("half", "info").split() == ["to-3"]
    assert run.said("quiet", "info") == ""

    error = run.said("failing", "error")
    assert 'Process exited with status 3: running "seq 20000; exit 3":\n1\n' in error
    assert "\n19999\n" in error
    assert "\n1\n2\n3\n" in run.said("complaining", "error")
    assert "exited without exit status" in run.said("cut-off", "error")
    assert ssh.commands.count("hang up") == 1
    assert not {"failing", "cut-off"} & state.keys()


def test_what_reruns_a_command(stack, ssh):
    ignoring = {"ignore": ["create", "stdin", "connection"], "secret": ["stdin"]}
    previous = 'echo "after $PULUMI_COMMAND_STDOUT"'

    def edition(n):
        user = {"user": f"user{n}"}
        return {
            "unchanged": ssh.command("echo unchanged", triggers=[1]),
            "script": ssh.command(f"echo script {n}"),
            "connection": ssh.command("echo connection", user),
            "update": ssh.command("echo old", stdin=str(n), update=previous),
            "forgetful": ssh.command(
                "echo old", stdin=str(n), update=previous, add_previous_output_in_env=False
            ),
            "trigger": ssh.command("echo trigger", update="false", triggers=["fixed", n]),
            "downstream": ssh.command("echo downstream", triggered_by="script"),
            "ignored": ssh.command(f"echo ignored {n}", user, stdin=str(n), triggers=[1], **ignoring),
            "step": ssh.command(
                f"echo step {n} $(cat)", {"user": f"step{n}"}, stdin=str(n), triggers=[n], **ignoring
            ),
        }

    expected = {name: ["update"] for name in ("script", "connection", "update", "forgetful")}
    expected |= dict.fromkeys(("trigger", "downstream", "step"), REPLACED)
    stack.up(edition(1))
    ssh.commands.clear()
    ssh.logins.clear()

    preview = stack.preview(edition(2))
    assert preview.changes == expected
    assert preview.outputs("script").get("stdout", UNKNOWN) == UNKNOWN
    assert not ssh.logins

    assert stack.up(edition(2)).changes == expected
    assert len(ssh.commands) == len(expected)
    assert ssh.logins["step2"] == 1
    assert {
        name: stack.state[name]["stdout"] for name in ("script", "update", "forgetful", "ignored", "step")
    } == {
        "script": "script 2",
        "update": "after old",
        "forgetful": "after ",
        "ignored": "ignored 1",
        "step": "step 2 2",
    }

    ssh.logins.clear()
    stack.refresh()
    assert stack.up(edition(2)).changes == {}
    stack.destroy()
    assert not ssh.logins


def test_dialling(stack, ssh, closed_port):
    stranger = asyncssh.generate_private_key("ssh-ed25519")
    run = stack.up(
        {
            "ecdsa": ssh.command("echo ecdsa", {"host_key": public(ssh.ecdsa_key)}),
            "unpinned": ssh.command("echo unpinned", {"host_key": None}),
            "impostor": ssh.command("true", {"host_key": public(stranger)}),
            "fingerprint": ssh.command("true", {"host_key": ssh.ed25519_key.get_fingerprint()}),
            "locked-out": ssh.command(
                "true", {"user": "guest", "private_key": stranger.export_private_key().decode()}
            ),
            "refused": ssh.command("true", {"port": closed_port}),
            "endless": ssh.command("true", {"port": closed_port, "dial_error_limit": -1}, timeout="2s"),
        },
        fails=True,
    )

    assert sorted(ssh.commands) == ["echo ecdsa", "echo unpinned"]
    assert "after 2 failed attempts: ssh: handshake failed: ssh: host key mismatch" in run.said(
        "impostor", "error"
    )
    assert "failed to parse host key" in run.said("fingerprint", "error")
    assert "unable to authenticate" in run.said("locked-out", "error")
    assert ssh.logins["guest"] == 3
    assert "connect: connection refused" in run.said("refused", "error")
    assert run.said("refused", "info").splitlines() == [
        "Dial 1/2 failed: retrying",
        "Dial 2/2 failed: retrying",
    ]
    assert "Dial 3/inf failed" in run.said("endless", "info")
    assert "deadline exceeded" in run.said("endless", "error")


@pytest.fixture
def bastion(tmp_path_factory):
    server = SshServer(tmp_path_factory.mktemp("bastion"))
    yield server
    server.close()


def test_dialling_through_a_bastion(stack, ssh, bastion, closed_port):
    stranger = asyncssh.generate_private_key("ssh-ed25519")
    ways = {
        "through": ({}, {}),
        "false-bastion": ({"host_key": public(stranger), "dial_error_limit": 1}, {}),
        "key-of-the-host": ({"private_key": ssh.connection()["private_key"]}, {}),
        "no-bastion": ({"port": closed_port}, {}),
        "booting": ({}, {"port": closed_port, "dial_error_limit": 3}),
        "impostor": ({}, {"host_key": public(stranger)}),
        "locked-out": ({}, {"private_key": stranger.export_private_key().decode()}),
    }
    run = stack.up(
        {
            name: ssh.command(
                "cat", {"user": name, "proxy": bastion.connection(user=name, **hop)} | host, stdin="hi"
            )
            for name, (hop, host) in ways.items()
        },
        fails=True,
    )

    assert (ssh.commands, bastion.commands, stack.state["through"]["stdout"]) == (["cat"], [], "hi")
    assert "PRIVATE KEY" not in stack.state_text + run.text
    error = {name: run.said(name, "error") for name in ways}
    assert (
        "proxy: after 1 failed attempts: ssh: handshake failed: ssh: host key mismatch"
        in error["false-bastion"]
    )
    assert "unable to authenticate" in error["key-of-the-host"]
    assert "connect: connection refused" in error["no-bastion"]
    assert "Dial proxy 2/2 failed" in run.said("no-bastion", "info")
    assert "proxy: after 3 failed attempts: ssh: rejected: connect failed" in error["booting"]
    assert "Dial from proxy 3/3 failed" in run.said("booting", "info")
    # Only the tunnel is tried again. After one failed handshake the retries are idle, and hide the cause.
    assert bastion.tunnels == {"through": 1, "booting": 4, "impostor": 1, "locked-out": 1}
    assert ssh.logins == {"through": 1, "locked-out": 1}
    for name in ("impostor", "locked-out"):
        assert "proxy: after 2 failed attempts: ssh: handshake failed: EOF" in error[name]


def test_what_a_local_command_is_given_and_leaks(stack):
    stack.env |= {"KEPT": "operator's", "SET": "operator's"}
    run = stack.up(
        {
            "given": {"create": 'echo "$(pwd -P),$KEPT,$SET"', "environment": {"SET": "program's"}},
            "large": {"create": "wc -c", "stdin": "hidden-input" * 10_000, "secret": ["stdin"]},
            "deaf": {"create": "true", "stdin": "unread" * 100_000},
            "interpreted": {"create": "one word", "interpreter": ["printf", "<%s>"], "logging": "none"},
            "absent": {"create": "true", "interpreter": [str(stack.folder / "gone")]},
            "failing": {"create": "seq 2 >&2; exit 3", "logging": "none", "secret": ["create"]},
            "endless": {"create": "exec sleep 80", "timeout": "1s"},
        },
        fails=True,
    )
    state = stack.state

    assert state["given"]["stdout"] == f"{stack.folder.resolve()},operator's,program's"
    assert run.said("given", "info").strip() == state["given"]["stdout"]
    assert (state["large"]["stdout"], state["deaf"]["stdout"]) == ("120000", "")
    assert "hidden-input" not in stack.state_text + run.text
    assert (state["interpreted"]["stdout"], run.said("interpreted", "info")) == ("<one word>", "")
    assert "gone: no such file or directory" in run.said("absent", "error")
    assert 'exit status 3: running "seq 2 >&2; exit 3":\n1\n2\n' in run.said("failing", "error")
    assert "signal: killed" in run.said("endless", "error")
    assert not {"absent", "failing", "endless"} & state.keys()


def test_when_a_local_delete_runs_and_with_what(stack):
    def edition(n):
        delete = {"delete": f'test ! -e jam && echo "$NAME {n} $(cat)" >> deleted', "stdin": f"input{n}"}
        more = {"updated": {}, "replaced": {"triggers": [n]}} | ({"removed": {}} if n == 1 else {})
        return {
            name: delete | {"environment": {"NAME": name}, "secret": ["stdin"]} | more[name] for name in more
        }

    def deleted():
        return sorted((stack.folder / "deleted").read_text().splitlines())

    stack.up(edition(1))
    assert stack.up(edition(2)).changes == {
        "updated": ["update"],
        "replaced": REPLACED,
        "removed": ["delete"],
    }
    assert deleted() == ["removed 1 input1", "replaced 1 input1"]
    assert stack.up(edition(2)).changes == {}

    (stack.folder / "jam").touch()
    assert "exit status 1" in stack.destroy(fails=True).text
    assert {"updated", "replaced"} <= stack.state.keys()
    (stack.folder / "jam").unlink()
    (stack.folder / "deleted").unlink()
    stack.destroy()
    assert deleted() == ["replaced 2 input2", "updated 2 input2"]


def test_a_dead_agent_fails_a_command_that_has_its_own_key(stack, ssh):
    stack.env["SSH_AUTH_SOCK"] = str(stack.folder / "gone")
    run = stack.up({"keyed": ssh.command("true")}, fails=True)
    assert "dial unix" in run.said("keyed", "error")
    assert not ssh.logins


def test_32_commands_run_at_once(stack, ssh):
    meet = "mktemp here.XXXXXX; timeout 30 sh -c 'until [ $(ls | wc -l) = 32 ]; do sleep 0.3; done'"
    stack.up({f"command{number}": ssh.command(meet) for number in range(32)})
    assert len(ssh.commands) == 32


@pytest.mark.skipif(plugins.in_use()["command"] != plugins.STAND_IN, reason="about the stand-in alone")
def test_the_stand_in_refuses_what_it_does_not_implement(stack, ssh):
    run = stack.preview({"tidy": ssh.command("true", {"password": "unused"}, delete="true")}, fails=True)
    assert "does not implement 'delete'" in run.text
    assert "does not implement 'connection.password'" in run.text
