import pytest

# Each pause moves the containers on by one state.
CRICTL = """
state=$(head -n 1 "$ROOT/states")
case $* in
  pods*) echo pod ;;
  *'--state created') [[ $state != created ]] || echo container ;;
  *) [[ $state == absent ]] || echo container ;;
esac
"""


def pauses(node, *states, before=""):
    node.file("states", "\n".join(states))
    node.file("var/lib/kubewright/revision", "new")
    node.fake("crictl", CRICTL)
    node.fake("sleep", 'sed -i 1d "$ROOT/states"')
    node.run(f"{before}let_containers_start", "common", "health")
    return len(node.calls("sleep"))


@pytest.mark.parametrize(("master", "expected"), [("true", 3), ("false", 0)])
def test_a_master_s_kubelet_is_not_restarted_before_its_new_pods_run(node, master, expected):
    node.input("master", master)
    assert pauses(node, "absent", "absent", "created", "running") == expected


def test_nor_is_a_worker_s_while_it_starts_a_container(node):
    assert pauses(node, "created", "running") == 1


def test_a_kubelet_that_is_down_or_starts_nothing_can_still_be_mended(node):
    node.input("master", "true")
    assert pauses(node, "absent", before="sleep() { SECONDS=$((SECONDS + 5)); }; ") == 0
    node.fake("systemctl", "exit 3")
    assert pauses(node, "absent") == 0
