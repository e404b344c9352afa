"""Filling a folder from upstream, through a proxy, while things go wrong."""

import hashlib
import json
import os
import subprocess
import tracemalloc

import pytest
from tests.mirror.internet import STORE, digest
from tests.mirror.serving import running

from kubewright_mirror import web
from kubewright_mirror.errors import MirrorError
from kubewright_mirror.fill import fill
from kubewright_mirror.folder import Folder
from kubewright_mirror.layout import Image, Release
from kubewright_mirror.progress import Progress
from kubewright_mirror.server import Server, tls
from kubewright_mirror.source import Mirrors, Source
from kubewright_mirror.web import Login

TOOL = Release("github.com/team/tool/tool.tgz", "github.com/team/tool/SHA256SUMS")
BIG = bytes(range(256)) * 1024
HUB, GHCR, K8S = map(Image.parse, ["busybox:1", "ghcr.io/team/app:v1", "registry.k8s.io/pause:3"])


def filled(root, *items, jobs=4):
    progress = Progress()
    fill(Folder(root), items, Source(), progress, jobs)
    assert Folder(root).problems(items) == []
    return progress.downloaded


def failure(root, *items):
    with pytest.raises(MirrorError) as error:
        filled(root, *items)
    return str(error.value)


@pytest.fixture
def everything(internet):
    internet.release(TOOL, BIG)
    for image in (HUB, GHCR, K8S):
        internet.image(image, [b"a shared layer", str(image).encode()])
    return TOOL, HUB, GHCR, K8S


def test_each_kind_of_upstream_is_read_and_a_second_run_asks_nothing(internet, root, everything):
    filled(root, *everything)
    assert (root / TOOL.file).read_bytes() == BIG
    assert (root / HUB.manifest).read_bytes() == internet.content[f"registry-1.docker.io/{HUB.manifest}"]
    shared = digest(b"a shared layer")
    assert len([request for request in internet.asked(shared) if request.address.startswith(STORE)]) == 1
    assert (root / HUB.blob(shared)).samefile(root / K8S.blob(shared))
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=root, check=True)

    before = len(internet.requests), {file: file.stat().st_ino for file in root.rglob("*")}
    assert filled(root, *everything) == 0
    assert (len(internet.requests), {file: file.stat().st_ino for file in root.rglob("*")}) == before


def test_of_an_index_only_what_nodes_run_is_taken_and_its_digest_stays(internet, root):
    platforms = ["linux/amd64", "linux/amd64/v3", "linux/arm64", "windows/amd64", "unknown/unknown"]
    index = internet.image(GHCR, platforms=platforms)
    filled(root, Image.parse(f"{GHCR}@{index}"))
    entries = json.loads((root / GHCR.at(index).manifest).read_text())["manifests"]
    assert [(root / GHCR.at(entry["digest"]).manifest).exists() for entry in entries] == [True] * 2 + [
        False
    ] * 3
    assert not (root / GHCR.blob(digest(b"linux/arm64"))).exists()


def test_any_one_damaged_or_lost_file_is_found_and_mended(internet, root):
    internet.release(TOOL, BIG)
    internet.image(K8S)
    filled(root, TOOL, K8S)
    sound = {file: file.read_bytes() for file in root.rglob("*") if file.is_file()}
    for file, content in sound.items():
        for spoil in (lambda: file.write_bytes(content[:-9] + b"\xff" * 9), file.unlink):  # noqa: B023
            if spoil == file.unlink and file.name == "SHA256SUMS":
                continue
            spoil()
            assert Folder(root).problems(), file
            filled(root, TOOL, K8S)
            assert {file: file.read_bytes() for file in sound} == sound


def test_the_record_of_a_killed_fill_is_put_in_order(root, everything):
    filled(root, *everything)
    sound = (root / "SHA256SUMS").read_text()
    *lines, last = reversed(sound.splitlines(True))
    (root / "SHA256SUMS").write_text("".join(["0" * 64 + lines[0][64:], *lines, last[:-3]]))
    assert filled(root, *everything) == 0
    assert (root / "SHA256SUMS").read_text() == sound


