# shellcheck shell=bash
# What Kubernetes needs of the operating system.

wait_for_cloud_init() {
  within 600 test -f /run/cloud-init/result.json || fail "cloud-init has not finished" cloud-final
}

install_ssh_keys() {
  put /etc/ssh/ssh_host_ed25519_key 600
  put /etc/ssh/ssh_host_ed25519_key.pub
  put /home/kubewright/.ssh/authorized_keys 600 kubewright:
  [[ ! -e /etc/ssh/ssh_host_ecdsa_key ]] || reload_sshd
}

# amend PATH: as `write`, for a file that stays the administrator's.
amend() { write "$1" "$(stat --format %a "$1" 2>/dev/null || true)" && rm -f "$STATE/written$1"; }

# add_line PATH LINE
add_line() {
  ! grep -qsxF "$2" "$1" || return 0
  { [[ ! -e $1 ]] || awk 1 "$1"; } >amended
  echo "$2" >>amended
  amend "$1" <amended
}

reload_network_manager() { ! systemctl is-active --quiet NetworkManager || systemctl reload NetworkManager; }

configure_network() {
  local config=/etc/NetworkManager/conf.d/99-zz-kubewright.conf tools=/etc/vmware-tools/tools.conf
  if [[ -d /etc/NetworkManager ]]; then
    put "$config"
    once_for network-manager reload_network_manager "$config"
  fi
  put /etc/resolv.conf # In place of the link to systemd-resolved's stub, which pods cannot reach.
  put /etc/systemd/network/10-kubewright-flannel.link
  # VMware Tools reports 16 adapters at most, and pods' links would crowd out the real ones.
  if [[ -d ${tools%/*} ]] && ! grep -qs '^exclude-nics' "$tools"; then
    { [[ ! -e $tools ]] || awk 1 "$tools"; } >tools.conf
    printf '%s\n' '[guestinfo]' 'exclude-nics=cni*,docker*,flannel*,kube-*,veth*,virbr*' >>tools.conf
    amend "$tools" <tools.conf
  fi
}

configure_host() {
  if is_el; then put /etc/sudoers.d/kubewright 440; else put /etc/needrestart/conf.d/kubewright.conf; fi
  put /usr/local/sbin/kubewright-reboot 755
  ! grep -qx keepalived inputs/packages || put /usr/libexec/keepalived/kubewright-check 755
}

install_basics() {
  if is_el; then
    install_packages container-selinux dnf-plugins-core openssl
  else
    install_packages ca-certificates curl openssl
  fi
}

comment_out_swap() { sed -E 's/^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap[[:space:]]/#&/'; }

disable_swap() {
  if [[ -f /etc/fstab ]]; then
    comment_out_swap </etc/fstab >fstab
    amend /etc/fstab <fstab
  fi
  # Units, zram and partitions found at boot all come up through this target.
  ln -sfn /dev/null /etc/systemd/system/swap.target
  [[ $(wc -l </proc/swaps) -le 1 ]] || swapoff --all
}

# From version 10 these are packed apart, and the newest package may be for a kernel that is not running.
install_modules() {
  ! modinfo br_netfilter nft_compat xt_addrtype &>/dev/null || return 0
  (install_packages "kernel-modules-extra-$(uname -r)") ||
    fail "the running kernel lacks its extra modules. Install kernel-modules-extra in the template, and update it."
}

prepare_kernel() {
  ! is_el || install_modules
  put /etc/modules-load.d/kubewright.conf
  put /etc/sysctl.d/99-zz-kubewright.conf
  # A module may be built in, so look for what it brings.
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  sysctl --quiet --load /etc/sysctl.d/99-zz-kubewright.conf
}

grow_disk() {
  local rescan module
  for rescan in /sys/class/block/sd*/device/rescan; do
    echo 1 >"$rescan"
  done
  for module in growpart resizefs; do
    quietly cloud-init single --name "$module" --frequency always
  done
}
