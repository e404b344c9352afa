"""The resources of a new cluster."""

import base64
import json

import pulumi
import pytest
from tests.program.engine import COMMAND, TEMPLATE, VM, is_secret, run, without_secrets
from tests.support.configs import config
from tests.support.golden import assert_golden

MASTERS, NODES = ["cp1", "cp2", "cp3"], ["cp1", "cp2", "cp3", "w1", "w2"]
RULE = "vsphere:index/computeClusterVmAntiAffinityRule:ComputeClusterVmAntiAffinityRule"
NO_ADDONS = {"addons": {"flannel": False, "kubeRouter": False, "kubeDns": False}}


def test_urns_stay_as_they_are(founded):
    lines = sorted(urn.split("::", 2)[2] for urn in founded.by_urn)
    assert_golden(__file__, "urns.txt", "\n".join(lines) + "\n")


def test_machines_are_cloned_and_installed_all_at_once(founded):
    for node in NODES:
        awaited = {name.split("/")[1] for name in founded.waits_for(f"k8s/{node}/install")}
        assert awaited & {*NODES} == {node}


def test_trust_and_the_record_are_stored_before_a_machine_exists(founded):
    assert {"k8s/ssh.1", "k8s/etcd-ca.1", "k8s/begin", "k8s/w1/record"} <= founded.waits_for("k8s/w1/machine")


def test_masters_come_in_a_row_and_then_the_workers(founded):
    row = [f"{master}/etcd" for master in MASTERS] + ["founded"]
    row += [f"{master}/{step}" for master in MASTERS for step in ("control-plane", "kubelet")]
    row += ["serving", "w2/kubelet", "ready"]
    for place, name in enumerate(row):
        assert {f"k8s/{earlier}" for earlier in row[:place]} <= founded.waits_for(f"k8s/{name}")
    assert "k8s/w1/kubelet" not in founded.waits_for("k8s/w2/kubelet")


def test_steps_rerun_with_their_machine_and_have_no_delete_script(founded):
    steps = founded.of_type(COMMAND)
    assert len(steps) == 3 * 5 + 2 * 2
    for name, step in steps.items():
        assert founded[f"{name.rpartition('/')[0]}/machine"].outputs["moid"] in step.inputs["triggers"]
        assert sorted(step.request.ignoreChanges) == ["connection", "create", "stdin"]
        assert not {"delete", "update", "environment"} & set(step.inputs)


def test_a_machine_is_deleted_before_its_replacement_takes_its_address(founded):
    assert [vm.request.deleteBeforeReplace for vm in founded.of_type(VM).values()] == [True] * 5


def test_only_the_first_step_trusts_the_key_in_guestinfo(founded):
    for node in NODES:
        userdata = base64.b64decode(
            founded[f"k8s/{node}/machine"].inputs["extraConfig"]["guestinfo.userdata"]
        )
        boot_key = json.loads(userdata.partition(b"\n")[2])["ssh_keys"]["ecdsa_public"]
        lasting_key = founded[f"k8s/{node}/install"].job["files/etc/ssh/ssh_host_ed25519_key.pub"].strip()
        for name, step in founded.of_type(COMMAND).items():
            if name.startswith(f"k8s/{node}/"):
                pinned = boot_key if name.endswith("/install") else lasting_key
                assert step.inputs["connection"]["hostKey"] == pinned


def test_keys_travel_only_as_secrets(founded):
    clear = json.dumps([without_secrets(r.marked, lambda _: None) for r in founded.by_urn.values()])
    stashes = founded.of_type("pulumi:index:Stash")
    credentials = [stash for name, stash in stashes.items() if name.endswith(".1")]
    assert len(credentials) == 8
    for credential in credentials:
        private = credential.inputs["input"]["private"]
        assert max(private.splitlines(), key=len) not in clear
    assert "PRIVATE KEY" not in clear
    # These hold keys in an encoding that a search would miss.
    for token, key in [
        (COMMAND, "stdin"),
        (VM, "extraConfig"),
        ("pulumi:providers:kubernetes", "kubeconfig"),
    ]:
        assert {is_secret(resource.marked[key]) for resource in founded.of_type(token).values()} == {True}


