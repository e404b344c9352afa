"""One master with log-in by OIDC, the user's manifests and flannel on another port."""

import base64
import json

import pytest
from tests.e2e import issuer as oidc
from tests.e2e.stack import eventually, succeeded
from tests.support.configs import config, planned
from tests.support.inside import CSI, thing, widgets, write

from kubewright.render.addons import addon_objects

pytestmark = pytest.mark.e2e

SHOP = thing("Namespace", "shop")
PASSWORDS = ("first-password-of-the-shop", "second-password-of-the-shop")


def widget(version, size):
    return thing("Widget", "blue", "shop", api=f"shop.test/{version}", spec={"size": size})


def secret(password):
    return thing("Secret", "till", "shop", stringData={"password": password})


def viewers(role):
    roles = "rbac.authorization.k8s.io"
    return thing(
        "RoleBinding", "clerks", "shop", api=f"{roles}/v1", roleRef={"kind": "ClusterRole", "name": role}
    )


def claim(namespace):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("PersistentVolumeClaim", "data", namespace, spec=wanted)


def storage_class(policy):
    return thing(
        "StorageClass", "slow", api="storage.k8s.io/v1", provisioner="shop.test/x", reclaimPolicy=policy
    )


@pytest.fixture(scope="module")
def issuer(lab, tmp_path_factory):
    with oidc.running(tmp_path_factory.mktemp("issuer")) as running:
        yield running


@pytest.fixture(scope="module")
def stack(new_stack, project, issuer):
    stack = new_stack("inside", project=project).shrink()
    (project / "manifests").mkdir()
    write(
        project / "manifests/a.yaml",
        widget("v1", 1),
        secret(PASSWORDS[0]),
        storage_class("Delete"),
        claim(None),
    )
    write(
        project / "manifests/b.yaml",
        thing("ConfigMap", "menu", "shop"),
        widgets("v1", "v2"),
        SHOP,
        viewers("view"),
    )
    write(project / "manifests/c.yaml", thing("Namespace", "default", metadata={"labels": {"team": "shop"}}))
    log_in = {"issuerUrl": issuer.url, "clientId": "k8s", "ca": issuer.ca, "groupsPrefix": "-"}
    log_in |= {"requiredClaims": {"staff": "yes"}, "roles": {"view": ["clerks"]}}
    stack.config.update(docker=False, flannel={"port": 8475}, manifests=["manifests"], oidc=log_in)
    stack.up()
    return stack


@pytest.fixture
def as_user(stack, issuer):
    def kubectl(*args, **claims):
        token = issuer.token(**{"sub": "u1", "aud": "k8s", "staff": "yes"} | claims)
        stack.kubectl("config", "set-credentials", "oidc", f"--token={token}")
        return stack.try_kubectl("--user=oidc", *args)

    return kubectl


def who(as_user, **claims):
    return json.loads(succeeded(as_user("auth", "whoami", "--output=json", **claims)))["status"]["userInfo"]


def test_flannel_uses_the_port(stack):
    assert "dstport 8475" in stack.on("cp1", "ip -details link show flannel.1")


@pytest.mark.slow
def test_flannel_keeps_the_port(stack):
    stack.config["flannel"] = {"port": 8476}
    refusal = stack.refused()
    stack.config["flannel"] = {"port": 8475}
    assert "Set it back to {backend: vxlan, port: 8475}" in refusal


def test_the_issuers_token_logs_in_with_its_groups_role(as_user):
    assert eventually(lambda: who(as_user), 60)["username"] == "oidc:u1"
    assert "coredns" in succeeded(as_user("get", "pods", "--all-namespaces", groups=["clerks"]))
    assert "Forbidden" in as_user("get", "secrets", groups=["clerks"]).stderr
    assert "Forbidden" in as_user("get", "pods", groups=["others"]).stderr


@pytest.mark.parametrize(
    "wrong", [{"key": oidc.new_key()}, {"aud": "other"}, {"staff": "no"}, {"groups": ["system:masters"]}]
)
def test_a_wrong_token_is_refused(as_user, wrong):
    assert "Unauthorized" in as_user("auth", "whoami", **wrong).stderr


