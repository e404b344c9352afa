#!/usr/bin/env bash
# One master's part in a restore. Every master ends a stage before any begins the next.
source lib/common.sh
source lib/health.sh
source lib/software.sh
source lib/etcd.sh
source lib/snapshots.sh
source lib/static-pods.sh

readonly RESTORED=$DATA.restored

# Prints the snapshot's revision and count of keys as JSON, and then the keys that its Secrets may need.
examine() {
  command -v etcdutl >/dev/null || activate etcd "$(input version)" # A new VM has only staged it.
  is_whole "$INCOMING" || fail "the snapshot is damaged. Choose another."
  is_ours "$INCOMING" || fail "the snapshot is of another cluster."
  etcdutl snapshot status "$INCOMING" --write-out json 2>/dev/null
  { grep --text --only-matching 'k8s:enc:secretbox:v1:key[0-9]\{1,6\}:' "$INCOMING" || true; } | cut -d : -f 5 | sort -u
}

# Beside the data in use, which goes on serving.
unpack() {
  rm -rf "$RESTORED"
  quietly etcdutl snapshot restore "$INCOMING" --data-dir "$RESTORED" --name "$NODE" \
    --initial-cluster "$(input members)" --initial-cluster-token "$(input token)" \
    --initial-advertise-peer-urls "$(input peer-url)" --bump-revision "$(input bump)" --mark-compacted ||
    fail "etcd cannot restore the snapshot"
  chown -R etcd: "$RESTORED"
  chmod 700 "$RESTORED"
  rm "$INCOMING"
}

# The control plane's caches must not outlive the data that they were filled from.
stop() {
  let_containers_start
  ! systemctl is-active --quiet kubelet || systemctl stop kubelet
  stop_control_plane
  systemctl stop etcd
}

start() {
  # From here on, a member without data never founds a cluster.
  { grep -v '^ETCD_INITIAL_CLUSTER' "$CONFIG" && echo "ETCD_INITIAL_CLUSTER=$(input members)" &&
    echo ETCD_INITIAL_CLUSTER_STATE=existing; } >etcd.conf
  write "$CONFIG" 600 <etcd.conf
  set_data_aside replaced
  mv -T "$RESTORED" "$DATA"
  sync --data "${DATA%/*}"
  put /etc/kubernetes/policies/encryption.yaml 600
  run_etcd
  wait_for etcd etcd_has_quorum
  # The snapshot may have caught the space alarm, or the lock while it was held.
  quietly kubewright-etcdctl alarm disarm
  quietly kubewright-etcdctl del /kubewright/turn
  quietly kubewright-etcdctl put /kubewright/restoring true
}

serve() {
  systemctl start kubelet
  wait_for_control_plane
}

case $(input stage) in
  room) need_room $((2 * $(input size))) ;;
  examine) examine ;;
  unpack) unpack ;;
  stop) stop ;;
  start) start ;;
  serve) serve ;;
  discard) rm -rf "$INCOMING" "$RESTORED" ;;
esac
