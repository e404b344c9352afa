import pytest

RUN = "run_with etcd restart $ROOT/etc/conf $ROOT/bin/etcd"


def test_write_replaces_a_file_in_one_move(node):
    path = node.file("etc/key", "old")
    with path.open() as reader:
        node.run("write $ROOT/etc/key 600 etcd: <<<new", "common")
        assert reader.read() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new\n", 0o600)
    assert list(path.parent.iterdir()) == [path]
    assert node.calls("chown etcd:")


def test_write_leaves_an_equal_file_alone(node):
    path = node.file("etc/conf", "same\n")
    before = path.stat().st_ino
    node.run("write $ROOT/etc/conf <<<same", "common")
    assert path.stat().st_ino == before
    assert list(path.parent.iterdir()) == [path]


def test_a_write_that_fails_keeps_the_old_file(node):
    path = node.file("etc/conf", "old")
    node.fake("sync", "exit 1")
    assert "error: cp1: test:" in node.run("write $ROOT/etc/conf <<<new", "common", ok=False)
    assert path.read_text() == "old"


def test_write_replaces_a_link_and_not_its_target(node):
    target, link = node.file("run/resolv.conf", "same\n"), node.root / "resolv.conf"
    link.symlink_to(target)
    node.run("write $ROOT/resolv.conf <<<same", "common")
    assert not link.is_symlink()


@pytest.fixture
def service(node):
    """Started once. Returns what counts the restarts since."""
    node.file("etc/conf", "1")
    node.fake("systemctl", "[[ $1 != is-enabled ]]")
    node.run(f"mkdir $ROOT/bin; ln -s v1 $ROOT/bin/etcd; {RUN}", "common")
    assert node.calls("systemctl enable")
    node.fake("systemctl")
    return lambda: len(node.calls("systemctl restart")) - 1


@pytest.mark.parametrize(
    ("change", "restarts"), [("true", 0), ("echo 2 >$ROOT/etc/conf", 1), ("ln -sfn v2 $ROOT/bin/etcd", 1)]
)
def test_a_service_restarts_only_for_a_change(node, service, change, restarts):
    node.run(f"{change}; {RUN}; {RUN}", "common")
    assert service() == restarts


@pytest.mark.parametrize(("file", "reloads"), [("etc/systemd/system/etcd.service", 1), ("etc/conf", 0)])
def test_systemd_reads_its_units_again_only_for_a_unit_file(node, file, reloads):
    node.file(file, "new")
    node.run(f"run_with etcd restart $ROOT/{file}", "common")
    assert len(node.calls("systemctl enable")) == reloads


def test_a_stopped_service_is_started(node, service):
    node.fake("systemctl", "[[ $1 != is-active ]]")
    node.run(RUN, "common")
    assert service() == 1


@pytest.mark.parametrize("afterwards", ["2", "1"], ids=["tried again", "taken back"])
def test_a_restart_that_was_cut_short_is_made_up_for(node, service, afterwards):
    node.file("etc/conf", "2")
    node.fake("systemctl", "[[ $1 != restart ]]")
    node.fake("journalctl", "echo unknown flag")
    assert node.run(RUN, "common", ok=False) == "unknown flag\nerror: cp1: test: etcd did not start\n"
    node.file("etc/conf", afterwards)
    node.fake("systemctl")
    node.run(RUN, "common")
    assert service() == 2


@pytest.mark.parametrize(
    "change",
    ["echo 2 >$file", "chmod 666 $file", "rm $file", "mv $file $ROOT/moved; ln -s $ROOT/moved $file"],
    ids=["edited", "opened up", "deleted", "linked"],
)
def test_a_file_has_drifted_until_it_is_written_again(node, change):
    start = 'file=$ROOT/etc/conf; write "$ROOT/etc/an other" <<<1'
    assert node.run(f"{start}; write $file <<<1; drifted", "common") == ""
    assert node.run(f"{start}; {change}; drifted", "common") == f"{node.root}/etc/conf\n"
    assert node.run(f"{start}; write $file <<<1; drifted", "common") == ""


def test_a_file_that_we_took_back_has_not_drifted(node):
    assert node.run("write $ROOT/etc/conf <<<1; remove $ROOT/etc/conf; drifted", "common") == ""


@pytest.mark.parametrize(("file", "restarts"), [("etc/conf", 1), ("etc/con", 0)])
def test_a_file_that_is_put_right_restarts_what_runs_on_it(node, service, file, restarts):
    node.run(f"echo 2 >$ROOT/{file}; printf 1 | write $ROOT/{file}; {RUN}", "common")
    assert service() == restarts


def test_twice_forgives_one_failure_and_shows_the_second(node):
    node.fake("flaky", 'test -e tried || { touch tried; echo "leader changed"; exit 1; }')
    assert node.run("twice flaky", "common") == ""
    node.fake("broken", "echo refused; exit 1")
    assert node.run("twice broken || exit", "common", ok=False) == "refused\n"