def test_the_api_accepts_the_objects_of_the_cloud_provider_and_the_driver(stack):
    addons = addon_objects(planned(config(CSI | {"storage.topologyCategories": ["zone"]})))
    items = addons["vsphereCloudProvider"] + addons["vsphereCsi"]
    flags = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
    output = stack.kubectl(
        "apply", *flags, stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )
    assert output.count("(server dry run)") == len(items)


def test_the_manifests_are_applied(stack):
    assert stack.get("widget", "blue", "--namespace=shop")["spec"] == {"size": 1}
    assert stack.get("namespace", "default")["metadata"]["labels"]["team"] == "shop"


@pytest.mark.slow
def test_edits_of_the_manifests_and_the_log_in(stack, as_user):
    before = stack.get("widget", "blue", "--namespace=shop")
    data = stack.get("pvc", "data")["metadata"]["uid"]
    folder = stack.project / "manifests"
    write(folder / "a.yaml", secret(PASSWORDS[1]), storage_class("Retain"), claim("default"))
    write(folder / "d.yaml", thing("ConfigMap", "new", "depot"), thing("Namespace", "depot"))
    write(folder / "b.yaml", widget("v2", 2), widgets("v1", "v2"), SHOP, viewers("edit"))
    (folder / "c.yaml").unlink()
    stack.config["oidc"] |= {"usernamePrefix": "staff:", "roles": {}}
    assert "delete ConfigMap shop/menu, Namespace default" in succeeded(stack.pulumi("preview", "--diff"))
    stack.up()

    after = stack.get("widget", "blue", "--namespace=shop")
    assert (after["spec"], after["metadata"]["uid"]) == ({"size": 2}, before["metadata"]["uid"])
    assert (
        base64.b64decode(stack.get("secret", "till", "-nshop")["data"]["password"]).decode() == PASSWORDS[1]
    )
    assert stack.get("rolebinding", "clerks", "-nshop")["roleRef"]["name"] == "edit"
    assert stack.get("pvc", "data")["metadata"]["uid"] == data
    assert stack.get("storageclass", "slow")["reclaimPolicy"] == "Retain"
    assert "NotFound" in stack.try_kubectl("get", "configmap", "menu", "--namespace=shop").stderr
    assert eventually(lambda: who(as_user), 60)["username"] == "staff:u1"
    assert "Forbidden" in as_user("get", "pods", groups=["clerks"]).stderr


@pytest.mark.slow
def test_a_restore_brings_back_no_revoked_role_and_stops_at_no_manifest(stack):
    stack.config["oidc"]["roles"] = {"view": ["clerks"], "edit": ["clerks"]}
    stack.up()
    snapshot = stack.kubewright("backup").strip()
    del stack.config["oidc"]["roles"]["edit"]
    write(stack.project / "manifests/a.yaml", secret(PASSWORDS[0]), storage_class("Delete"), claim(None))
    stack.up()

    stack.kubewright("restore", snapshot, "--yes")
    assert "StorageClass slow was not applied" in stack.outputs[-1]
    assert "NotFound" in stack.try_kubectl("get", "clusterrolebinding", "kubewright:oidc:edit").stderr
    assert (
        base64.b64decode(stack.get("secret", "till", "-nshop")["data"]["password"]) == PASSWORDS[0].encode()
    )
    stack.refresh()
    succeeded(stack.pulumi("up", "--yes"))
    assert stack.get("storageclass", "slow")["reclaimPolicy"] == "Delete"


def test_no_secret_shows(stack):
    seen = "".join([*stack.outputs, stack.stack_command("export")])
    forms = [*PASSWORDS, *(base64.b64encode(password.encode()).decode() for password in PASSWORDS)]
    assert [form for form in forms if form in seen] == []


@pytest.mark.slow
def test_status_and_destroy_need_no_files_and_destroy_no_api(stack):
    for file in (stack.project / "manifests").iterdir():
        file.unlink()
    assert list(stack.status()["nodes"]) == ["cp1"]
    stack.power("power_off", "cp1")
    stack.destroy()
    assert stack.machines() == {}
