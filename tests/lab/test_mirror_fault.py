from contextlib import closing
from http.client import HTTPConnection

import pytest
from tests.mirror.serving import running

from kubewright_lab.mirror import MirrorServer
from kubewright_lab.mirror_fault import MirrorFault

BIG = bytes(range(256)) * 1000


@pytest.fixture
def fault(tmp_path):
    return MirrorFault(tmp_path)


@pytest.fixture
def get(tmp_path, fault):
    (tmp_path / "v2").mkdir()
    for name, content in {"kubelet": BIG, "kubelet.sha256": b"sum", "v2/blob": BIG}.items():
        (tmp_path / name).write_bytes(content)

    def fetch(path):
        with closing(HTTPConnection(*server.server_address, timeout=10)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read()

    with running(MirrorServer(("127.0.0.1", 0), tmp_path, fault)) as server:
        yield fetch


def test_a_corrupt_download_differs_in_one_byte_and_only_in_flight(get, fault):
    fault.begin("corrupt", "files")
    assert sum(a != b for a, b in zip(get("/kubelet"), BIG, strict=True)) == 1
    assert (get("/kubelet.sha256"), get("/v2/blob")) == (b"sum", BIG)
    fault.end()
    assert get("/kubelet") == BIG
    assert fault.victims() == ["/kubelet"]


def test_a_mirror_that_is_down_hangs_up(get, fault):
    fault.begin("down", "images")
    with pytest.raises(ConnectionError):
        get("/v2/blob")
    assert get("/kubelet") == BIG
