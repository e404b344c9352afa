#!/usr/bin/env bash
# Starts the kubelet, which joins the node to the cluster.
source lib/common.sh
source lib/software.sh
source lib/certificates.sh
source lib/health.sh
source lib/static-pods.sh
source lib/boot-key.sh
source lib/kubelet.sh

# A kubelet of another version may restart the control plane some seconds after it has started, when this
# master would have passed as healthy and the next one stopped. So the restart is made certain, and waited for.
stop_for_another_version() {
  [[ $(readlink /usr/local/bin/kubelet) != */$(input version)/* ]] && systemctl is-active --quiet kubelet || return 0
  systemctl stop kubelet
  stop_control_plane
}

install_files() {
  local name
  activate kubelet "$(input version)"
  for name in "$KUBERNETES/kubelet-config.yaml" /etc/systemd/system/kubelet.service{,.d/flags.conf}; do
    put "$name" 600
  done
  write "$STATE/kubelet-keys" <inputs/keys
  mkdir -p "$KUBERNETES/manifests"
}

drop_boot_key
let_containers_start
! input_is_true master || stop_for_another_version
install_files
run_kubelet false