def test_a_worker_gets_no_key_of_an_authority(founded):
    given = "".join(
        text for step in ("install", "kubelet") for text in founded[f"k8s/w1/{step}"].job.values()
    )
    for name in ("kubernetes-ca", "front-proxy-ca", "etcd-ca", "service-account", "secrets-key", "ssh"):
        assert founded[f"k8s/{name}.1"].inputs["input"]["private"] not in given


def test_add_ons_use_the_clusters_own_provider_and_go_with_the_cluster(founded):
    provider = founded["k8s/kubernetes"]
    assert json.loads(provider.inputs["kubeconfig"])["clusters"][0]["cluster"]["server"].endswith(".10:6443")
    assert provider.inputs["clusterIdentifier"] == "kubewright-test-k8s"
    assert "k8s/serving" in founded.waits_for("k8s/kubernetes")
    objects = [r.request for r in founded.by_urn.values() if r.request.type.startswith("kubernetes:")]
    assert {request.provider.rpartition("::")[0] for request in objects} == {provider.urn}
    assert {request.deletedWith for request in objects} == {founded["k8s/begin"].urn}
    assert {"k8s/flannel", "k8s/kube-router", "k8s/coredns", "k8s/kured"} <= founded.waits_for("k8s/ready")


def test_the_rule_holds_the_masters_alone(founded):
    ids = founded["k8s/masters-apart.id-of-prod"].inputs["virtualMachineIds"]
    assert [identifier.split("/")[1] for identifier in ids] == MASTERS


def test_add_ons_and_the_rule_can_be_switched_off():
    bare = run(config(NO_ADDONS | {"controlPlane.antiAffinity": False}, masters="cp1 cp2", workers=""))
    assert not [
        r.urn for r in bare.by_urn.values() if "kubernetes" in r.request.type or r.request.type == RULE
    ]


@pytest.mark.parametrize("count", [1, 5])
def test_masters_alone_found_one_etcd_and_take_pods(count):
    names = [f"cp{number + 1}" for number in range(count)]
    made = run(config(NO_ADDONS, masters=" ".join(names), workers=""))
    (founders,) = {made[f"k8s/{name}/etcd"].job["inputs/founders"] for name in names}
    assert founders.count(":2380") == count
    assert "NoSchedule" not in made["k8s/cp1/kubelet"].job["files/etc/kubernetes/kubelet-config.yaml"]
    assert bool(made.of_type(RULE)) == (count > 1)


def test_clusters_and_stacks_share_no_name_and_no_trust():
    small = config(NO_ADDONS, masters="cp1", workers="")
    first, second = run(small, clusters=["a", "a-b"]), run(small, clusters=["a"], stack_name="other")
    machines = [vm.inputs for made in (first, second) for vm in made.of_type(VM).values()]
    assert len({vm["name"] for vm in machines}) == len({vm["folder"] for vm in machines}) == 3
    again = run(small, clusters=["a", "a-b"], after=first)
    assert again["a/ssh.1"].inputs == first["a/ssh.1"].inputs != again["a-b/ssh.1"].inputs


@pytest.mark.parametrize(
    ("edits", "missing", "keys"),
    [
        ({}, ["dc"], ["placement.datacenter"]),
        ({}, ["vsan", "nodes", "debian"], ["placement.datastore", "network.portGroup", "placement.template"]),
        ({"controlPlane.diskGib": 20}, ["prod"], ["placement.computeCluster", "controlPlane.diskGib"]),
    ],
)
def test_what_vcenter_lacks_is_reported_together_under_its_keys(edits, missing, keys):
    with pytest.raises(pulumi.RunError) as raised:
        run(config(edits), missing=missing)
    assert [line.split(":")[0].strip() for line in str(raised.value).splitlines()[1:]] == keys


@pytest.mark.parametrize(
    ("key", "value", "cause"), [("vappTransports", ["iso"], "has vApp options"), ("disks", [], "has 0 disks")]
)
def test_a_template_that_cannot_work_is_refused(monkeypatch, key, value, cause):
    monkeypatch.setitem(TEMPLATE, key, value)
    with pytest.raises(pulumi.RunError, match=f"placement.template: {cause}"):
        run(config())
