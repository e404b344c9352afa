import re

import pytest
from tests.scripts.template import boot, give

from kubewright.job import static

LIBRARIES = ("common", "checks", "host", "software", "security-modules")


@pytest.mark.parametrize(
    ("staged", "kind"),
    [
        # The types that container-selinux gives to the same names in /usr/local/bin.
        ("containerd/{}/bin/containerd", "container_runtime_exec_t"),
        ("containerd/{}/bin/containerd-shim-runc-v2", "container_runtime_exec_t"),
        ("runc/{}/runc", "container_runtime_exec_t"),
        ("kubelet/{}/kubelet", "kubelet_exec_t"),
        ("containerd/{}/bin/ctr", "bin_t"),
        ("etcd/{}/etcd-v3.6.17-linux-amd64/etcd", "bin_t"),
        ("cni/{}/bridge", "bin_t"),
    ],
)
def test_a_program_is_labelled_as_a_draft_with_the_type_that_it_keeps(staged, kind):
    contexts = re.findall(r'\(filecon "(.+)" file \(system_u object_r (\w+)', static("selinux.cil"))
    for folder in (".draft/content", "v1.2.3"):
        path = f"/opt/kubewright/{staged.format(folder)}"
        assert [found for pattern, found in contexts if re.fullmatch(pattern, path)][-1] == kind


def test_permissive_is_a_choice_that_lasts_and_can_be_taken_back(node, trust):
    boot(node, "rocky", "10.0")
    for mode in ("permissive", "enforcing"):
        give(node, trust, {"selinux": mode})
        node.run("check_selinux; configure_selinux", *LIBRARIES)
        assert node.read("etc/selinux/config") == f"SELINUX={mode}\nSELINUXTYPE=targeted\n"
        assert node.calls("setenforce")[-1] == f"setenforce {mode}"


def test_selinux_is_refused_where_there_is_no_policy_for_containers(node, trust):
    give(boot(node), trust)
    node.file("sys/fs/selinux/enforce", "1")
    assert "RHEL, Rocky and Alma only" in node.run("check_selinux", *LIBRARIES, ok=False)


def test_apparmor_stays_on_and_lets_curl_download_and_containers_signal(node, trust):
    give(boot(node, "ubuntu", "26.04"), trust)
    node.file("proc/sys/kernel/apparmor_restrict_unprivileged_unconfined", "1")
    node.file("etc/apparmor.d/curl", "")
    node.file("etc/apparmor.d/local/curl", "/theirs r,")
    node.fake("aa-enabled")
    node.fake("apparmor_parser")
    node.run("configure_apparmor; configure_apparmor", *LIBRARIES)
    assert node.read("etc/apparmor.d/local/curl") == "/theirs r,\ninclude <local/kubewright-curl>\n"
    assert node.calls("apparmor_parser") == [f"apparmor_parser --replace {node.root}/etc/apparmor.d/curl"]
    assert node.calls(f"sysctl --quiet --load {node.root}/etc/sysctl.d/99-zz-kubewright-apparmor.conf")
