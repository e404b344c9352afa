"""What the scenarios run on a cluster."""

import functools
import itertools

from tests.e2e.stack import eventually

IMAGE = "docker.io/library/busybox:lab"


def pod(name, node):
    container = {"name": "main", "image": IMAGE, "command": ["sh", "-c", f"echo {name} is here; sleep 1d"]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0},
    }


def web(name, replicas, available=None, **placement):
    """A Deployment and a Service that say `hello`, and with `available` a disruption budget."""
    labels = {"app": name}
    serve = "echo hello > /tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"
    container = {
        "name": "main",
        "image": IMAGE,
        "command": ["sh", "-c", serve],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
        # As any service must: it goes on serving until every node has stopped sending to it.
        "lifecycle": {"preStop": {"sleep": {"seconds": 8}}},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container], **placement}}
    selector = {"matchLabels": labels}
    specs = [
        ("apps/v1", "Deployment", {"replicas": replicas, "selector": selector, "template": template}),
        ("v1", "Service", {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}),
    ]
    if available:
        specs.append(("policy/v1", "PodDisruptionBudget", {"minAvailable": available, "selector": selector}))
    return [
        {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}
        for version, kind, spec in specs
    ]


def deploy(stack, name, *args, **kwargs):
    stack.apply(*web(name, *args, **kwargs))
    stack.kubectl("rollout", "status", f"deployment/{name}", "--timeout=120s")


def start(stack, name, node):
    stack.apply(pod(name, node))
    stack.kubectl("wait", f"pod/{name}", "--for=condition=Ready", "--timeout=120s")


def reaches(stack, client, service):
    url = f"http://{service}.default.svc.cluster.local"
    return (
        stack.try_kubectl("exec", client, "--", "wget", "-q", "-T", "2", "-O", "-", url).stdout == "hello\n"
    )


def assert_network_works(stack, *nodes):
    """A pod on each node finds a Service by name, and reaches its pod on each other node."""
    anywhere = [{"operator": "Exists"}]
    stack.apply(*(pod(f"client-{node}", node) for node in nodes))
    for node in nodes:
        stack.apply(*web(f"web-{node}", 1, nodeName=node, tolerations=anywhere))
    for client, server in itertools.permutations(nodes, 2):
        eventually(functools.partial(reaches, stack, f"client-{client}", f"web-{server}"))
