#!/usr/bin/env bash
# The baseline: what a careful administrator runs from a workstation, with stock kubeadm.
# Masters go one after another. Whatever else can overlap does, and nothing sleeps for a fixed time.
# usage: runbook.sh create|upgrade, in a folder with the files that bench/baseline.py writes.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$0")
# shellcheck source=/dev/null
source ./settings
declare -a MASTERS WORKERS
declare -A ADDRESS JOBS
FIRST=${MASTERS[0]}

note() { echo "$SECONDS s: $*"; }

# connect NODE COMMAND...
connect() {
  ssh -F none -i key -o BatchMode=yes -o ConnectTimeout=10 -o LogLevel=ERROR -o UserKnownHostsFile=known_hosts \
    -o StrictHostKeyChecking=accept-new -o ControlMaster=auto -o ControlPath=ssh-%h -o ControlPersist=60 \
    "admin@${ADDRESS[$1]}" sudo "${@:2}"
}

# on NODE FUNCTION [ARGUMENT...]: runs a function of software.sh or node.sh there.
on() {
  { cat settings "$HERE"/{software,node}.sh && echo "NODE=$1" && printf '%q ' "${@:2}" && echo '</dev/null'; } |
    connect "$1" bash -euo pipefail -s
}

kube() { kubectl.real --kubeconfig kubeconfig "$@"; }

# each FUNCTION NODE...: starts it for all of them. `finished` waits.
each() {
  local node
  for node in "${@:2}"; do
    "$1" "$node" &
    JOBS[$node]=$!
  done
}

finished() {
  local node
  for node; do
    wait "${JOBS[$node]}"
  done
}

install() {
  until connect "$1" test -e /run/cloud-init/result.json 2>/dev/null; do sleep 0.25; done
  on "$1" install_software
}

stage() { on "$1" stage_upgrade; }

upgrade_worker() { on "$1" upgrade node; }

join_worker() { on "$1" join "${JOIN[@]}"; }

create() {
  local master certificate_key
  each install "${MASTERS[@]}" "${WORKERS[@]}"
  finished "${MASTERS[@]}"
  note installed

  connect "$FIRST" kubeadm init phase certs etcd-ca --kubernetes-version "$VERSION"
  connect "$FIRST" tar -cP /etc/kubernetes/pki/etcd >etcd-ca.tar
  for master in "${MASTERS[@]}"; do
    connect "$master" tar -xP <etcd-ca.tar
    on "$master" start_etcd_and_keepalived
  done
  note etcd started

  certificate_key=$(openssl rand -hex 32)
  on "$FIRST" init "$certificate_key"
  connect "$FIRST" cat /etc/kubernetes/admin.conf >kubeconfig
  read -ra JOIN < <(connect "$FIRST" kubeadm token create --print-join-command)
  note "$FIRST serves"

  kube create --filename addons.json &
  JOBS[addons]=$!
  finished "${WORKERS[@]}"
  each join_worker "${WORKERS[@]}"
  for master in "${MASTERS[@]:1}"; do
    on "$master" join "${JOIN[@]}" --control-plane --certificate-key "$certificate_key"
    note "$master has joined"
  done
  finished addons "${WORKERS[@]}"
}

# The API's address may be moving between masters.
patiently() { until kube "$@"; do sleep 0.25; done; }

upgrade() {
  local node
  each stage "${MASTERS[@]}" "${WORKERS[@]}"
  finished "${MASTERS[@]}" "${WORKERS[@]}"
  on "$FIRST" snapshot
  note staged

  on "$FIRST" upgrade apply "$VERSION" --yes
  note "$FIRST is upgraded"
  for node in "${MASTERS[@]:1}"; do
    on "$node" upgrade node
    note "$node is upgraded"
  done
  each upgrade_worker "${WORKERS[@]}"
  finished "${WORKERS[@]}"
  for node in "${MASTERS[@]}" "${WORKERS[@]}"; do
    patiently drain "$node" --ignore-daemonsets --delete-emptydir-data
    on "$node" restart_kubelet
    patiently wait "node/$node" --for "jsonpath={.status.nodeInfo.kubeletVersion}=$VERSION"
    patiently wait "node/$node" --for condition=Ready
    patiently uncordon "$node"
    note "the kubelet of $node is upgraded"
  done
}

"$1"
