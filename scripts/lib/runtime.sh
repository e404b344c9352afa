# shellcheck shell=bash
# containerd, and where it pulls from.

readonly REGISTRIES=/etc/containerd/certs.d

# The log-in is a header of the mirror's entry, so the registry behind it never gets that.
registry_hosts() {
  printf '[host."%s"]\ncapabilities = ["pull", "resolve"]\n' "$1"
  # containerd puts /v2 after any other path.
  [[ $1 != */v2/* ]] || echo 'override_path = true'
  [[ ! -s inputs/mirror-user ]] || printf '[host."%s".header]\nAuthorization = "%s"\n' "$1" "$(mirror_login)"
}

configure_registries() {
  local registry mirror hosts wanted=' '
  while read -r registry mirror; do
    registry_hosts "$mirror" | write "$REGISTRIES/$registry/hosts.toml" 600
    wanted+="$REGISTRIES/$registry/hosts.toml "
  done <inputs/registries
  for hosts in "$STATE/written$REGISTRIES"/*/hosts.toml; do
    hosts=${hosts#"$STATE/written"}
    [[ $wanted == *" $hosts "* ]] || remove "$hosts"
  done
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
  run_with containerd restart /usr/local/bin/containerd /etc/containerd/config.toml \
    /etc/systemd/system/containerd.service "$PROXY" "$OWN_CAS"
  within 30 runtime_answers || fail "containerd does not serve Kubernetes with systemd's cgroups" containerd
}

# All that is downloaded, for a node and for a template alike.
install_software() {
  local packages pulling
  install_basics
  prepare_kernel
  configure_selinux
  configure_apparmor
  stage_releases
  configure_registries
  start_containerd
  # Packages and images at once. Docker starts as it is installed, and must find our containerd running.
  pull_images &
  pulling=$!
  mapfile -t packages <inputs/packages
  install_with_docker "${packages[@]}"
  wait "$pulling" || exit 1
}
