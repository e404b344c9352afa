"""Edits of the pod network, log-in, the cloud provider and volumes."""

from dataclasses import replace

import pytest
from tests.support.configs import built, config, planned
from tests.support.inside import CA, CLOUD, CSI, OIDC, PASSWORD, thing, without

from kubewright.plan import inside, words
from kubewright.plan.planner import outcome, plan
from kubewright.plan.records import Deployed
from kubewright.problems import Refused
from kubewright.spec import inside_rules
from kubewright.spec.manifests import Manifest
from kubewright.spec.parse import parse, parse_stack

PROXY = {"proxy.url": "http://198.51.100.3:3128", "proxy.user": "k8s", "proxyPassword": "secret"}


def change(before, after):
    return planned(config(after), built(config(before)))


def keys(attempt):
    with pytest.raises(Refused) as caught:
        attempt()
    return [problem.key for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"flannel": {"backend": "udp"}}, ["flannel.backend"]),
        ({"flannel": {"port": 70000}}, ["flannel.port"]),
        ({"flannel": {"backend": "host-gw", "port": 1}}, ["flannel.port"]),
        ({"flannel.port": 8475, "addons.flannel": False}, ["flannel"]),
        ({"oidc.roles": {"view": ["a"]}}, ["oidc.issuerUrl", "oidc.clientId"]),
        (OIDC | {"oidc.issuerUrl": "http://login.example.com"}, ["oidc.issuerUrl"]),
        (OIDC | {"oidc.groupsPrefix": "system:"}, ["oidc.groupsPrefix"]),
        (OIDC | {"oidc.ca": "ca.pem"}, ["oidc.ca"]),
        (OIDC | {"oidc.roles": {"view": []}}, ["oidc.roles.view"]),
        (OIDC | {"extraArgs.apiServer.oidc-client-id": "a"}, ["extraArgs.apiServer.oidc-client-id"]),
        ({"addons.vsphereCloudProvider": True}, ["cloudAccount.user", "cloudPassword"]),
        (without(CLOUD, "cloudAccount.server"), ["cloudAccount.server"]),
        (CLOUD | {"cloudAccount.server": "vcenter:99999"}, ["cloudAccount.server"]),
        (CSI | {"cloudAccount.user": "cloud"}, ["cloudAccount.user"]),
        (CLOUD | {"versions.vsphereCloudProvider": "v1.33.0"}, ["versions.vsphereCloudProvider"]),
        (CLOUD | {"extraArgs.kubelet.provider-id": "a"}, ["extraArgs.kubelet.provider-id"]),
        (CLOUD | {"storage.reclaimPolicy": "Retain"}, ["storage"]),
        (CLOUD | {"placement.datacenter": "Cork, Ireland"}, ["placement.datacenter"]),
        ({"addons.vsphereCsi": True}, ["addons.vsphereCsi"]),
        ({"cloudAccount.user": "a@b"}, ["cloudAccount"]),
    ],
)
def test_bad_settings(edits, expected):
    assert keys(lambda: parse(config(edits))) == expected


def test_the_account_is_on_the_providers_server_and_is_not_the_providers():
    own = config(without(CLOUD, "cloudAccount.server"))
    stack = {f"kubewright:{key}": value for key, value in own.items()} | {"vsphere:vsphereServer": "vc:8443"}
    secret = ["kubewright:cloudPassword"]
    assert parse_stack(stack, secret).cloud_account.host_and_port == ("vc", 8443)
    assert keys(lambda: parse_stack(stack | {"vsphere:user": "Cloud@vsphere.local"}, secret)) == [
        "cloudAccount.user"
    ]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (CSI | OIDC, []),
        (without(CLOUD, "cloudAccount.ca"), ["cloudAccount.ca"]),
        (without(CLOUD, "cloudAccount.ca") | {"trustedCas": CA}, []),
        (OIDC | PROXY, ["oidc.issuerUrl"]),
        (OIDC | PROXY | {"proxy.noProxy": [".example.com"]}, []),
    ],
)
def test_warnings(edits, expected):
    assert [problem.key for problem in inside_rules.warnings(parse(config(edits)))] == expected


