"""What a bare value becomes here was observed with Pulumi CLI 3.277.0."""

import json

import pytest
from tests.spec.samples import GOOD, assert_begin_with, edited, nodes, problems, stack_text

from kubewright.spec.parse import parse
from kubewright.spec.project import Project
from kubewright.spec.stack_file import as_passed, load
from kubewright.spec.stack_yaml import MAX_BYTES

NEXT_LINE = f"line {len(GOOD) + 2}: "


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "Pulumi.test.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return read


def with_flag(typed):
    return stack_text(more=f"kubewright:extraArgs:\n  kubelet:\n    flag: {typed}")


@pytest.mark.parametrize(
    "content",
    [
        stack_text().encode("utf-8-sig"),
        stack_text().encode("utf-16"),
        stack_text().replace("\n", "\r\n"),
        stack_text().replace("kubewright:", ""),
        stack_text().replace(": ", ":\t"),
        f"---\n{stack_text()}---\n",
        stack_text(more="kubewright:addons: ~\nkubewright:docker:\nother:docker: 010"),
        stack_text(more="vsphere:password: {secure: abc}"),
    ],
    ids=["bom", "utf-16", "crlf", "no-namespace", "tabs", "markers", "blanks", "password"],
)
def test_the_same_spec_saved_another_way(read, content):
    assert read(content) == parse(GOOD)


@pytest.mark.parametrize(
    ("typed", "value"),
    [(same, same) for same in ["no", "on", "Yes", "tRue", "1:30", "=", "<<", "-5", "0", "_1", "1.2.3", "5s"]]
    + [("True", "true"), ("'010'", "010"), ('"1.30"', "1.30"), ("!!str 010", "010"), ("''", "")],
)
def test_bare_values_read_as_in_pulumi(read, typed, value):
    assert read(with_flag(typed)).extra_args.kubelet == {"flag": value}


@pytest.mark.parametrize(
    "typed",
    [
        *["1.30", "1.0", ".5", "1e3", ".inf", "010", "08", "0x1F", "0o10", "0b11", "1_000", "+5", "-0"],
        *["2024-01-02", "2024-1-2", "2024-01-02T03:04:05Z", "9" * 20],
        pytest.param("9" * 5000, id="huge"),
    ],
)
def test_a_value_that_pulumi_would_respell_must_be_quoted(read, typed):
    assert_begin_with(problems(read, with_flag(typed)), "extraArgs.kubelet.flag: YAML reads this as a number")


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(read):
    anchors = "small: &small {cpus: 2}\nbig: &big {cpus: 16, memoryGib: 64, diskGib: 99}\n"
    pools = "kubewright:workerPools: {a: {diskGib: 30, <<: [*small, *big]}}"
    others = {key: value for key, value in GOOD.items() if key != "workerPools"}
    pool = read(anchors + stack_text(others, pools)).worker_pools["a"]
    assert (pool.cpus, pool.memory_gib, pool.disk_gib) == (2, 64, 30)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("kubewright:drainTimeoutSeconds: 0100", "drainTimeoutSeconds: 0100 is not a plain whole number"),
        ("kubewright:versions: {etcd: 3.60}", "versions.etcd: '3.60' is not a full version"),
        ("kubewright:extraArgs: {etcd: {010: a}}", f"{NEXT_LINE}Pulumi would change the spelling of the key"),
        ("kubewright:extraArgs: {etcd: {null: a}}", f"{NEXT_LINE}Pulumi would change the spelling"),
        ("kubewright:extraArgs: {etcd: {1: a, '1': b}}", f"{NEXT_LINE}'1' is there twice"),
        ("""kubewright:addons: '{"kured": true, "kured": false}'""", "addons: has the key 'kured' 2 times"),
        ("kubernetesVersion: v1.36.0", "kubewright:kubernetesVersion: is there both with and without"),
        ("kubewrite:docker: false", "kubewrite:docker: nothing reads this namespace"),
        ("kubewright:addons.kured: true", "addons.kured: unknown key. Nest it, or give --path"),
        ("kubewright:extraArgs: {etcd: {a: {secure: hunter2}}}", "extraArgs: holds a `secure:` value"),
        ("kubewright:mirrors: [{secure: hunter2}]", "mirrors: holds a `secure:` value"),
        ("vsphere:password: hunter2", "vsphere:password: is stored in clear"),
        ("vsphere:password: *hunter2", f"{NEXT_LINE}found undefined alias"),
        ("vsphere:password: !hunter2", f"{NEXT_LINE}a value that begins with !"),
        ("vsphere:password: !!int hunter2", f"{NEXT_LINE}a value that begins with !"),
        ("vsphere:password: hunter2: x", f"{NEXT_LINE}mapping values are not allowed"),
        ("vsphere:password: {secure:\xa0hunter2}", f"{NEXT_LINE}has a no-break"),
        ("kubewright:docker:\xa0false\nkubewright:protect: true", f"{NEXT_LINE}has a no-break"),
        ("kubewright:addons:\n  kured:\xa0true\n  flannel: true", f"line {len(GOOD) + 3}: has a no-break"),
        ("a: {[b]: c}", f"{NEXT_LINE}a key cannot be a list"),
        ("a: {<<: b}", f"{NEXT_LINE}<< merges only mappings"),
        ("a: &a [*a]", f"{NEXT_LINE}nests more than 20 deep"),
    ],
)
def test_a_bad_line(read, more, expected):
    found = problems(read, stack_text(more=more))
    assert_begin_with(found, expected)
    assert "hunter2" not in str(found)


