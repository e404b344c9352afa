#!/usr/bin/env bash
# Gives a template all that the install step would download, and leaves it fit to clone.
source lib/common.sh
source lib/checks.sh
source lib/access.sh
source lib/packages.sh
source lib/host.sh
source lib/clock.sh
source lib/security-modules.sh
source lib/software.sh
source lib/runtime.sh
source lib/docker.sh

check_builder() {
  local kind
  [[ ! -e $CLAIMED ]] || fail "this machine is the node $(<"$CLAIMED"). Run the script on one that is to be a template."
  command -v cloud-init >/dev/null || fail "cloud-init is missing, and a clone gets its address from it. Install it."
  for kind in mirror proxy; do
    [[ ! -s inputs/$kind-user || -s inputs/$kind-password ]] ||
      fail "the $kind needs the password of $(input "$kind-user"). Set KUBEWRIGHT_${kind^^}_PASSWORD."
  done
}

# Each clone gets its own stack's. shred, since a clone's disk has the template's free blocks too.
forget_access() {
  local file
  for file in "$PROXY" "$MIRROR_LOGIN" "$REGISTRIES"/*/hosts.toml "$DOCKER_REPOSITORY" \
    /etc/systemd/system/*.service.d/kubewright-proxy.conf; do
    [[ -e $STATE/written$file ]] || continue
    # The notes hold checksums of the file.
    grep -rlxF "$file" "$STATE/applied" | xargs --no-run-if-empty shred --iterations 1 --remove || true
    shred --iterations 1 --remove "$file" "$STATE/written$file"
  done
}

forget_identity() {
  local flags=(--logs)
  ! input_is_true docker || systemctl stop docker.socket docker
  systemctl stop containerd
  rm -f /var/lib/docker/engine-id /etc/docker/key.json /var/lib/containerd/io.containerd.grpc.v1.introspection/uuid
  [[ $(cloud-init clean --help) != *--configs* ]] || flags+=(--configs network)
  quietly cloud-init clean "${flags[@]}"
  rm -f /etc/ssh/ssh_host_* /var/lib/systemd/{random-seed,credential.secret}
  [[ -L /var/lib/dbus/machine-id ]] || rm -f /var/lib/dbus/machine-id
  # Empty and not absent, or systemd would take the next boot for an installation, and enable every unit.
  ! mountpoint --quiet /etc/machine-id || umount /etc/machine-id
  : >/etc/machine-id
}

check_system
check_builder
check_cgroups
[[ ! -e /run/cloud-init/status.json ]] || wait_for_cloud_init
check_template
check_selinux

trap forget_access EXIT
configure_access
install_clock
install_software
forget_access
forget_identity
sync
log "done. Power this machine off without another boot, and make it a template."
