"""The lock that lets one master stop at a time, and the timers that take it."""

from datetime import timedelta

import pytest

from kubewright import pki

MIB = 2**20
RENEW, DEFRAG = "bash steps/renew.sh", "bash steps/defrag.sh"
TROUBLES = {
    "no quorum": lambda node: node.file("no-quorum", ""),
    "a master away": lambda node: node.fake("curl", "false"),
    "another's turn": lambda node: node.fake("kubewright-turn", "echo it is the turn of cp2 >&2; false"),
    "half updated": lambda node: (node.root / "var/lib/kubewright/revision").unlink(),
    None: lambda node: None,
}


@pytest.fixture
def master(node):
    """One of two members, whose only certificate is `own.crt`. Renewing and restarting are only noted."""
    node.inputs(forced="false", certificate_minutes=600, virtual_ip="")
    node.file("var/lib/kubewright/revision", "1")
    for command in ("curl", "crictl", "kubewright-turn", "renewed"):
        node.fake(command)
    node.fake("df", f"echo {10**11}")
    node.fake(
        "kubewright-etcdctl",
        """case $1 in
          get) [[ ! -e $ROOT/no-quorum ]] ;;
          member) for n in 1 2; do echo id$n, started, cp$n, https://192.0.2.1$n:2380; done ;;
          endpoint) cat $ROOT/sizes ;;
          alarm) cat $ROOT/alarms 2>/dev/null || true ;;
        esac""",
    )
    with (node.job / "lib/certificates.sh").open("a") as library:
        library.write("own_certificates() { echo $ROOT/own.crt; }\n")
        library.write("renew_control_plane_certificates() { renewed; }\n")
        library.write("wait_for_control_plane() { true; }\n")
    return node


def expiring(node, minutes):
    node.file("own.crt", pki.client(pki.authority("ca"), "cp1", [], timedelta(minutes=minutes)).public)


@pytest.mark.parametrize(
    ("minutes_left", "trouble", "outcome"),
    [
        (210, None, ""),
        (190, None, "renewed"),
        (110, "no quorum", "has to wait"),
        (110, "a master away", "has to wait"),
        (90, "no quorum", "renewed"),
        (90, "a master away", "renewed"),
        (90, "another's turn", "has to wait"),
        (90, "half updated", "has to wait"),
        (-1, "no quorum", "renewed"),
    ],
)
def test_renewal_begins_in_the_last_third_and_stops_waiting_in_the_last_sixth(
    master, minutes_left, trouble, outcome
):
    expiring(master, minutes_left)
    TROUBLES[trouble](master)
    printed = master.run(RENEW)
    assert outcome in printed if outcome else printed == ""
    assert bool(master.calls("renewed")) == bool(master.calls("crictl")) == (outcome == "renewed")


def test_a_master_renews_within_its_turn_and_after_stepping_down(master):
    expiring(master, 600)
    master.inputs(forced="true")
    master.run(RENEW)
    words = ("take", "move-leader id2", "renewed", "kube-(controller", "kube-(apiserver", "release")
    assert tuple(word for call in master.calls("") for word in words if word in call) == words


def test_an_operator_cannot_stop_the_only_api_server_that_is_ready(master):
    expiring(master, 600)
    master.inputs(forced="true")
    master.fake("curl", "[[ $* == *127.0.0.1* ]]")
    assert "API server is not ready" in master.run(RENEW, ok=False)
    assert not master.calls("renewed")


def test_a_renewal_that_was_cut_short_frees_the_turn_and_is_made_up_for(master):
    expiring(master, 190)
    master.fake("renewed", "false")
    master.run(RENEW, ok=False)
    assert master.calls("kubewright-turn release")
    expiring(master, 600)
    master.fake("renewed")
    assert "renewed" in master.run(RENEW)
    assert master.run(RENEW) == ""


def defragments(node, size, in_use):
    node.file("sizes", f'[{{"Status":{{"dbSize":{size * MIB},"dbSizeInUse":{in_use * MIB}}}}}]')
    node.run(DEFRAG)
    return any(call.endswith(" defrag") for call in node.calls("kubewright-etcdctl"))


@pytest.mark.parametrize(
    ("size", "in_use", "trouble", "expected"),
    [
        (110, 11, None, False),
        (110, 9, None, True),
        (1000, 510, None, False),
        (1000, 490, None, True),
        (1000, 9, "a master away", False),
        (1000, 9, "another's turn", False),
    ],
)
def test_defragmenting_must_free_half_and_100_mib(master, size, in_use, trouble, expected):
    TROUBLES[trouble](master)
    assert defragments(master, size, in_use) == expected


def test_under_the_space_alarm_an_operator_needs_no_turn(master):
    master.inputs(forced="true")
    master.file("alarms", "memberID:1 alarm:NOSPACE")
    assert defragments(master, 10, 10)
    assert not master.calls("kubewright-turn")


FREE, OURS = 'create("/kubewright/turn") = "0"', 'value("/kubewright/turn") = "me"'
PUT = "put /kubewright/turn me --lease=7a"


@pytest.mark.parametrize(
    ("verb", "holder", "answer", "ok", "transaction"),
    [
        ("take", "", "SUCCESS", True, [FREE, PUT]),
        ("take", "me", "SUCCESS", True, [OURS, PUT]),
        ("take", "", "FAILURE", False, [FREE, PUT]),
        ("take", "other", "SUCCESS", False, []),
        ("free", "", "SUCCESS", True, []),
        ("free", "other", "SUCCESS", False, []),
        ("release", "me", "SUCCESS", True, [OURS, "del /kubewright/turn"]),
        ("release", "other", "SUCCESS", True, []),
    ],
)
def test_the_turn_changes_hands_only_in_a_transaction(node, verb, holder, answer, ok, transaction):
    sent = node.file("transaction", "")
    node.fake(
        "kubewright-etcdctl",
        f"""case $1 in
          get) echo {holder} ;;
          lease) echo "lease 7a granted with TTL($3s)" ;;
          txn) cat >$ROOT/transaction; echo {answer} ;;
        esac""",
    )
    printed = node.run(f"bash files/kubewright-turn.sh {verb} me 60", ok=ok)
    assert printed == ("" if ok else f"it is the turn of {holder or 'another'}\n")
    assert [line for line in sent.read_text().splitlines() if line] == transaction


def test_no_turn_is_free_while_etcd_does_not_answer(node):
    node.fake("kubewright-etcdctl", "false")
    node.run("bash files/kubewright-turn.sh free me", ok=False)
