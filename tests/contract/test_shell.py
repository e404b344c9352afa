"""`kubewright ssh`, in a process of its own, against a server on loopback."""

import json
import os
import pty
import subprocess
import sys
import termios

import pytest

PROGRAM = """
import asyncio, functools, json, sys
from kubewright.live import ssh
from kubewright_cli.terminal import attach

known = json.loads(sys.argv[1])
ssh.connect = functools.partial(ssh.connect, port=known["port"])
host = ssh.Host("w1", known["host"], known["host_key"])
sys.exit(asyncio.run(attach(ssh.Ssh(known["private_key"]), host, sys.argv[2] or None)))
"""


def attach(ssh, line, **streams):
    argv = [sys.executable, "-c", PROGRAM, json.dumps(ssh.connection()), line]
    return subprocess.run(argv, capture_output=True, timeout=60, **streams)


@pytest.mark.parametrize("sent", [b"", bytes(range(256)) * 20_000], ids=["nothing", "megabytes"])
def test_streams_and_the_exit_code_pass_unchanged(ssh, sent):
    done = attach(ssh, "cat; echo said >&2; exit 7", input=sent)
    assert (done.returncode, done.stdout == sent, done.stderr) == (7, True, b"said\n")


def test_a_lost_connection_is_no_success(ssh):
    done = attach(ssh, "hang up", stdin=subprocess.DEVNULL)
    assert done.returncode
    assert b"Unreachable: w1" in done.stderr


def test_a_terminal_is_left_as_it_was(ssh):
    outer, inner = pty.openpty()
    before = termios.tcgetattr(inner)
    assert attach(ssh, "", stdin=inner).stdout.startswith(b"a terminal")
    assert (termios.tcgetattr(inner), os.get_blocking(inner)) == (before, True)
    os.close(outer)
    os.close(inner)
