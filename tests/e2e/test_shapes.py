"""Other clusters than the dev stack's, and what vCenter refuses."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.e2e.stack import ROOT, address, eventually, run, succeeded

from kubewright_lab import certificates
from kubewright_lab.vcenter import VCenter

pytestmark = pytest.mark.e2e


def small(stack, *numbers, floating):
    stack.config.update(docker=False, workerPools={})
    stack.config["controlPlane"] = {
        "virtualIp": address(floating),
        "nodes": {f"cp{place}": address(number) for place, number in enumerate(numbers, 1)},
    }
    return stack


def test_bad_config_is_refused_in_the_preview_before_any_vm_exists(new_stack):
    stack = new_stack("bad")
    stack.config["kubernetesVerison"] = "v1.34.3"
    stack.masters["virtualIp"] = address(11)
    stack.pools["general"]["memoryGb"] = 8
    assert "Pulumi.bad.yaml has 3 problems" in stack.up_fails()
    assert stack.machines() == {}


def test_names_that_vcenter_lacks_are_reported_under_their_keys(new_stack):
    stack = new_stack("names")
    stack.config["placement"].update(computeCluster="a", datastore="b", template="c")
    stack.config["network"]["portGroup"] = "d"
    refusal = stack.refused()
    for key in ("placement.computeCluster", "placement.datastore", "placement.template", "network.portGroup"):
        assert f"{key}: vCenter has no " in refusal


def test_vcenters_certificate_is_verified(new_stack, monkeypatch, tmp_path):
    stack = new_stack("untrusted")
    bundle = (certificates.FOLDER / certificates.BUNDLE).read_text()
    (tmp_path / "others.pem").write_text(
        bundle.replace((certificates.FOLDER / certificates.CA).read_text(), "")
    )
    monkeypatch.setattr(certificates, "BUNDLE", tmp_path / "others.pem")
    assert re.search("certificate (verify failed|signed by unknown authority)", stack.refused())


@pytest.mark.slow
def test_two_clusters_in_one_stack_beside_another_stack(new_stack, tmp_path):
    shutil.copy(ROOT / "tests/e2e/two_clusters/__main__.py", tmp_path)
    shutil.copy(ROOT / "Pulumi.yaml", tmp_path)
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    pair = small(new_stack("pair", project=tmp_path), 51, floating=50)
    other = small(new_stack("other"), 71, floating=70)
    pair.up()
    other.up()
    assert pair.ready_nodes() == other.ready_nodes() == ["cp1"]
    pair.save_kubeconfig("bare")
    assert pair.nodes()["cp1"]["status"]["addresses"][0]["address"] == address(61)
    assert pair.kubectl("get", "daemonsets,deployments", "-A", "-o", "name") == "daemonset.apps/kube-proxy\n"
    pair.destroy()
    with VCenter() as vcenter:
        assert vcenter.folders() == ["kubewright-other-k8s"]
    assert other.ready_nodes() == ["cp1"]
    other.destroy()


@pytest.mark.slow
def test_five_masters_are_founded_with_no_drs_rule(new_stack):
    stack = small(new_stack("five"), 11, 12, 13, 14, 15, floating=10)
    stack.masters["antiAffinity"] = False
    stack.up()
    assert stack.healthy_members("cp5") == stack.ready_nodes() == ["cp1", "cp2", "cp3", "cp4", "cp5"]
    with VCenter() as vcenter:
        assert vcenter.rules() == {}
    stack.destroy()


@pytest.mark.slow
def test_a_master_that_dies_during_an_upgrade_is_replaced(new_stack):
    stack = small(new_stack("midway"), 11, 12, 13, floating=10)
    stack.config["kubernetesVersion"] = "v1.33.4"
    stack.up()
    stack.config["kubernetesVersion"] = "v1.34.3"
    stack.on("cp2", "mv /usr/local/bin/kubeadm /tmp; mkdir -p /usr/local/bin/kubeadm/stuck")
    assert "cp2: control-plane" in stack.up_fails()
    stack.power("power_off", "cp2")
    stack.config["kubernetesVersion"] = "v1.33.4"
    assert "is a downgrade" in stack.refused()
    stack.config["kubernetesVersion"] = "v1.34.3"
    stack.masters["nodes"]["cp2"] = {"address": address(12), "generation": 2}
    stack.up()
    assert stack.healthy_members("cp2") == stack.ready_nodes() == ["cp1", "cp2", "cp3"]
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in stack.nodes().values()} == {"v1.34.3"}
    stack.destroy()


@pytest.mark.slow
def test_a_lone_master_that_loses_power_between_old_and_new_manifests_comes_back_unaided(new_stack):
    stack = small(new_stack("between"), 11, floating=10)
    stack.up()
    stack.set_flag("apiServer", "event-ttl", "2h")
    manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
    withdrawn = f"timeout 120 sh -c 'while test -e {manifest}; do sleep 0.05; done'"
    with ThreadPoolExecutor(1) as pool:
        update = pool.submit(stack.up_fails)
        stack.on("cp1", f"{withdrawn}; pkill -STOP -f 'steps/control-[p]lane'")
        stack.power("power_off", "cp1")
        stack.power("power_on", "cp1")
    assert "cp1/control-plane" in update.result()
    eventually(lambda: stack.kubectl("get", "--raw", "/readyz") == "ok")
    assert "--event-ttl" not in stack.on("cp1", f"cat {manifest}")
    stack.up()
    assert stack.ready_nodes() == ["cp1"]
    assert "--event-ttl=2h" in stack.on("cp1", f"cat {manifest}")
    stack.destroy()


@pytest.mark.slow
def test_a_supported_version_is_created_and_upgraded_to_the_next(new_stack):
    succeeded(
        run(["kubewright", "lab", "start", "--kubernetes=v1.36.3", "--kubernetes=v1.37.2"], seconds=5400)
    )
    stack = new_stack("current")
    for version in ("v1.36.3", "v1.37.2"):
        stack.config["kubernetesVersion"] = version
        stack.up()
        assert len(stack.ready_nodes()) == 5
        assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in stack.nodes().values()} == {version}
        pod = eventually(lambda: stack.get("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns")["items"])[0]
        assert "CoreDNS" in stack.kubectl("logs", "-n", "kube-system", pod["metadata"]["name"])
    stack.destroy()