@pytest.mark.parametrize("new", [{"flannel.port": 8475}, {"flannel.backend": "host-gw"}])
def test_flannel_changes_only_before_the_cluster_is_ready_or_by_way_of_an_outage(new):
    running = built(config())
    assert keys(lambda: planned(config(new), running)) == ["flannel"]
    assert planned(config(new), replace(running, ready=None)).has_work
    assert "switch on flannel" in words.summary(change({"addons.flannel": False}, new))


def test_the_volumes_topology_is_fixed():
    assert keys(lambda: change(CSI, CSI | {"storage.topologyCategories": ["zone"]})) == [
        "storage.topologyCategories"
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, OIDC, "reconfigure cp1, cp2, cp3 in turn"),
        (OIDC, OIDC | {"oidc.groupsClaim": "teams"}, "reconfigure cp1, cp2, cp3 in turn"),
        (OIDC, OIDC | {"oidc.roles": {"view": ["a"]}}, "change the roles of OIDC groups"),
        (CLOUD, CLOUD | {"cloudAccount.user": "b@c"}, "change the cloud provider's settings"),
        (CLOUD, CSI, "switch on vsphereCsi"),
        (CSI, CSI | {"storage.storagePolicy": "gold"}, "change the StorageClass"),
        (
            {},
            CLOUD,
            "reconfigure cp1, cp2, cp3 in turn; "
            "reconfigure w1, w2 in pool general, drained first, 1 at a time; switch on vsphereCloudProvider",
        ),
    ],
)
def test_words(before, after, expected):
    assert words.summary(change(before, after)) == expected


@pytest.mark.parametrize("edit", [PROXY, {"trustedCas": CA}])
def test_api_servers_restart_for_the_way_to_the_issuer_only_if_there_is_one(edit):
    assert [change(base, base | edit).masters[0].disruptive for base in (OIDC, {})] == [True, False]


def test_the_cloud_provider_follows_an_upgrade():
    upgrade = {"kubernetesVersion": "v1.37.2"}
    assert "vsphereCloudProvider v1.36.0 -> v1.37.0" in words.summary(change(CLOUD, CLOUD | upgrade))
    assert "vsphere" not in words.summary(change({}, upgrade))


def test_the_drivers_end_is_checked_also_after_an_update_that_did_not_finish():
    assert [inside.drops_csi(change(*pair)) for pair in [(CSI, CLOUD), (CSI, CSI), (CLOUD, {})]] == [
        True,
        False,
        False,
    ]
    half_on = replace(built(config(CSI)), ready=built(config(CLOUD)).ready)
    assert inside.drops_csi(planned(config(CLOUD), half_on))


def edit_of_manifests(before, after):
    spec = parse(config())
    running = outcome(plan(Deployed(), spec, manifests=[Manifest("m.yaml:1", before)]))
    return words.summary(plan(running, spec, manifests=[Manifest("m.yaml:1", after)]))


def test_a_claim_can_grow_and_is_never_replaced():
    def claim(size, kind):
        wanted = {"storageClassName": kind, "resources": {"requests": {"storage": size}}}
        return thing("PersistentVolumeClaim", "data", spec=wanted)

    assert (
        edit_of_manifests(claim("1Gi", "a"), claim("2Gi", "a")) == "update PersistentVolumeClaim default/data"
    )
    assert keys(lambda: edit_of_manifests(claim("1Gi", "a"), claim("1Gi", "b"))) == ["manifests"]


def test_an_object_moves_to_another_namespace_only_if_its_kind_is_known_to_have_them():
    moved = edit_of_manifests(thing("ConfigMap", "a", "x"), thing("ConfigMap", "a", "y"))
    assert moved == "create ConfigMap y/a; delete ConfigMap x/a"
    issuers = [thing("ClusterIssuer", "a", place, api="shop.test/v1") for place in ("x", None)]
    assert keys(lambda: edit_of_manifests(*issuers)) == ["manifests"]


def test_no_record_holds_the_password():
    assert PASSWORD[-6:] not in str(planned(config(CSI)).cluster.stored())
