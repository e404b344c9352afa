"""Taking, keeping and uploading snapshots."""

import hashlib

import pytest

GIB = 2**30
FOLDER = "var/lib/kubewright/snapshots"
BACKUP = "bash steps/backup.sh"


def name(day, reason="scheduled"):
    return f"202001{day:02}T000000Z_cp1_{reason}.db"


def kept(node):
    return sorted(path.name for path in (node.root / FOLDER).iterdir())


def disk(node, size, free):
    node.fake("df", f"[[ $3 == --output=size ]] && echo {size} || echo {free}")


def snapshot(node, data=b"our-id", checked=None):
    """What etcd will hand out."""
    node.file("snapshot", "").write_bytes(data + hashlib.sha256(checked or data).digest())


def etcd(node, quorum="true", leader="true"):
    node.fake(
        "kubewright-etcdctl",
        f"""case $* in
          get*) {quorum} ;;
          *'snapshot save'*) cp $ROOT/snapshot "${{@: -1}}" ;;
          'endpoint status') echo 'url, id, {leader}, false, 2' ;;
        esac""",
    )


@pytest.fixture(autouse=True)
def master(node):
    node.inputs(keep=2, reason="scheduled", cluster_id="our-id", forced="false", s3_url="")
    node.file("var/lib/kubewright/etcd/data/member/snap/db", "our-id, on disk")
    for day in (1, 2):
        node.file(f"{FOLDER}/{name(day)}", "old")
    node.fake("etcdutl")
    disk(node, 40 * GIB, 30 * GIB)
    snapshot(node)
    etcd(node)


def test_a_snapshot_displaces_the_oldest_and_only_root_reads_it(node):
    new = node.run(BACKUP).strip()
    assert kept(node) == [name(2), new]
    assert [(node.root / FOLDER / path).stat().st_mode & 0o777 for path in (".", new)] == [0o700, 0o600]
    assert (node.root / "var/lib/kubewright/backed-up/local").exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda node: snapshot(node, checked=b"other"), "is damaged"),
        (lambda node: node.fake("etcdutl", "false"), "is damaged"),
        (lambda node: snapshot(node, b"their-id"), "another cluster's data"),
        (lambda node: etcd(node, quorum="false"), "no quorum"),
        (lambda node: disk(node, 40 * GIB, GIB), "Make room"),
    ],
    ids=["checksum", "database", "foreign", "no quorum", "no room"],
)
def test_a_backup_that_fails_displaces_nothing_and_leaves_nothing(node, spoil, cause):
    spoil(node)
    assert cause in node.run(BACKUP, ok=False)
    assert kept(node) == [name(1), name(2)]
    assert sorted(path.name for path in (node.root / FOLDER).parent.iterdir()) == ["etcd", "snapshots"]


def test_without_a_quorum_an_operator_can_salvage_the_file(node):
    etcd(node, quorum="false")
    node.inputs(reason="salvaged")
    new = node.run(BACKUP).strip()
    assert (node.root / FOLDER / new).read_bytes().startswith(b"our-id, on disk")
    assert node.calls("systemctl") == ["systemctl stop etcd", "systemctl start etcd"]


def receive(node, new):
    node.run(f"keep $ROOT/snapshot {new}", "common", "snapshots")


def test_each_reason_is_counted_apart(node):
    others = [name(3, "before-upgrade"), *(name(day, "manual") for day in (4, 5, 6, 7))]
    for other in others:
        node.file(f"{FOLDER}/{other}", "old")
    receive(node, name(9))
    assert kept(node) == [name(2), others[0], *others[2:], name(9)]


@pytest.mark.parametrize(
    ("size", "free", "days"),
    [
        (10**8, 9 * 10**7, [1, 2, 3, 4, 9]),
        (17 * 10**6, 10**7, [3, 4, 9]),
        (3 * 10**7, 10**6, [4, 9]),
        (10**9, 10**7, [1, 2, 3, 4, 9]),
    ],
    ids=["roomy", "too large a share", "too little free", "filled by others"],
)
def test_on_a_crowded_disk_the_oldest_go_but_two_stay(node, size, free, days):
    node.inputs(keep=48)
    for day in (1, 2, 3, 4):
        node.file(f"{FOLDER}/{name(day)}", "x" * 10**6)
    disk(node, size, free)
    receive(node, name(9))
    assert kept(node) == [name(day) for day in days]


