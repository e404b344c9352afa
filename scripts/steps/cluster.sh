#!/usr/bin/env bash
# What is done once for the cluster, on any master: its id, access rules, kube-proxy, and kubeadm's record.
source lib/common.sh
source lib/health.sh

apply_objects() {
  { cat /etc/kubernetes/kubeadm.yaml && echo --- && input proxy-settings; } >kubeadm.yaml
  # kubeadm 1.37 prints remarks before the first separator, and leaves out the line break after another.
  kubeadm init phase addon kube-proxy --config kubeadm.yaml --print-manifest |
    sed -nE '/^---/,$ { s/^---(.)/---\n\1/; p }' >inputs/kube-proxy.yaml
  twice kube apply --server-side --force-conflicts --kustomize inputs ||
    fail "cannot apply kube-proxy and the access rules"
}

within 60 api_is_ready "$(input api-address)" ||
  fail "the API does not answer at $(input api-address), though this master serves it" keepalived
twice kubewright-etcdctl put /kubewright/cluster "$(input cluster-id)" || fail "etcd takes no write" etcd
apply_objects
# In a rotation, this master's kubeconfig may not know the CA of the one that holds the API's address.
sed 's|server: .*|server: https://127.0.0.1:6443|' /etc/kubernetes/super-admin.conf >local.conf
twice kubeadm init phase upload-config kubeadm --config kubeadm.yaml --kubeconfig local.conf ||
  fail "kubeadm cannot store its settings"