def test_memory_does_not_grow_with_a_file(root, tmp_path):
    size, big = 64 * 2**20, tmp_path / "source" / TOOL.file
    big.parent.mkdir(parents=True)
    with big.open("wb") as file:
        file.truncate(size)
    (tmp_path / "source" / TOOL.checksums).write_text(hashlib.sha256(bytes(size)).hexdigest())
    with running(Server(("127.0.0.1", 0), tmp_path / "source")) as server:
        source = Source(Mirrors.at(f"http://127.0.0.1:{server.server_address[1]}"))
        tracemalloc.start()
        try:
            fill(Folder(root), [TOOL], source, Progress())
            assert Folder(root).problems([TOOL]) == []
            assert tracemalloc.get_traced_memory()[1] < size / 8
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    "line",
    [
        "{hash}",
        "{hash} *{name}\r\n",
        "{hash}  ./release/{name}\n",
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{'0' * 64}  tool.tgz.sig\n{{hash}}  {{name}}\n",
        f"{hashlib.sha1(BIG).hexdigest()}  ./{{name}}\n",
    ],
)
def test_each_form_of_checksum_file(internet, root, line):
    internet.release(TOOL, BIG, line)
    assert filled(root, TOOL) == len(BIG)


def test_a_download_that_is_cut_goes_on_for_as_long_as_it_gains(internet, root):
    internet.release(TOOL, BIG)
    internet.faults[f"{STORE}/{TOOL.file}"] = ["cut"] * 6
    assert filled(root, TOOL) == len(BIG)


