"""Highly available Kubernetes on vSphere, as Pulumi components."""

lazy from kubewright.cluster import Cluster, ClusterArgs  # The offline checks never load Pulumi.

__all__ = ["Cluster", "ClusterArgs"]
