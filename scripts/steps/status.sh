#!/usr/bin/env bash
# Prints what is true of this node, a line for each fact. Changes nothing, and waits four seconds at most.
source lib/common.sh
source lib/health.sh
source lib/certificates.sh
source lib/snapshots.sh
source lib/turn.sh

files_and_services() {
  local unit
  drifted | sed 's/^/drifted /'
  while read -r unit; do
    systemctl is-active --quiet "$unit" || echo "stopped $unit"
  done <inputs/units
}

certificates() {
  local file files=(/var/lib/kubelet/pki/kubelet-{client,server}-current.pem)
  ! input_is_true master || mapfile -t -O 2 files < <(own_certificates)
  for file in "${files[@]}"; do
    echo "expires $file $(expiry "$file")"
  done
}

backups() {
  local file
  for file in "$SNAPSHOTS"/????????T??????Z_*_*.db; do
    echo "snapshot ${file##*/} $(stat --format %s "$file")"
  done
  [[ ! -e $STATE/backed-up/s3 ]] || echo "uploaded $(<"$STATE/backed-up/s3")"
}

etcd_member() { kubewright-etcdctl endpoint status --write-out json 2>/dev/null | sed -n 's/^\[{/etcd &/p'; }

etcd_quorum() {
  local restoring
  restoring=$(kubewright-etcdctl get /kubewright/restoring 2>/dev/null) && printf '%s\n' quorum ${restoring:+restoring}
}

nodes() {
  local ready='{.status.conditions[?(@.type=="Ready")].status}'
  api_is_ready && echo serving &&
    timeout 4 kubectl --kubeconfig "$KUBERNETES/super-admin.conf" --server https://127.0.0.1:6443 get nodes \
      --output jsonpath="{range .items[*]}node {.metadata.name} {.status.nodeInfo.kubeletVersion} $ready{\"\\n\"}{end}"
}

floating() { [[ ! -s inputs/virtual-ip ]] || ! address_is_here || echo floating; }

while read -r topic; do
  { "$topic" || true; } >"$topic.facts" &
done <inputs/topics
wait
cat ./*.facts