def test_every_repeated_key_is_reported_along_with_the_rest(read):
    more = "addons: {kured: true, kured: true, flannel: true, flannel: maybe}"
    assert_begin_with(
        problems(read, stack_text(more=more)),
        f"{NEXT_LINE}'kured'",
        f"{NEXT_LINE}'flannel'",
        "addons.flannel",
    )


ALIAS_BOMB = "[&a0 [x]" + "".join(f", &a{n + 1} [{f'*a{n},' * 9}]" for n in range(15)) + "]"
BAD_FILES = {
    "empty": ("", "config: is missing"),
    "list": ("- config", "config: is missing"),
    "cp1252": (f"# é\n{stack_text()}".encode("cp1252"), "file: holds bytes that are not text"),
    "outdented": (stack_text() + "kubewright:docker: false", "kubewright:docker: is outside `config:`"),
    "two-documents": (f"{stack_text()}--- {{config: 1}}", f"{NEXT_LINE}Pulumi ignores a second document"),
    "large": ("#" * (MAX_BYTES + 1), "file: is larger than 1 MiB"),
    "deep": ("- " * 500_000, "line 1: nests more than 20 deep"),
    "wide": ("[" + "a," * 400_000, "line 1: the file has over 30000 values"),
    "alias-bomb": (ALIAS_BOMB, "line 1: the file has over 30000 values"),
    "text-bomb": (f"[&a {'x' * 500_000}{', *a' * 9000}]", "line 1: the file has over 30000 values"),
    "too-much-for-pulumi": (
        stack_text(edited({"workerPools.general.nodes": nodes(2000, "10.0.0.1", "n" * 59)})),
        "config: is over 128 KiB",
    ),
}


@pytest.mark.parametrize(("content", "expected"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file(read, content, expected):
    assert_begin_with(problems(read, content), expected)


def under_pulumi(folder, **more):
    values = {
        f"kubewright:{key}": v if isinstance(v, str) else json.dumps(v) for key, v in (GOOD | more).items()
    }
    project = Project.at(folder)
    return as_passed(values, [], project.stack_file("test"), project)


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        (stack_text(more="kubewright:drainTimeoutSeconds: 0100"), {"drainTimeoutSeconds": 64}),
        (with_flag("0x10"), {"extraArgs": {"kubelet": {"flag": 16}}}),
        (stack_text(more="kubewright:extraArgs: {etcd: {010: a}}"), {"extraArgs": {"etcd": {"8": "a"}}}),
        (stack_text(more="docker: true\nkubewright:docker: false"), {"docker": False}),
        (stack_text() + "kubewright:docker: false", {}),
        (stack_text() + "--- {config: 1}", {}),
    ],
    ids=["number", "flag", "key", "both", "outdented", "two-documents"],
)
def test_a_slip_that_pulumi_hides_is_refused_under_it_too(read, tmp_path, text, passed):
    assert problems(read, text) == problems(lambda: under_pulumi(tmp_path, **passed)) != []


@pytest.mark.parametrize("text", [None, "encryptionsalt: x", stack_text(more="other:a: 010\ndocker: true")])
def test_under_pulumi_no_value_comes_from_the_file(tmp_path, text):
    if text:
        (tmp_path / "Pulumi.test.yaml").write_text(text)
    assert under_pulumi(tmp_path, docker=False) == parse(GOOD | {"docker": False})


def test_in_a_project_of_another_name_a_bare_key_is_not_ours(read, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: platform")
    assert read(stack_text(more="replicas: 3\nnetwork: theirs")) == parse(GOOD)
    assert_begin_with(problems(read, stack_text(more="docker: false")), "docker: belongs to the project")
    assert_begin_with(problems(under_pulumi, tmp_path), "docker: belongs to the project")


def test_a_stray_space_does_not_hide_the_stacks_own_account(read):
    more = "vsphere:user: k8s@vsphere.local\nkubewright:cloudAccount: {user: 'k8s@vsphere.local '}"
    assert "cloudAccount.user: is vsphere:user" in str(problems(read, stack_text(more=more)))
