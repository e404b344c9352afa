"""Reading the user's manifests, and what `kubewright check` says of them."""

import json
import os

import pytest
from tests.spec.samples import edited, stack_text
from tests.support.inside import thing, write
from typer.testing import CliRunner

from kubewright.problems import Refused
from kubewright.spec.manifests import load
from kubewright_cli.main import app

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
SECRET = MAP.replace("ConfigMap", "Secret")


def read(folder, text):
    (folder / "m.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [manifest.content for manifest in load(["m.yaml"], folder)]


def refusal(paths, folder):
    with pytest.raises(Refused) as caught:
        load(paths, folder)
    return list(map(str, caught.value.problems))


def test_folders_documents_and_lists(tmp_path):
    for folder in ("m/deep", "m/.git"):
        (tmp_path / folder).mkdir(parents=True)
    listed = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [thing("ConfigMap", "b"), thing("Secret", "b", "x")],
    }
    write(tmp_path / "m/a.yml", thing("Namespace", "x"), None, listed)
    (tmp_path / "m/deep/c.json").write_text(json.dumps(thing("Widget", "c", api="shop.test/v1")))
    for ignored in ("m/README.md", "m/.git/x.yaml"):
        (tmp_path / ignored).write_text("{")
    assert [str(manifest.identity) for manifest in load(["m", "m/a.yml"], tmp_path)] == [
        "Namespace x",
        "ConfigMap default/b",
        "Secret x/b",
        "Widget.shop.test default/c",
    ]


def test_bare_values_mean_what_they_do_to_kubectl(tmp_path):
    text = "spec: {mode: 0644, day: 2024-01-02, time: 12:30, sign: =, on: yes, 80: 1e3, v: 1.2.3, <<: {a: ~}}"
    (item,) = read(tmp_path, MAP + text)
    assert item["spec"] == {
        "mode": 420,
        "day": "2024-01-02",
        "time": "12:30",
        "sign": "=",
        "on": True,
        "80": 1000.0,
        "v": "1.2.3",
        "a": None,
    }


def test_what_kubectl_get_adds_is_dropped(tmp_path):
    copy = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "mine": "1"}
    given = thing(
        "Secret", "a", metadata={"uid": "1", "resourceVersion": "2", "annotations": copy}, status={}
    )
    assert read(tmp_path, json.dumps(given)) == [
        thing("Secret", "a", metadata={"annotations": {"mine": "1"}})
    ]


TEXT = MAP + "data:\n  text: |\n    \U0001f600 \\ud83d\\ude00\n  blank:\n"
SAVED = thing("ConfigMap", "a", data={"text": "\U0001f600 \\ud83d\\ude00\n", "blank": ""})


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "# Source: a.yaml\n".encode("utf-8-sig") + f"---\n{TEXT}---\n# nothing\n---".encode("utf-8-sig"),
        json.dumps(SAVED, indent="\t"),
    ],
    ids=["notepad", "powershell", "joined", "json"],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [SAVED]


def test_a_file_counts_once_however_it_is_reached(tmp_path):
    write(tmp_path / "a.yaml", SAVED)
    for link, target in {"b.yaml": "a.yaml", "here": ".", "there": "."}.items():
        (tmp_path / link).symlink_to(target)
    assert len(load([".", "here/a.yaml"], tmp_path)) == 1


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SECRET + "stringData:\n\ta: hunter2", "m.yaml:5: is not YAML"),
        (SECRET + "stringData: {a: *hunter2}", "m.yaml:4: is not YAML"),
        (SECRET + "stringData:\n  a: !hunter2 x", "m.yaml:5: a value that begins with !"),
        (SECRET + "stringData: {a: 1234}", "m.yaml:1: stringData has a value that is not text"),
        (SECRET + "data: {a: hunter2}", "m.yaml:1: data has a value that is not base64"),
        (SECRET + "sops: {}", "is encrypted with SOPS"),
        (MAP + "data:\n\xa0\xa0a: b", "m.yaml:5: has a no-break"),
        (MAP + "data:\n  a:\xa0b\n  c: d", "m.yaml:5: has a no-break"),
        (MAP + MAP, "m.yaml:4: this key is there twice"),
        (MAP + "data: {{ .Values }}", "Render any template first"),
        (
            MAP + "---\n" + MAP.replace("a}", "a, namespace: default}"),
            "m.yaml:5: ConfigMap default/a is also at m.yaml:1",
        ),
        (MAP.replace("name", "generateName"), "has no valid metadata.name"),
        (MAP.replace("a}", "a, namespace: A/b}"), "has no valid metadata.namespace"),
        (MAP.replace("a}", "a, labels: {b: true}}"), "metadata.labels has a value that is not text"),
        ("kind: List\nitems: [1]", "m.yaml:1, item 1: is not a Kubernetes object"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", "kubectl kustomize"),
        (b"a: \xff", "m.yaml: holds bytes that are not text"),
        pytest.param("[" * 100_000, "nest", id="deep"),
        ("a: &a [*a]", "nests too deeply"),
        pytest.param("s: &s " + "x" * 9999 + "\n" + LAUGHS.replace("x", "*s"), "expands too far", id="wide"),
    ],
)
def test_a_bad_file_is_refused_by_line_and_no_value_is_repeated(tmp_path, text, expected):
    with pytest.raises(Refused) as caught:
        read(tmp_path, text)
    (problem,) = map(str, caught.value.problems)
    assert expected in problem
    assert "hunter2" not in problem


def test_every_bad_path_is_named(tmp_path):
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe.yaml")
    problems = refusal(["gone", "empty", "pipe.yaml"], tmp_path)
    assert [problem[:24] for problem in problems] == [
        "manifests: gone is not i",
        "manifests: empty has no ",
        "pipe.yaml: is not a plai",
    ]


def test_a_namespace_on_a_cluster_wide_object_makes_it_no_other(tmp_path):
    roles = [thing("ClusterRole", "r", place, api="rbac.authorization.k8s.io/v1") for place in ("x", None)]
    assert "ClusterRole r is also at" in refusal([write(tmp_path / "m.yaml", *roles)], tmp_path)[0]


def test_check_reads_them_from_the_project_and_shows_the_plan(tmp_path):
    (tmp_path / "Pulumi.yaml").touch()
    (tmp_path / "stacks").mkdir()
    write(tmp_path / "old.yaml", thing("Namespace", "shop"))
    write(tmp_path / "new.yaml", thing("ConfigMap", "menu"))
    write(tmp_path / "dns.yaml", thing("Service", "kube-dns", "kube-system"))

    def stack(name, **edits):
        (file := tmp_path / f"stacks/{name}.yaml").write_text(
            stack_text(edited({"manifests": [f"{name}.yaml"]} | edits))
        )
        return str(file)

    def check(*args):
        return CliRunner().invoke(app, ["check", *args], catch_exceptions=False)

    result = check(stack("new"), "--from", stack("old"))
    assert result.stdout == "Plan: create ConfigMap default/menu; delete Namespace shop.\n"
    assert "removing Namespace shop deletes all that is in it" in result.stderr
    result = check(stack("dns"))
    assert result.exit_code == 2
    assert "dns.yaml:1: Service kube-system/kube-dns belongs to kubeDns" in result.stderr
    assert check(stack("dns", addons={"kubeDns": False})).exit_code == 0
