"""How add-ons and the user's manifests become resources."""

import json

import pulumi
import pytest
from tests.program.engine import differences, run, without_secrets
from tests.support.configs import config
from tests.support.inside import CSI, thing, widgets, write

from kubewright.operations.stack import Stack

SECRET = thing("Secret", "key", "shop", stringData={"key": "hunter2"})
HOOK = thing("ValidatingWebhookConfiguration", "hook", api="admissionregistration.k8s.io/v1")


def small(edits):
    return config(edits, masters="cp1", workers="")


@pytest.fixture
def applied(tmp_path):
    def apply(*objects, after=None, edits=None):
        return run(small({"manifests": [write(tmp_path / "m.yaml", *objects)]} | (edits or {})), after=after)

    return apply


def in_clear(result):
    return json.dumps([without_secrets(resource.marked, lambda _: "") for resource in result.by_urn.values()])


def test_order(applied):
    result = applied(
        HOOK,
        thing("Deployment", "web", "shop", api="apps/v1"),
        thing("Widget", "blue", "shop", api="shop.test/v1"),
        SECRET,
        widgets("v1"),
        thing("Namespace", "shop"),
    )
    assert {"k8s/shop", "k8s/widgets.shop.test", "k8s/flannel"} < result.waits_for("k8s/shop/blue")
    assert "k8s/shop/key" in result.waits_for("k8s/shop/web")
    assert "k8s/shop/web" in result.waits_for("k8s/hook")
    assert "k8s/hook" in result.waits_for("k8s/ready")
    assert result["k8s/hook"].request.deletedWith == result["k8s/begin"].urn


def test_an_edit_of_a_secret_changes_it_alone_and_shows_nowhere(applied):
    first = applied(SECRET)
    assert differences(first, applied(SECRET, after=first)) == set()
    second = applied(SECRET | {"stringData": {"key": "hunter3"}}, after=first)
    assert differences(first, second) == {"begin", "prepare", "shop/key", "ready"}
    assert "hunter" not in in_clear(first) + in_clear(second)


def test_a_new_password_restarts_the_pods_that_use_it_and_shows_nowhere():
    first = run(small(CSI))
    second = run(small(CSI | {"cloudPassword": "hunter2"}), after=first)
    assert differences(first, second) - {"begin", "spec", "prepare", "ready"} == {
        *("vsphere-cloud-provider-account", "vsphere-cloud-provider"),
        *("vsphere-csi-account", "vsphere-csi-controller"),
    }
    assert "hunter" not in in_clear(second)
    flags = [text for name, text in first["k8s/cp1/kubelet"].job.items() if name.endswith("flags.conf")]
    assert "--provider-id=vsphere://k8s/cp1/machine" in flags[0]


def test_an_object_stays_the_same_resource_however_it_is_written(applied):
    first = applied(thing("Widget", "blue", api="shop.test/v1"))
    second = applied(thing("Widget", "blue", "default", api="shop.test/v2"), after=first)
    (alias,) = second["k8s/default/blue"].request.aliases
    assert alias.spec.type == first["k8s/default/blue"].request.type


def test_an_add_ons_object_can_become_the_users(applied):
    own = thing("Service", "kube-dns", "kube-system")
    assert (
        applied(own, edits={"addons.kubeDns": False})["k8s/kube-dns"].urn
        == run(small({}))["k8s/kube-dns"].urn
    )
    with pytest.raises(pulumi.RunError, match=r"m.yaml:1: Service kube-system/kube-dns belongs to kubeDns"):
        applied(own)


def test_own_annotations_are_kept_and_can_ask_for_a_wait(applied):
    own = {"pulumi.com/waitFor": "condition=Available", "mine": "1"}
    result = applied(thing("Deployment", "web", api="apps/v1", metadata={"annotations": own}))
    annotations = result["k8s/default/web"].inputs["metadata"]["annotations"]
    assert own.items() < annotations.items()
    assert "pulumi.com/skipAwait" not in annotations


def test_no_name_is_taken_for_one_of_the_stacks_records(applied):
    objects = [
        thing("ConfigMap", "record", "shop"),
        thing("Namespace", "ready"),
        thing("Role", "a::b", api="r/v1"),
    ]
    first = applied(*objects)
    assert differences(first, applied(*objects, after=first)) == set()


def test_commands_need_no_files(applied, tmp_path):
    export = applied(SECRET).export()
    (tmp_path / "m.yaml").unlink()
    plan = Stack(export).plan
    assert list(plan.cluster.inside.manifests) == ["Secret shop/key"]
    assert not plan.has_work


@pytest.mark.parametrize(
    ("edit", "preview", "spared"),
    [({"storagePolicy": "gold"}, True, True), ({"storagePolicy": "gold"}, False, False), ({}, True, False)],
)
def test_a_preview_spares_the_dry_run_of_a_replaced_storage_class(monkeypatch, edit, preview, spared):
    first = run(small(CSI))
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: preview)
    annotations = run(small(CSI | {"storage": edit}), after=first)["k8s/vsphere"].inputs["metadata"][
        "annotations"
    ]
    assert (pulumi.runtime.rpc.UNKNOWN in annotations.values()) == spared
