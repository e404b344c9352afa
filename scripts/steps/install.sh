#!/usr/bin/env bash
# Prepares the host, starts containerd and Docker, and stages all that the later steps start.
source lib/common.sh
source lib/packages.sh
source lib/host.sh
source lib/software.sh

configure_host() {
  put /etc/resolv.conf
  put /etc/systemd/network/10-kubewright-flannel.link
  put /etc/needrestart/conf.d/kubewright.conf
  put /usr/local/sbin/kubewright-reboot 755
}

# Kept beside its place while flannel is off, since only a new flannel pod would write it again.
switch_flannel() {
  local config=/etc/cni/net.d/10-kubewright-flannel.conflist
  if input_is_true flannel; then
    [[ ! -e $config.off ]] || mv "$config.off" "$config"
  else
    [[ ! -e $config ]] || mv "$config" "$config.off"
  fi
}

configure_registries() {
  local registry hosts
  while read -r registry; do
    hosts=/etc/containerd/certs.d/$registry/hosts.toml
    if input_is_true mirrored; then write "$hosts" <files/hosts.toml; else remove "$hosts"; fi
  done <inputs/registries
}

runtime_answers() { [[ $(crictl info 2>/dev/null) == *'"SystemdCgroup": true'* ]]; }

start_containerd() {
  local name version
  while read -r name version _; do
    case $name in
      containerd | runc | crictl) activate "$name" "$version" ;;
      cni) activate cni "$version" /opt/cni/bin ;;
    esac
  done <inputs/releases
  mkdir -p /etc/cni/net.d
  put /etc/crictl.yaml
  put /etc/containerd/config.toml
  put /etc/systemd/system/containerd.service
  run_with containerd restart /usr/local/bin/containerd /etc/containerd/config.toml /etc/systemd/system/containerd.service
  within 30 runtime_answers || fail "containerd does not serve Kubernetes with systemd's cgroups" containerd
}

set_up_docker() {
  if input_is_true docker; then
    run_with docker reload-or-restart /etc/docker/daemon.json
  elif has_package docker.io; then
    patiently apt-get remove --yes docker.io
    remove /etc/docker/daemon.json
  fi
}

# Packages and images at once. Docker starts as it is installed, and must find our containerd running.
install_the_rest() {
  local packages pulling
  pull_images &
  pulling=$!
  mapfile -t packages <inputs/packages
  if input_is_true docker; then
    claim_container_runtime
    put /etc/docker/daemon.json
    packages+=(docker.io)
  fi
  install_packages "${packages[@]}"
  set_up_docker
  wait "$pulling" || exit 1
}

check_system
check_cgroups
wait_for_cloud_init
install_ssh_keys
configure_host
switch_flannel
disable_swap
prepare_kernel
keep_time
! input_is_true grow-disk || grow_disk
install_packages ca-certificates curl openssl
stage_releases
configure_registries
start_containerd
install_the_rest
