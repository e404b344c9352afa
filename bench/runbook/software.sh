# shellcheck shell=bash
# On a node: the same programs, packages and images that Kubewright installs.

# Where `kubewright preload` leaves them, so that the runbook too gains from such a template.
SOFTWARE=/opt/kubewright

is_master() { [[ " ${MASTERS[*]} " == *" $NODE "* ]]; }

# all FUNCTION LINE...: at once, with each line's words as arguments.
all() {
  local line words job jobs=()
  for line in "${@:2}"; do
    read -ra words <<<"$line"
    "$1" "${words[@]}" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do
    wait "$job"
  done
}

# fetch NAME VERSION URL CHECKSUM_URL
fetch() {
  local folder=$SOFTWARE/$1/$2 sum
  [[ ! -d $folder ]] || return 0
  mkdir -p "$folder"
  curl -fsS -o "$folder/$1" "$3"
  sum=$(openssl dgst -sha256 -r "$folder/$1")
  [[ $(curl -fsS "$4") == *"${sum%% *}"* ]]
  if [[ $3 == *gz ]]; then
    mv "$folder/$1" "$folder.tgz"
    tar -xzf "$folder.tgz" -C "$folder"
    rm "$folder.tgz"
  else
    chmod 755 "$folder/$1"
  fi
}

# use NAME VERSION
use() {
  local target=/usr/local/bin
  [[ $1 != cni ]] || target=/opt/cni/bin
  mkdir -p "$target"
  find "$SOFTWARE/$1/$2" -maxdepth 2 -type f -perm -u+x -exec ln -sf -t "$target" {} +
}

pull() { crictl inspecti "$1" &>/dev/null || crictl pull "$1"; }

fetch_releases() { if is_master; then all fetch "${MASTER_RELEASES[@]}"; else all fetch "${WORKER_RELEASES[@]}"; fi; }

use_releases() { if is_master; then all use "${MASTER_RELEASES[@]}"; else all use "${WORKER_RELEASES[@]}"; fi; }

pull_images() { if is_master; then all pull "${MASTER_IMAGES[@]}"; else all pull "${WORKER_IMAGES[@]}"; fi; }

start_containerd() {
  local registry
  for registry in "${REGISTRIES[@]}"; do
    mkdir -p "/etc/containerd/certs.d/$registry"
    echo "[host.\"$IMAGE_MIRROR\"]" >"/etc/containerd/certs.d/$registry/hosts.toml"
  done
  systemctl is-enabled --quiet containerd 2>/dev/null || {
    echo 'runtime-endpoint: unix:///run/containerd/containerd.sock' >/etc/crictl.yaml
    echo "$CONTAINERD_CONFIG" >/etc/containerd/config.toml
    printf '%s\n' '[Service]' Type=notify ExecStart=/usr/local/bin/containerd Restart=always KillMode=process \
      Delegate=yes TasksMax=infinity '[Install]' WantedBy=multi-user.target >/etc/systemd/system/containerd.service
    systemctl enable containerd
  }
  systemctl start containerd
}

# An empty package keeps Docker's from bringing a second containerd.
install_packages() {
  local packages=(conntrack iptables docker.io docker-cli)
  ! is_master || packages+=(keepalived)
  ! dpkg --status "${packages[@]}" &>/dev/null || return 0
  mkdir -p /run/runtime/DEBIAN
  printf '%s\n' 'Package: own-runtime' 'Version: 1' 'Architecture: all' 'Maintainer: admin' \
    'Provides: containerd (= 99), runc (= 99)' 'Description: See /usr/local/bin' >/run/runtime/DEBIAN/control
  dpkg-deb --build -Znone /run/runtime /run/runtime.deb
  dpkg --install /run/runtime.deb
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" >/dev/null
}

install_software() {
  ip route replace default via "$GATEWAY"
  printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/90-kubernetes.conf
  sysctl --quiet --load /etc/sysctl.d/90-kubernetes.conf
  fetch_releases
  use_releases
  start_containerd
  all eval pull_images install_packages
  install_kubelet_unit
}

stage_upgrade() { all eval fetch_releases pull_images; }
