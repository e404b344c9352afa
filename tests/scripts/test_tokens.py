"""Waiting for pods' tokens before the old service-account key is dropped."""

import base64
import json
import os
import shutil

import pytest

# Each pause passes for a hundred seconds.
TOKENS = 'sleep() { command sleep "$1"; ((SECONDS += 100)); }; source steps/tokens.sh'


def pod(node, uid, key_id):
    header = base64.urlsafe_b64encode(json.dumps({"alg": "RS256", "kid": key_id}).encode()).rstrip(b"=")
    folder = f"var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~projected/kube-api-access-x"
    return node.file(f"{folder}/token", f"{header.decode()}.claims.signature")


@pytest.fixture(autouse=True)
def worker(node):
    node.inputs(key_id="new-key")
    # As strict as uutils', which prints nothing unless all of it decodes.
    node.fake("basenc", f'decoded=$({shutil.which("basenc")} "$@") && echo "$decoded"')
    node.fake("crictl", "[[ $* != *uid=running* ]] || echo 'Name: web'")


def test_a_running_pod_with_an_old_token_is_named(node):
    pod(node, "running", "old-key")
    assert "pod web still has a token from the old key" in node.run(TOKENS, ok=False)


def test_a_pod_that_has_ended_holds_nothing_up(node):
    for token in (pod(node, "ended", "old-key"), pod(node, "running", "new-key")):
        os.utime(token, (1, 1))
    node.run(TOKENS)
    assert not node.calls("sleep")


def test_a_pod_gets_a_minute_to_read_its_new_token(node):
    pod(node, "running", "new-key")
    node.run(TOKENS)
    (pause,) = node.calls("sleep")
    assert 55 < int(pause.split()[1]) <= 65
