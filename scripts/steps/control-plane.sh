#!/usr/bin/env bash
# Has kubeadm write this master's certificates and static pods. The same for founding, joining and upgrading.
source lib/common.sh
source lib/software.sh
source lib/certificates.sh
source lib/floating.sh
source lib/static-pods.sh

install_files() {
  local file
  while read -r file; do
    put "${file#files}" 600
  done < <(find files -type f)
}

write_static_pods() {
  local manifests=("$KUBERNETES"/manifests/kube-{apiserver,controller-manager,scheduler}.yaml) file
  # Whatever ends the step from here on, a power cut too, the kubelet's unit puts the old manifests back.
  trap 'systemctl try-restart kubelet || true' EXIT
  mkdir -p "$KUBERNETES/withdrawn"
  withdraw_static_pods "$KUBERNETES/withdrawn"
  quietly kubeadm init phase control-plane all --config "$KUBERNETES/kubeadm.yaml" ||
    fail "kubeadm cannot write the static pods"
  trap - EXIT
  sync --data "${manifests[@]}"
  rm -r "$KUBERNETES/withdrawn"
  describe "${manifests[@]}"
  for file in "${manifests[@]}"; do
    remember "$file" "${FOUND[$file]}"
  done
}

activate kubeadm "$(input version)"
activate kubectl "$(input version)"
thaw_containers
DRIFTED=$(drifted | grep "^$KUBERNETES/" | grep -vE '/kubelet([.]conf|-config[.]yaml)$' || true)
if ! cmp -s inputs/revision "$STATE/revision" || [[ -n $DRIFTED ]]; then
  rm -f "$STATE/revision"
  install_files
  renew_control_plane_certificates
  write_static_pods
  write "$STATE/revision" <inputs/revision
fi
[[ ! -s inputs/keepalived ]] || configure_keepalived
