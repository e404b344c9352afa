"""Kubewright as a library. The cluster's settings are this project's own config value `cluster`."""

import pulumi
import pulumi_kubernetes as kubernetes

from kubewright import Cluster, ClusterArgs

cluster = Cluster("k8s", ClusterArgs(pulumi.Config().require_object("cluster")))

# With an identifier, new credentials or a new CA replace nothing that is on the cluster.
provider = kubernetes.Provider("k8s", kubeconfig=cluster.kubeconfig, cluster_identifier="k8s")
on_the_cluster = pulumi.ResourceOptions(provider=provider, depends_on=[cluster])

apps = kubernetes.core.v1.Namespace("apps", metadata={"name": "apps"}, opts=on_the_cluster)
kubernetes.core.v1.ConfigMap(
    "site",
    metadata={"name": "site", "namespace": apps.metadata.name},
    data={"api": cluster.endpoint},
    opts=on_the_cluster,
)

pulumi.export("kubeconfig", cluster.kubeconfig)
