"""A user's data, to compare before and after."""

import uuid

NAMESPACE = "data"


def write(stack, *names):
    """A ConfigMap and a Secret of each name, with new contents."""
    items = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}]
    for name in names:
        for kind, key in (("ConfigMap", "data"), ("Secret", "stringData")):
            metadata = {"name": name, "namespace": NAMESPACE}
            items.append(
                {"apiVersion": "v1", "kind": kind, "metadata": metadata, key: {"a": uuid.uuid4().hex}}
            )
    stack.apply(*items)


def read(stack):
    items = stack.get("configmaps,secrets", "-n", NAMESPACE)["items"]
    found = {
        (item["kind"], item["metadata"]["name"]): (item["metadata"]["uid"], item["data"])
        for item in items
        if item["metadata"]["name"] != "kube-root-ca.crt"
    }
    assert found
    return found


def containers(stack, *selection):
    """Changes if any of these pods is replaced or restarts."""
    pods = stack.get("pods", *selection)["items"]
    assert pods
    return sorted(status["containerID"] for pod in pods for status in pod["status"]["containerStatuses"])


def revision(stack):
    return int(
        stack.kubectl("get", "--raw", "/api/v1/namespaces?limit=1")
        .split('"resourceVersion":"')[1]
        .split('"')[0]
    )
