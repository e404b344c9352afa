"""Settings and objects for the tests of what runs inside the cluster."""

import yaml

from kubewright import pki

CA = pki.authority("a CA for tests").public
PASSWORD = 'a "cloud" pass\\word; #1'
CLOUD = {
    "addons.vsphereCloudProvider": True,
    "cloudAccount.user": "cloud@vsphere.local",
    "cloudAccount.server": "vcenter.example.com",
    "cloudAccount.ca": CA,
    "cloudPassword": PASSWORD,
}
CSI = CLOUD | {"addons.vsphereCsi": True}
OIDC = {"oidc.issuerUrl": "https://login.example.com/staff/", "oidc.clientId": "kubernetes"}


def without(edits, key):
    return {other: value for other, value in edits.items() if other != key}


def thing(kind, name, namespace=None, api="v1", **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | body.pop("metadata", {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def widgets(*versions):
    """The definition of the kind Widget."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [{"name": name, "served": True, "storage": name == "v1", "schema": schema} for name in versions]
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "shop.test", "scope": "Namespaced", "names": names, "versions": served}
    return thing("CustomResourceDefinition", "widgets.shop.test", api="apiextensions.k8s.io/v1", spec=spec)


def write(file, *objects):
    file.write_text(yaml.safe_dump_all(objects))
    return str(file)