@pytest.mark.parametrize(
    ("kept", "faults", "downloaded"),
    [
        (None, [], len(BIG) // 2),
        (None, ["whole"], len(BIG)),
        (b"x" * (len(BIG) // 2), [], len(BIG) * 3 // 2),
        (BIG + b"x", [], len(BIG)),
        (BIG, [], 0),
    ],
    ids=["half", "no ranges", "damaged half", "too long", "whole"],
)
def test_a_later_run_resumes_within_a_file(internet, root, kept, faults, downloaded):
    internet.release(TOOL, BIG)
    internet.faults[f"{STORE}/{TOOL.file}"] = ["cut", *[(503,)] * 2]
    assert "answers 503" in failure(root, TOOL)
    assert not (root / TOOL.file).exists()
    assert Folder(root).problems() == ["the last fill did not finish"]
    if kept:
        (root / ".partial" / digest(BIG)).write_bytes(kept)
    internet.faults[f"{STORE}/{TOOL.file}"] = faults
    assert filled(root, TOOL) == downloaded


@pytest.mark.parametrize("victim", [TOOL.file, K8S.blob(digest(b"a shared layer")), K8S.manifest])
def test_what_arrives_damaged_gets_no_name_and_stops_nothing_else(internet, root, everything, victim):
    internet.faults[victim] = ["flip"] * 9
    message = failure(root, TOOL, K8S)
    assert "1 of 2 failed" in message and "does not match" in message
    assert not (root / victim).exists()
    assert ((root / TOOL.file).exists(), (root / K8S.manifest).exists()) == (
        victim != TOOL.file,
        victim == TOOL.file,
    )
    internet.faults[victim] = ["flip"]
    filled(root, TOOL, K8S)


def test_a_token_that_expires_is_replaced(internet, root):
    internet.token_uses = 1
    internet.image(HUB)
    filled(root, HUB, jobs=1)
    assert len(internet.asked("/token")) == 4


def test_a_registry_s_log_in_goes_to_its_token_service_alone(internet, root, everything):
    internet.registry_login = Login("me", "pa55").header
    assert "auth.docker.io answers 401" in failure(root, HUB)
    netrc = root.with_name(".netrc")
    netrc.write_text("machine docker.io login me password pa55\ndefault login other password other\n")
    netrc.chmod(0o600)
    filled(root, HUB, TOOL)
    shown = {r.address for r in internet.requests if r.headers.get("Authorization", "").startswith("Basic")}
    assert shown == {"auth.docker.io/token"}


def test_a_challenge_from_beyond_a_redirect_is_not_answered(internet, root, everything):
    challenge = {"WWW-Authenticate": f'Bearer realm="https://{STORE}/token"'}
    internet.faults[f"{STORE}/registry.k8s.io/{K8S.manifest}"] = [(401, challenge)]
    assert "answers 401" in failure(root, K8S)
    assert not internet.asked("/token")


def test_a_rate_limit_is_waited_out_unless_it_is_long(internet, root, everything, monkeypatch):
    monkeypatch.setattr(web.time, "sleep", (pauses := []).append)
    internet.faults[HUB.manifest] = [(429, {"Retry-After": "7"}), (429, {"Retry-After": "21600"})]
    assert "too many requests" in failure(root, HUB)
    assert pauses == [7]


@pytest.mark.parametrize(
    ("item", "answer", "words"),
    [
        (TOOL, (404,), "no such file"),
        (TOOL, (200, {}, b"<html>Log in first</html>"), "lists no checksum"),
        (TOOL, (302, {"Location": f"http://{STORE}/"}), "without TLS"),
        (TOOL, (302, {"Location": f"https://{TOOL.checksums}"}), "without end"),
        (K8S, (200, {}, b"<html>Log in first</html>"), "not an image's manifest"),
        (K8S, (200, {}, b'{"schemaVersion": 1}'), "schema 1"),
        (K8S, (200, {}, b'{"schemaVersion": 2, "manifests": []}'), "linux/amd64"),
        (K8S, (200, {}, b'{"schemaVersion": 2, "manifests": [{"digest": "sha256:../x"}]}'), "not an image's"),
        (K8S, (200, {}, b" " * 5 * 2**20), "over 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_explained(internet, root, item, answer, words):
    internet.faults[item.checksums if item is TOOL else item.manifest] = [answer] * 20
    message = failure(root, item)
    assert f"{item}: " in message and words in message


def test_the_proxy_s_password_is_used_and_never_shown(internet, root, everything, monkeypatch):
    proxy, internet.proxy_login = os.environ["HTTPS_PROXY"], Login("me", "p@ss").header
    for wrong, words in {
        proxy.replace("//", "//me:s3cret@"): "407",
        "http://me:s3cret@:x": "HTTPS_PROXY",
    }.items():
        monkeypatch.setenv("HTTPS_PROXY", wrong)
        message = failure(root, TOOL)
        assert words in message and "s3cret" not in message
    monkeypatch.setenv("HTTPS_PROXY", proxy.replace("//", "//me:p%40ss@"))
    filled(root, TOOL)


def test_an_unknown_ca_is_refused_until_it_is_named(root, everything, pair, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    assert "point SSL_CERT_FILE at it" in failure(root, TOOL)
    fill(Folder(root), [TOOL], Source(more_cas=pair[0].read_text()), Progress())
    assert (root / TOOL.file).exists()


def test_a_proxy_with_tls_is_checked_against_the_same_cas(root, pair, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    with running(Server(("127.0.0.1", 0), root, context=tls(*pair))) as no_proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"https://127.0.0.1:{no_proxy.server_address[1]}")
        assert "certificate of the proxy is not trusted" in failure(root, TOOL)
        with pytest.raises(MirrorError, match="501 Unsupported method"):
            fill(Folder(root), [TOOL], Source(more_cas=pair[0].read_text()), Progress())


def test_two_registries_cannot_share_a_name(root, everything):
    filled(root, K8S)
    assert "would have one name" in failure(root, K8S._replace(registry="ghcr.io"))


def test_a_folder_that_is_busy_or_somebody_else_s_is_left_alone(root, everything):
    with Folder(root).filling():
        assert "Another command is filling" in failure(root, TOOL)
    assert "has other files in it" in failure(root.parent, TOOL)


@pytest.mark.parametrize(
    ("text", "full"),
    [
        ("busybox", "docker.io/library/busybox:latest"),
        ("team/app:1.0", "docker.io/team/app:1.0"),
        ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
        ("localhost/app", "localhost/app:latest"),
        ("registry:5000/a/b__c:V_1", "registry:5000/a/b__c:V_1"),
        (f"quay.io/app:1@{digest(b'')}", f"quay.io/app@{digest(b'')}"),
    ],
)
def test_a_name_is_read_as_a_pod_s_would_be(text, full):
    assert str(Image.parse(text)) == full


@pytest.mark.parametrize(
    "text", ["", "App", "a/../b", "../a", "a:", "https://a.io/b", "a b", "me:s3cret@a.io/b"]
)
def test_a_bad_name_is_refused(text):
    with pytest.raises(MirrorError, match="is not an image") as error:
        Image.parse(text)
    assert "s3cret" not in str(error.value)
