"""Every kind of key through two rotations in a row, and trust.json."""

import hashlib
import json
import subprocess
from datetime import timedelta
from itertools import pairwise

import pytest

from kubewright import pki, rotation
from kubewright.problems import Refused
from kubewright.request import read_trust
from kubewright.rotation import Kind
from kubewright.trust import AUTHORITIES, Trust

HOUR = timedelta(hours=1)
ROTATED = [*AUTHORITIES, "service-account", "secrets-key", "ssh"]


@pytest.fixture(scope="module")
def history(trust):
    """Before any rotation, and after each of six phases."""
    found = [trust]
    for _ in range(6):
        found.append(Trust.completed(found[-1].pairs, rotation.advanced(found[-1].progress, Kind)))
    return found


@pytest.fixture
def verifies(tmp_path):
    def verify(purpose, pair, trusted, chain=""):
        for name, text in {"leaf": pair.public, "trusted": trusted, "chain": pair.public + chain}.items():
            (tmp_path / name).write_text(text)
        command = f"openssl verify -x509_strict -purpose {purpose} -trusted trusted -untrusted chain leaf"
        return subprocess.run(command.split(), cwd=tmp_path, capture_output=True).returncode == 0

    return verify


@pytest.mark.parametrize("name", ROTATED)
def test_nodes_one_phase_apart_accept_each_other(history, name):
    for behind, ahead in pairwise(history):
        assert ahead.in_use(name) in behind.accepted(name).values()
        assert behind.in_use(name) in ahead.accepted(name).values()


@pytest.mark.parametrize("name", ROTATED)
def test_a_rotation_ends_with_a_new_key_alone(history, name):
    ends = [[*trust.accepted(name).values()] for trust in history[::3]]
    assert len({key for (key,) in ends}) == 3
    assert (history[0].in_use(name) in history[3].pairs.values()) == (name == "secrets-key")


def test_a_bundle_begins_with_the_authority_in_use(history):
    for trust in history:
        assert trust.bundle("etcd-ca").startswith(trust.in_use("etcd-ca").public)
    assert [trust.bundle("etcd-ca").count("BEGIN") for trust in history] == [1, 2, 2, 1, 2, 2, 1]


def test_a_client_with_the_first_authority_verifies_every_later_server(history, verifies):
    first = history[0].bundle("kubernetes-ca")
    for trust in history:
        server = trust.serving_credential("cp1", "192.0.2.11", HOUR)
        assert verifies("sslserver", server, first, trust.bridge)
        assert verifies("sslserver", server, trust.bundle("kubernetes-ca"), trust.bridge)
    assert not verifies("sslserver", server, first)


def test_the_bridge_lets_no_old_client_in(history, verifies):
    last = history[-1]
    clients = [trust.user_credential("ann", [], HOUR) for trust in history[::3]]
    admitted = [verifies("sslclient", pair, last.bundle("kubernetes-ca"), last.bridge) for pair in clients]
    assert admitted == [False, False, True]


def test_the_admin_credential_is_reissued_once_the_new_authority_is_in_use(history):
    current = history[0].admin_credential(None, HOUR)
    assert [trust.admin_credential(current, HOUR) == current for trust in history[:3]] == [True, True, False]


def test_retired_secrets_keys_stay_behind_the_one_in_use(history):
    first, second, third = (trust.in_use("secrets-key") for trust in history[::3])
    assert [*history[-1].every_secrets_key.items()] == [(3, third), (1, first), (2, second)]


def test_a_cluster_keeps_an_id_of_its_own_and_its_host_keys(history):
    assert len({(trust.cluster_id, trust.host_key("w1", 1).public) for trust in history}) == 1
    assert Trust.completed({}, {}).cluster_id != history[0].cluster_id


def test_what_derives_from_stored_keys_never_changes():
    seed = pki.Pair("", "seed")
    trust = Trust({"secrets-key.1": seed, "host-key-seed.1": seed}, {})
    assert (trust.cluster_id, trust.seal("secret")) == (
        "kubewright-cluster-e5c6d101263872c8ed88ce70",
        "91b2871d839400c0",
    )


def test_trust_json_brings_back_all_but_the_keys_of_the_machines(history, tmp_path):
    for trust in history:
        (file := tmp_path / "trust.json").write_text(trust.exported())
        read = read_trust(file)
        again = Trust.completed(read.pairs, read.progress)
        differing = {label for label, pair in trust.pairs.items() if again.pairs.get(label) != pair}
        assert differing == {"host-key-seed.1", *(f"ssh.{number}" for number in trust.accepted("ssh"))}
        assert (again.bridge, again.cluster_id) == (trust.bridge, trust.cluster_id)
        assert "OPENSSH" not in file.read_text()


def test_the_names_in_trust_json_are_a_stored_format(history):
    trust = history[3]
    labels = [f"{name}.2" for name in ("kubernetes-ca", "bridge", "front-proxy-ca", "etcd-ca")]
    labels += ["service-account.2", "secrets-key.1", "secrets-key.2"]
    stored = json.loads(trust.exported())
    assert stored == {
        "format": 1,
        "checksum": hashlib.sha256(
            json.dumps([stored["keys"], stored["pairs"]], sort_keys=True).encode()
        ).hexdigest(),
        "keys": {"ca": 3, "service-account": 3, "secrets": 3},
        "pairs": {label: [trust.pairs[label].public, trust.pairs[label].private] for label in labels},
    }


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda text: text[:-200], id="cut short"),
        pytest.param(lambda text: text.replace("MII", "MIJ", 1), id="a letter changed"),
        pytest.param(lambda text: "", id="empty"),
        pytest.param(lambda text: text.replace('"etcd-ca.1"', '"etcd-ca.2"'), id="a key missing"),
        pytest.param(lambda text: text.replace('"format": 1', '"format": 2'), id="a newer format"),
    ],
)
def test_a_damaged_trust_json_is_refused_without_showing_a_key(trust, tmp_path, damage):
    (file := tmp_path / "trust.json").write_text(damage(trust.exported()))
    with pytest.raises(Refused) as raised:
        read_trust(file)
    assert [str(problem) for problem in raised.value.problems] == [
        f"{file}: is damaged, or no cluster's trust. Name the trust.json of a backup, as restic restored it."
    ]
    assert raised.value.__context__ is None, "a traceback would show the keys"


def test_keys_are_named_in_one_order_however_the_state_lists_them():
    stored = {"ssh": 1, "ca": 1, "secrets": 1}
    assert rotation.under_way(stored) == [*rotation.moved({}, stored)] == ["ca", "secrets", "ssh"]