def test_a_crowded_disk_keeps_the_newest_of_each_reason_and_what_is_being_restored(node):
    for other in (name(3, "manual"), name(4), name(5)):
        node.file(f"{FOLDER}/{other}", "x" * 10**6)
    disk(node, 10**6, 10)
    receive(node, name(8, "before-restore"))
    assert len(kept(node)) == 6
    snapshot(node)
    receive(node, name(9))
    assert kept(node) == [name(3, "manual"), name(8, "before-restore"), name(9)]


def test_a_slow_clock_does_not_cost_the_new_snapshot(node):
    disk(node, 40 * GIB, GIB)
    receive(node, name(0))
    assert kept(node) == [name(0), name(1), name(2)]


@pytest.fixture
def restic(node):
    """Returns what sets restic's exit codes, by subcommand."""
    node.inputs(s3_url="https://s3.example.com/b", s3_access_key="id", s3_region="", s3_keep_days=30)
    node.inputs(s3_secret_key="hunter2", s3_passphrase="hunter3", cluster_name="k8s", stack_tag="ours")
    node.inputs(releases="restic v1 file sums\n", **{"trust.json": "{}"})
    node.fake("readlink", "echo /restic/v1/restic")

    def exits(**codes):
        cases = "".join(f"*' {word}'*) echo refused >&2; exit {code} ;; " for word, code in codes.items())
        node.fake("restic", f"case $* in {cases}esac")

    return exits


def subcommands(node):
    return [call.replace(" --no-lock", "").split()[4] for call in node.calls("restic")]


@pytest.mark.parametrize(
    ("codes", "called", "cause"),
    [
        ({}, "cat unlock backup forget", None),
        ({"cat": 10}, "cat init unlock backup forget", None),
        ({"forget": 1}, "cat unlock backup forget", None),
        ({"cat": 10, "init": 1}, "cat init", "refused"),
        ({"cat": 12}, "cat", "it holds backups under another passphrase"),
        ({"cat": 1}, "cat", "refused"),
        ({"cat": 124}, "cat", "refused"),
        ({"backup": 3}, "cat unlock backup", "refused"),
    ],
)
def test_old_copies_in_s3_expire_only_after_an_upload(node, restic, codes, called, cause):
    restic(**codes)
    printed = node.run(BACKUP, ok=not cause)
    assert subcommands(node) == called.split()
    assert not cause or f"cannot use https://s3.example.com/b: {cause}" in printed
    assert (node.root / "var/lib/kubewright/backed-up/s3").exists() == (not cause)
    assert printed.splitlines()[0] in kept(node)
    assert "hunter" not in printed + "".join(node.calls(""))
    assert not (node.root / "var/lib/kubewright/upload").exists()


@pytest.mark.parametrize(("forced", "uploads"), [("false", False), ("true", True)])
def test_a_follower_uploads_only_for_an_operator(node, restic, forced, uploads):
    restic()
    etcd(node, leader="false")
    node.inputs(forced=forced)
    node.run(BACKUP)
    assert ("backup" in subcommands(node)) == uploads


@pytest.mark.parametrize(("last", "opens"), [("old", True), ("wrong", False)])
def test_a_new_passphrase_is_set_with_the_last_one(node, restic, last, opens):
    node.file("last", last)
    node.fake("restic", '[[ $(<"$RESTIC_PASSWORD_FILE") == old ]] || exit 12')
    node.run("open_repository $ROOT/last || exit 1", "common", "s3", ok=opens)
    assert node.calls("restic")[-1].endswith("key passwd --new-password-file inputs/s3-passphrase") == opens


def test_the_metrics_give_the_age_of_each_backup(node):
    ask = r"printf 'GET /metrics HTTP/1.1\r\nHost: cp1\r\n\r\n' | bash files/kubewright-metrics.sh"
    head, _, body = node.run(ask).partition("\n\n")
    assert head.startswith("HTTP/1.0 200 OK\n")
    assert [line[0] for line in body.splitlines()] == ["#", "#"]
    node.run("note_backup local; echo $((EPOCHSECONDS - 600)) >$STATE/backed-up/s3", "common", "snapshots")
    ages = {metric: int(age) // 60 for metric, age in map(str.split, node.run(ask).splitlines()[5:])}
    assert ages == {
        'kubewright_backup_age_seconds{place="local"}': 0,
        'kubewright_backup_age_seconds{place="s3"}': 10,
    }
