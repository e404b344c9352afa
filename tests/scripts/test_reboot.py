"""kubewright-reboot, which kured asks before it reboots a node."""

import pytest

REBOOT = "bash files/kubewright-reboot.sh"


@pytest.mark.parametrize(
    ("members", "healthy", "allowed"),
    [
        ("started started started", True, True),
        ("started", True, True),
        ("started started started", False, False),
        ("started started", True, False),
        ("started started unstarted", True, False),
        ("", True, False),
    ],
)
def test_a_master_reboots_only_if_etcd_can_spare_it(node, members, healthy, allowed):
    node.file("run/reboot-required", "")
    node.fake("kubewright-turn")
    listing = f"printf 'id, %s\\n' {members}" if members else "false"
    node.fake("kubewright-etcdctl", f"if [[ $1 == member ]]; then {listing}; else {str(healthy).lower()}; fi")
    node.run(f"{REBOOT} wanted", ok=allowed)
    assert not node.calls("systemctl")
    node.run(f"{REBOOT} now", ok=allowed)
    assert node.calls("systemctl") == ["systemctl reboot"] * allowed


def test_a_master_reboots_only_in_its_turn(node):
    node.file("run/reboot-required", "")
    node.fake("kubewright-etcdctl", "echo id, started")
    node.fake("kubewright-turn", "false")
    node.run(f"{REBOOT} wanted", ok=False)
    node.run(f"{REBOOT} now", ok=False)
    assert [call.split()[1] for call in node.calls("kubewright-turn")] == ["free", "take"]
    assert not node.calls("systemctl")


def test_a_worker_wants_a_reboot_when_its_packages_do(node):
    node.run(f"{REBOOT} wanted", ok=False)
    node.file("run/reboot-required", "")
    node.run(f"{REBOOT} wanted")


@pytest.mark.parametrize(
    ("answer", "status", "due"),
    [("Reboot is required to fully utilize these updates.", 1, True), ("Error", 1, False), ("", 0, False)],
)
def test_on_rhel_dnf_says_whether_a_reboot_is_due(node, answer, status, due):
    node.file("etc/redhat-release", "")
    node.fake("dnf", f"echo {answer}; exit {status}")
    node.run(f"{REBOOT} wanted", ok=due)


def test_anything_else_reboots_nothing(node):
    assert "usage" in node.run(REBOOT, ok=False)
    assert not node.calls("systemctl")
