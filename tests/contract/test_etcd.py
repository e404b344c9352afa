"""What Kubewright's flags do to real members of etcd, on loopback."""

import base64
import json
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest
from tests.contract.simulator import free_port
from tests.e2e.stack import eventually

from kubewright.render import etcd
from kubewright_lab.supply import programs

pytestmark = pytest.mark.e2e


class Member:
    def __init__(self, name, folder):
        self.name, self._folder, self._process = name, folder, None
        self.peer_url, self._url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))

    def start(self, members, state="existing"):
        flags = etcd.flags("127.0.0.1") | {
            "name": self.name,
            "data-dir": self._folder / self.name,
            "listen-metrics-urls": "",
            "listen-client-urls": self._url,
            "advertise-client-urls": self._url,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{member.name}={member.peer_url}" for member in members),
            "initial-cluster-state": state,
            "strict-reconfig-check": "false",  # Spares the test a wait before each change of members.
        }
        options = [f"--{flag}={value}" for flag, value in flags.items()]
        self._process = subprocess.Popen([programs.ETCD[0].outputs[0], *options])

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def ask(self, path, **body):
        """Tries until it is answered."""

        def answer():
            try:
                data = json.dumps(body).encode() if path.startswith("v3/") else None
                with build_opener(ProxyHandler({})).open(f"{self._url}/{path}", data, timeout=5) as response:
                    return [json.load(response)]
            except OSError as error:
                raise AssertionError(f"{self.name}: {path}: {error}") from None

        return eventually(answer, 30)[0]

    def status(self):
        return self.ask("v3/maintenance/status")

    @property
    def id(self):
        return self.status()["header"]["member_id"]


@pytest.fixture
def members(tmp_path):
    made = [Member(name, tmp_path) for name in "abcd"]
    yield made
    for member in made:
        member.stop()


def test_a_founder_knows_a_new_member_after_two_restarts_in_a_young_cluster(members):
    a, b, c, d = members
    key, value = (base64.b64encode(text).decode() for text in (b"key", bytes(2000)))
    for founder in (a, b):
        founder.start([a, b, c], "new")
    # As in a create whose third founder is late.
    eventually(lambda: a.ask("version")["etcdcluster"] == "3.0.0")
    c.start([a, b, c], "new")
    eventually(lambda: a.ask("version")["etcdcluster"] != "3.0.0")
    for _ in range(800):  # Fewer than a create writes, and more than etcd replays at once.
        a.ask("v3/kv/put", key=key, value=value)
    a.ask("v3/cluster/member/remove", ID=c.id)
    a.ask("v3/cluster/member/add", peerURLs=[d.peer_url])
    d.start([a, b, d])
    d.ask("v3/kv/range", key=key)

    for _ in range(2):
        a.stop()
        a.start([a, b, d])
        a.ask("v3/kv/range", key=key, serializable=True)
    b.stop()
    assert a.ask("v3/kv/range", key=key)["kvs"][0]["value"] == value
