"""What is taken out of a support bundle, and what stays."""

import base64

import pytest

from kubewright.operations.support import REMOVED, censor
from kubewright.pki import ed25519_ssh_key

KEY, OTHER_KEY, PASSWORD = ed25519_ssh_key().private, ed25519_ssh_key().private, 'p@ss "w/rd"'


@pytest.mark.parametrize(
    "secret",
    [
        PASSWORD,
        "p%40ss%20%22w%2Frd%22",
        'p@ss \\"w/rd\\"',
        base64.b64encode(PASSWORD.encode()).decode(),
        KEY,
        KEY.splitlines()[3],
        OTHER_KEY.strip(),
        "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJzeXN0ZW0ifQ.c2ln-_bmF0dXJl",
        "abcdef.0123456789abcdef",
    ],
    ids=["plain", "in-url", "in-json", "base64", "key", "line-of-key", "unknown-key", "jwt", "bootstrap"],
)
def test_a_secret_is_taken_out(secret):
    assert censor([KEY, PASSWORD, ""])(f"before {secret} after") == f"before {REMOVED} after"


def test_a_log_in_that_nobody_told_us_of_is_taken_out():
    text = "GET https://ops:hunter2@mirror/v2 with Bearer abc.DEF-123 and Basic b3BzOmh1bnRlcjI="
    assert censor([])(text) == f"GET https://{REMOVED}@mirror/v2 with Bearer {REMOVED} and Basic {REMOVED}"


def test_an_ordinary_log_stays_whole():
    text = "dial https://10.0.0.1:6443/api failed, pulling registry.k8s.io/pause@sha256:0123456789abcdef\n"
    assert censor([KEY, PASSWORD])(text) == text
