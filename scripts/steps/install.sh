#!/usr/bin/env bash
# Prepares the host, starts containerd and Docker, and stages all that the later steps start.
source lib/common.sh
source lib/checks.sh
source lib/access.sh
source lib/packages.sh
source lib/boot-key.sh
source lib/host.sh
source lib/clock.sh
source lib/security-modules.sh
source lib/firewall.sh
source lib/etcd-disk.sh
source lib/software.sh
source lib/runtime.sh
source lib/docker.sh

# Kept beside its place while flannel is off, since only a new flannel pod would write it again.
switch_flannel() {
  local config=/etc/cni/net.d/10-kubewright-flannel.conflist
  if input_is_true flannel; then
    [[ ! -e $config.off ]] || mv "$config.off" "$config"
  else
    [[ ! -e $config ]] || mv "$config" "$config.off"
  fi
}

check_system
check_cgroups
check_selinux
check_new_machine
wait_for_cloud_init
check_template
find_etcd_disk

claim_machine
install_ssh_keys
configure_network
configure_host
configure_access
switch_flannel
disable_swap
keep_time
! input_is_true grow-disk || grow_disk
configure_firewall
mount_etcd_disk
install_software
