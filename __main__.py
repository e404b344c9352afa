"""One stack is one cluster, described by the `kubewright:` keys of Pulumi.<stack>.yaml."""

import atexit
import gc
import signal

import pulumi

import kubewright

# The engine interrupts the program when a step fails. Python's traceback for that would bury the cause.
signal.signal(signal.SIGINT, signal.SIG_DFL)
# Nearly all that the program makes lives until it ends, so the search for garbage mostly wastes time.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

cluster = kubewright.Cluster("k8s", kubewright.ClusterArgs.from_config())

pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("endpoint", cluster.endpoint)
pulumi.export("nodes", cluster.nodes)
