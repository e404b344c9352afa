"""All that nodes and the cluster are given, for a reviewer to see when it changes."""

import base64
import json

import pytest
from tests.support.configs import config, planned
from tests.support.golden import assert_golden

from kubewright.pki import Pair
from kubewright.render import cloud_init, control_plane, etcd, host, keepalived, kubelet, software
from kubewright.render.addons import addon_objects
from kubewright.render.text import yaml

PLAN = planned(
    config(
        {
            "addons.kured": True,
            "controlPlane.certificateNames": ["k8s.example.com"],
            "extraArgs": {"apiServer": {"audit-log-maxage": "7"}, "kubelet": {"max-pods": "50"}},
            "workerPools.general.taints": ["team=web:NoSchedule"],
        }
    )
)
CP1, W1 = PLAN.changes["cp1"], PLAN.changes["w1"]
ADDRESS = CP1.wanted.identity.address

TEXTS = {
    "etcd.conf": lambda: etcd.settings("cp1", ADDRESS) + etcd.founders(PLAN),
    "kubeadm.yaml": lambda: control_plane.kubeadm_config(PLAN, "cp1", ADDRESS),
    "encryption.yaml": lambda: control_plane.encryption_config({2: Pair("", "NEW"), 1: Pair("", "OLD")}),
    "kubelet.yaml": lambda: kubelet.config(PLAN, W1),
    "keepalived.conf": lambda: keepalived.config(PLAN.spec.api_host, ADDRESS, PLAN.master_addresses),
    "containerd.toml": lambda: host.containerd_config(W1.wanted.host.runtime),
    "downloads.json": lambda: yaml(software.inputs(PLAN, CP1)),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text(name):
    assert_golden(__file__, name, TEXTS[name]())


@pytest.mark.parametrize("addon", PLAN.cluster.addons)
def test_add_on(addon):
    assert_golden(__file__, f"{addon}.yaml", yaml(*addon_objects(PLAN)[addon]))


def test_cloud_init(trust):
    guestinfo = cloud_init.guestinfo("w1", PLAN.birth(W1), W1.wanted.host.dns_servers, trust)
    metadata, userdata = (
        base64.b64decode(guestinfo[f"guestinfo.{k}data"]).decode() for k in ("meta", "user")
    )
    heading, _, body = userdata.partition("\n")
    settings = json.loads(body.replace(trust.in_use("ssh").public, "LOGIN KEY"))
    settings["ssh_keys"] = dict.fromkeys(settings["ssh_keys"], "BOOT KEY")
    assert_golden(__file__, "cloud-init.yaml", f"{metadata}---\n{heading}\n{yaml(settings)}")


def test_a_mirror_serves_every_download():
    plan = planned(config({"mirrors.files": "http://198.51.100.3/files/"}))
    urls = [
        url for line in software.inputs(plan, plan.changes["cp1"])["releases"] for url in line.split()[2:]
    ]
    assert {url.startswith("http://198.51.100.3/files/") and url.count("//") == 1 for url in urls} == {True}


def test_a_load_balancer_takes_the_place_of_keepalived(trust):
    plan = planned(config({"controlPlane.virtualIp": None, "controlPlane.endpoint": "lb.example.com:443"}))
    job = control_plane.control_plane_job(plan, plan.changes["cp1"], trust)
    assert job.inputs["keepalived"] == ""
    assert '"controlPlaneEndpoint": "lb.example.com:443"' in job.files["/etc/kubernetes/kubeadm.yaml"]
    assert "keepalived" not in host.install_job(plan, plan.changes["cp1"], trust).inputs["packages"]


def test_a_lone_master_does_not_multicast():
    assert f"unicast_peer {{\n    {PLAN.spec.api_host}\n" in keepalived.config(
        PLAN.spec.api_host, ADDRESS, [ADDRESS]
    )
