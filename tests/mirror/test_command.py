"""`kubewright mirror` as an operator runs it: fill, carry across, verify, serve, and fill from that."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest
import yaml
from tests.mirror.internet import MIRROR, PROXY
from tests.mirror.serving import running
from tests.program.engine import run
from tests.support.configs import S3, config
from tests.support.inside import CLOUD, CSI, thing, write
from typer.testing import CliRunner

from kubewright.render.software import IMAGES, REGISTRIES
from kubewright.spec import versions
from kubewright.spec.parse import parse
from kubewright_cli import mirror_needs
from kubewright_cli.main import app
from kubewright_cli.mirror import PASSWORD
from kubewright_lab.supply import registry
from kubewright_mirror.fill import fill
from kubewright_mirror.folder import Folder
from kubewright_mirror.layout import Image
from kubewright_mirror.progress import Progress
from kubewright_mirror.pulumi import releases
from kubewright_mirror.server import Handler, Server
from kubewright_mirror.source import Mirrors, Source
from kubewright_mirror.web import Login

KUBEWRIGHT = Path(sys.executable).with_name("kubewright")
LOGINS = {"mirror": ("nodes", "pä:ss word"), "proxy": ("corp@user", "p@ss/#%")}
NO_STATE = '{"deployment": {}}'


def mirror(*args, code=0):
    result = CliRunner().invoke(app, ["mirror", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture
def stack_file(tmp_path):
    def write(edits=None):
        settings = {f"kubewright:{key}": value for key, value in config(edits).items()}
        (tmp_path / "Pulumi.prod.yaml").write_text(yaml.safe_dump({"config": settings}))
        return "--config-file", tmp_path / "Pulumi.prod.yaml"

    return write


@pytest.fixture
def listed(stack_file):
    return lambda edits, *args: {*mirror("--list", *stack_file(edits), *args).stdout.split()}


@pytest.fixture
def filled(internet, root, stack_file):
    for item in [*mirror_needs.wanted(mirror_needs.Stack(parse(config()))), *releases()]:
        if isinstance(item, Image):
            internet.image(item)
        else:
            internet.release(item, item.file.encode())
    return mirror(root, *stack_file())


def test_the_list_follows_the_config(listed):
    plain, defaults = listed({}), versions.defaults_for("v1.36.3")
    assert {
        "dl.k8s.io/release/v1.36.3/bin/linux/amd64/kubelet",
        "registry.k8s.io/kube-scheduler:v1.36.3",
        f"registry.k8s.io/pause:{defaults['pause']}",
    } <= plain
    assert listed({"addons.kured": True}) - plain == {f"ghcr.io/kubereboot/kured:{defaults['kured']}"}
    (gone,) = plain - listed({"addons.kubeRouter": False})
    assert "kube-router" in gone
    (restic,) = listed(S3 | {key: {"secure": "v1:x"} for key in S3 if "." not in key}) - plain
    assert "/restic_" in restic


def test_every_add_on_s_images_are_listed_at_each_version(listed):
    sealed = {"cloudPassword": {"secure": "v1:x"}}
    (provider,) = listed(CLOUD | sealed) - listed({})
    assert provider.endswith("/cloud-provider-vsphere:v1.36.0")
    everything = listed(CSI | sealed | {"addons.kured": True}, "--kubernetes", "v1.37.2")
    assert {*IMAGES.values(), "registry.k8s.io/csi-vsphere/syncer"} <= {
        name.rpartition(":")[0] for name in everything
    }
    assert provider.replace("v1.36", "v1.37") in everything


def test_the_machine_controller_s_image_is_listed(listed):
    controller = {
        "addons.machineController": True,
        "machineController": {
            "user": "machines",
            "server": "vcenter.test",
            "image": "corp.test/kubewright:1",
        },
        "machineControllerPassword": {"secure": "v1:x"},
    }
    assert listed(controller) - listed({}) == {"corp.test/kubewright:1"}


def test_the_images_in_the_user_s_manifests_are_listed(listed, root, stack_file, tmp_path):
    pod = {
        "initContainers": [{"image": "busybox:1"}],
        "containers": [{"image": "quay.io/team/app:v1", "env": [{"name": "image", "value": "other"}]}],
        "volumes": [{"name": "model", "image": {"reference": "ghcr.io/team/model:v2"}}],
    }
    write(
        tmp_path / "own.yaml",
        thing(
            "CronJob",
            "job",
            "default",
            "batch/v1",
            spec={"jobTemplate": {"spec": {"template": {"spec": pod}}}},
        ),
        thing("ConfigMap", "settings", "default", data={"image": "unused"}),
        thing("Policy", "tags", api="policy.test/v1", pattern={"containers": [{"image": "!*:latest"}]}),
    )
    own = {"manifests": ["own.yaml"]}
    assert listed(own) - listed({}) == {
        "docker.io/library/busybox:1",
        "quay.io/team/app:v1",
        "ghcr.io/team/model:v2",
    }
    assert "'!*:latest' is not an image" in mirror(root, "--list", *stack_file(own)).stderr
    assert "gone.yaml" in mirror(root, "--list", *stack_file({"manifests": ["gone.yaml"]}), code=2).stderr


def test_the_list_follows_the_options(listed):
    plain = listed({})
    assert listed({}, "--image", "nginx") - plain == {"docker.io/library/nginx:latest"}
    assert listed({}, "--kubernetes", "1.37.2") == plain | listed({"kubernetesVersion": "v1.37.2"})
    assert listed({}, "--skip", "ghcr.io/") == {name for name in plain if not name.startswith("ghcr.io/")}
    assert {name.split("/")[2] for name in plain - listed({}, "--skip", "github.com/pulumi/")} == {
        "pulumi",
        *(f"pulumi-{name}" for name in ("command", "kubernetes", "vsphere")),
    }


def test_a_deployed_stack_keeps_its_recorded_versions(listed, tmp_path, monkeypatch):
    def names(items, word):
        return {item.rpartition(":")[2] for item in items if word in item}

    state, today = tmp_path / "state.json", versions.defaults_for("v1.36.3")["coredns"]
    with monkeypatch.context() as earlier:
        table = versions.defaults_for("v1.36.3") | {"coredns": "v1.12.0"}
        earlier.setattr("kubewright.plan.desired.defaults_for", lambda _: table)
        state.write_text(run(config(workers="w1")).export())
    assert names(listed({}, "--state", state), "coredns") == {"v1.12.0"}
    upgrade = listed({"kubernetesVersion": "v1.37.2"}, "--state", state)
    assert names(upgrade, "coredns") == {"v1.12.0", today}
    assert names(upgrade, "kube-proxy") == {"v1.36.3", "v1.37.2"}

    pulumi = tmp_path / "pulumi"
    pulumi.write_text(f'#!/bin/sh\nif [ "$2" = export ]; then cat {state}; else echo team/project/prod; fi\n')
    pulumi.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    assert {*mirror("mirror", "--list").stdout.split()} == upgrade


def test_progress_is_plain_in_a_pipe_and_a_second_run_downloads_nothing(filled, root, stack_file):
    assert "/kubelet: downloaded\n" in filled.stderr and not {"\r", "\x1b"} & {*filled.output}
    again = mirror(root, *stack_file())
    assert "Downloaded nothing." in again.stderr and again.stdout == filled.stdout


def test_a_copy_is_verified_offline(filled, internet, root, stack_file):
    copy, asked = shutil.copytree(root, root.with_name("copy")), len(internet.requests)
    assert mirror(copy, "--verify").stdout.split()[-1] == filled.stdout.split()[-1]
    mirror(copy, "--verify", *stack_file())
    assert "kured:" in mirror(copy, "--verify", *stack_file({"addons.kured": True}), code=1).stderr
    (copy / "SHA256SUMS").write_text("".join((root / "SHA256SUMS").read_text().splitlines(True)[:-1]))
    assert "is not listed" in mirror(copy, "--verify", code=1).stderr
    assert len(internet.requests) == asked


def test_a_mirror_is_served_with_tls_and_a_password(filled, root, stack_file, pair, monkeypatch):
    monkeypatch.setenv(PASSWORD, "pä:ss word")
    options = ["--serve", "127.0.0.1:0", "--cert", pair[0], "--key", pair[1], "--user", "nodes"]
    with subprocess.Popen(
        [KUBEWRIGHT, "mirror", root, *options], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stderr.readline().split()[-1]
            threading.Thread(target=server.stderr.read).start()
            second = [root.with_name("second"), *stack_file(), "--from", url]
            assert "answers 401" in mirror(*second, code=1).stderr
            assert "answers 401" in mirror(*second, "--user", "other", code=1).stderr
            assert mirror(*second, "--user", "nodes").stdout.split()[-1] == filled.stdout.split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def closed(filled, internet, root, pair, monkeypatch):
    """The keys of a stack whose mirrors lie behind a proxy, under a private CA. Upstream is gone."""
    upstream, internet.content = internet.content, {}
    for address, content in upstream.items():
        registry, _, rest = address.partition("/v2/")
        place = f"v2/{'cache/' * (registry == 'ghcr.io')}{rest}" if rest else f"files/{address}"
        internet.content[f"{MIRROR}/{place}"] = content
    internet.requests.clear()
    internet.mirror_login, internet.proxy_login = (Login(*given).header for given in LOGINS.values())
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    with mock.patch.dict(os.environ):
        yield {
            "mirrors.files": f"https://{MIRROR}/files",
            "mirrors.images": f"https://{MIRROR}",
            "mirrors.registries": {"ghcr.io": f"https://{MIRROR}/v2/cache"},
            "proxy.url": f"http://{PROXY}:{internet.server_port}",
            "trustedCas": pair[0].read_text(),
            "mirrors.user": LOGINS["mirror"][0],
            "proxy.user": LOGINS["proxy"][0],
            **{f"{of}Password": {"secure": "v1:x"} for of in LOGINS},
        }


def test_like_nodes_goes_by_the_stack_s_keys(closed, internet, root, stack_file):
    arguments = root.with_name("second"), "--like-nodes", *stack_file(closed)
    assert "Set KUBEWRIGHT_PROXY_PASSWORD" in mirror(*arguments, code=2).stderr
    os.environ.update({f"KUBEWRIGHT_{of.upper()}_PASSWORD": password for of, (_, password) in LOGINS.items()})
    assert "warning" not in mirror(*arguments, "--kubernetes", "v1.36.3").stderr
    mirror(arguments[0], "--verify", *arguments[2:], "--skip", "github.com/pulumi/")
    assert {request.query for request in internet.requests} == {"", *(f"ns={name}" for name in REGISTRIES)}

    del internet.content[next(address for address in internet.content if address.endswith("/kubelet"))]
    assert (
        "/kubelet: https://mirror.test answers 404" in mirror(root / ".third", *arguments[1:], code=1).stderr
    )


def test_like_nodes_asks_pulumi_for_a_stack_s_passwords(closed, root, stack_file, tmp_path, monkeypatch):
    answers = {f"config get kubewright:{of}Password": password for of, (_, password) in LOGINS.items()}
    cases = (f"'{ask} '*) echo '{text}';;" for ask, text in (answers | {"stack export": NO_STATE}).items())
    (tmp_path / "pulumi").write_text(f'#!/bin/sh\ncase "$*" in {" ".join(cases)} esac\n')
    (tmp_path / "pulumi").chmod(0o755)
    os.environ["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    monkeypatch.chdir(stack_file(closed)[1].parent)
    assert "is whole" in mirror("second", "--like-nodes", "--stack", "prod").stdout


def test_the_keys_are_named_without_which_nodes_would_pass_the_mirror_by(root, stack_file):
    def missing(edits):
        said = mirror(root, "--list", "--image", "quay.io/team/app", *stack_file(edits)).stderr
        return said.partition("until the stack sets ")[2].strip()

    url = f"https://{MIRROR}"
    assert missing({}) == 'mirrors.files, mirrors.images, mirrors.registries["quay.io"].'
    assert missing({"mirrors": {"files": url, "images": url}}) == 'mirrors.registries["quay.io"].'
    assert missing({"mirrors": {"files": url, "images": url, "registries": {"quay.io": url}}}) == ""


def test_the_server_sends_ranges_and_nothing_hidden(root):
    for name in ("file", ".partial/half", "../outside"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("0123456789")
    (root / "v2/a/manifests").mkdir(parents=True)
    (root / "v2/a/manifests/1").write_text('{"manifests": []}')
    (root / "link").symlink_to("../outside")
    with running(Server(("127.0.0.1", 0), root)) as server:

        def curl(path, *options, shown="%{http_code}"):
            url = f"http://127.0.0.1:{server.server_address[1]}/{path}"
            return subprocess.check_output(
                ["curl", "-s", "--path-as-is", "-w", shown, *options, url], text=True
            )

        assert [curl("file", "-r", part) for part in ("7-", "2-3", "8-99", "10-")] == [
            "789206",
            "23206",
            "89206",
            "416",
        ]
        for path in (".partial/half", "../outside", "%2e%2e/outside", "link", "v2/a", "%00", "x" * 300):
            assert curl(path).endswith("404"), path
        assert curl("v2/a/manifests/1", shown="%{content_type}").endswith("oci.image.index.v1+json")


def test_the_lab_s_images_have_the_same_layout(root, tmp_path):
    (tmp_path / "program").write_text("a program")
    registry.publish(tmp_path / "lab/v2", "team/app:v1", [{"bin/app": tmp_path / "program"}], {})
    with running(Server(("127.0.0.1", 0), tmp_path / "lab")) as server:
        source = Source(Mirrors.at(f"http://127.0.0.1:{server.server_address[1]}"))
        fill(Folder(root), [Image.parse("ghcr.io/team/app:v1")], source, Progress())
    assert subprocess.run(["diff", "-r", root / "v2", tmp_path / "lab/v2"]).returncode == 0


def test_ctrl_c_ends_a_stalled_download_at_once(filled, root, stack_file):
    stalled, over = threading.Event(), threading.Event()

    class Stalling(Handler):
        def send_content(self, content, start, length):
            if self.path.endswith("/kubelet"):
                stalled.set()
                over.wait()
            super().send_content(content, start, length)

    with running(type("Slow", (Server,), {"handler": Stalling})(("127.0.0.1", 0), root)) as server:
        second = [
            root.with_name("second"),
            *stack_file(),
            "--from",
            f"http://127.0.0.1:{server.server_address[1]}",
        ]
        with subprocess.Popen(
            [KUBEWRIGHT, "mirror", *second], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as command:
            assert stalled.wait(120)
            command.send_signal(signal.SIGINT)
            assert command.wait() == 130
        over.set()
        assert "did not finish" in mirror(second[0], "--verify", code=1).stderr
        assert mirror(*second).stdout.split()[-1] == filled.stdout.split()[-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--verify --from http://127.0.0.1", "--from does not go with --verify"),
        ("--serve 127.0.0.1:0 --image a", "--image does not go with --serve"),
        ("--like-nodes --from http://127.0.0.1", "--from does not go with --like-nodes"),
        ("--cert a", "--cert does not go with filling"),
        ("--user a", "--user is for --from"),
        ("--serve 8443", "ADDRESS:PORT"),
        ("--serve 127.0.0.1:0 --cert a", "go together"),
        ("--serve 0.0.0.0:0 --user a", "in clear"),
        ("--serve 127.0.0.1:0", "is not a mirror"),
        ("--verify", "is not a mirror"),
        ("FILE --from http://me:s3cret@127.0.0.1", "not a plain URL"),
        ("FILE --from http://mirror.test --user a", "in clear"),
        ("FILE --from http://127.0.0.1 --user me:s3cret", "a name alone"),
        ("FILE --list --image A", "is not an image"),
        ("FILE --list --kubernetes 1.36", "not a full version"),
        ("FILE --list --skip quay.io", "matches nothing"),
        (f"FILE --list --state {os.devnull}", "pulumi stack export"),
        ("--list --config-file nowhere", "No such file"),
    ],
)
def test_bad_input_is_refused_before_the_folder_is_made(root, stack_file, monkeypatch, options, words):
    monkeypatch.setenv(PASSWORD, "s3cret")
    arguments = options.replace("FILE", " ".join(map(str, stack_file()))).split()
    result = CliRunner().invoke(app, ["mirror", str(root), *arguments], catch_exceptions=False)
    assert result.exit_code and words in result.stderr and "s3cret" not in result.output
    assert not root.exists()


@pytest.mark.parametrize("options", ["", "--verify", "--serve 127.0.0.1:0"])
def test_only_a_list_needs_no_folder(options):
    assert "Name the mirror's folder" in mirror(*options.split(), code=2).stderr
