import re

import pytest

from kubewright.job import static

NAMES = ["kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"]
SERVING = "HOSTNAME=cp1; is_listening() { true; }"


@pytest.fixture
def master(node):
    node.fake("crictl", '[[ $1 != ps ]] || echo "${*: -1}"')
    for name in NAMES:
        node.file(f"etc/kubernetes/manifests/{name}", "old")
    return node


def stop(node, holder, ok=True):
    node.fake("kubectl", f"[[ $* != *' get '* ]] || printf {holder}")
    node.run(f"{SERVING}; stop_control_plane || exit", "common", "static-pods", ok=ok)
    return [call for call in node.calls("") if " stop " in call or " patch " in call]


def test_the_lease_is_freed_once_its_holder_has_stopped_and_while_the_api_serves(master):
    controllers, freeing, api_server = stop(master, "cp1_abc")
    assert "controller" in controllers and "apiserver" in api_server
    assert '"op": "test", "path": "/spec/holderIdentity", "value": "cp1_abc"' in freeing


@pytest.mark.parametrize("holder", ["cp2_abc", "cp10_abc", "''"])
def test_another_s_lease_is_left_alone(master, holder):
    assert [" stop " in call for call in stop(master, holder)] == [True, True]


def test_a_holder_that_would_not_stop_keeps_its_lease(master):
    master.fake("crictl", 'if [[ $1 == ps ]]; then echo "${*: -1}"; else [[ $* == *apiserver* ]]; fi')
    assert [" stop " in call for call in stop(master, "cp1_abc", ok=False)] == [True, True]


def manifests(node):
    return {file.name: file.read_text() for file in (node.root / "etc/kubernetes/manifests").iterdir()}


def rewrite(node, kubeadm, ok=True):
    """Runs the step's own function. Each pause lets the kubelet finish with one pod."""
    node.fake("kubeadm", kubeadm)
    node.fake("sleep", 'pods=("$ROOT"/var/lib/kubelet/pods/?????*); rm -r "${pods[0]}"')
    step = "source <(sed -n '/^write_static_pods/,/^}/p' steps/control-plane.sh); write_static_pods"
    node.run(f"is_listening() {{ false; }}; {step}", "common", "certificates", "static-pods", ok=ok)
    return manifests(node)


def test_new_manifests_come_only_when_the_kubelet_has_let_the_old_pods_go(master):
    for digit, name in enumerate(NAMES):
        master.file(f"var/lib/kubelet/pods/{str(digit) * 32}/containers/{name.removesuffix('.yaml')}/1", "")
    tenant = master.file("var/lib/kubelet/pods/a-tenant/containers/kube-apiserver/1", "")
    write = f'for name in {" ".join(NAMES)}; do echo -n new >"$ROOT/etc/kubernetes/manifests/$name"; done'
    assert rewrite(master, write) == dict.fromkeys(NAMES, "new")
    assert [call.split()[0] for call in master.calls(("sleep", "kubeadm"))] == [*["sleep"] * 3, "kubeadm"]
    assert tenant.exists() and not (master.root / "etc/kubernetes/withdrawn").exists()


def start_kubelet():
    (line,) = re.findall("ExecStartPre=-/usr/bin/(.*)", static("kubelet.service"))
    return line.replace(" /etc/", " $ROOT/etc/")


def test_a_master_gets_its_old_manifests_back_if_kubeadm_fails(master):
    master.fake("systemctl", f'[[ $* != "try-restart kubelet" ]] || {start_kubelet()}')
    assert rewrite(master, "exit 1", ok=False) == dict.fromkeys(NAMES, "old")


def test_a_kubelet_that_starts_after_a_power_cut_fills_in_the_manifests_that_are_missing(master):
    cut = f'echo -n new >"$ROOT/etc/kubernetes/manifests/{NAMES[0]}"; exit 1'
    assert rewrite(master, cut, ok=False) == {NAMES[0]: "new"}
    master.run(f"{start_kubelet()} || true")
    assert manifests(master) == dict.fromkeys(NAMES, "old") | {NAMES[0]: "new"}


def test_a_container_that_was_left_frozen_is_thawed(master):
    pod = "sys/fs/cgroup/freezer/kubepods.slice/kubepods-burstable.slice/pod.slice"
    states = [master.file(f"{pod}/{state}.scope/freezer.state", state) for state in ("FROZEN", "THAWED")]
    master.run("thaw_containers", "common", "static-pods")
    assert [file.read_text() for file in states] == ["THAWED\n", "THAWED"]
