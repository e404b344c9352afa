# shellcheck shell=bash
# What would break a node later, refused before anything is changed.

readonly CLAIMED=$STATE/node # Names the node, from its first change on.
readonly BOOT_SECONDS=600

# shellcheck source=/dev/null
system() { (source /etc/os-release && echo "$ID ${VERSION_ID:-}"); }

check_system() {
  local name version
  read -r name version < <(system)
  ! is_el || version=${version%%.*}
  case "$name $version $(uname -m)" in
    "debian 1"[23]" x86_64" | "ubuntu 2"[46]".04 x86_64") ;;
    "rhel 9 x86_64" | "rocky 9 x86_64" | "almalinux 9 x86_64") ;;
    "rhel 10 x86_64" | "rocky 10 x86_64" | "almalinux 10 x86_64") ;;
    *) fail "$name $version on $(uname -m) is not supported. Use Debian 12 or 13, Ubuntu 24.04 or 26.04, or RHEL, Rocky or Alma 9 or 10, on x86_64." ;;
  esac
}

check_template() {
  local folder package
  for folder in /opt /usr/local; do
    [[ ,$(findmnt --noheadings --output OPTIONS --target "$folder"), != *,noexec,* ]] ||
      fail "$folder is mounted noexec, and Kubernetes' programs go there. Allow exec in the template."
  done
  ! grep -qs 1 /proc/sys/crypto/fips_enabled ||
    fail "the machine is in FIPS mode, where sshd takes no ed25519 key. Use a template without it."
  ! systemctl is-active --quiet fapolicyd ||
    fail "fapolicyd would block Kubernetes' programs, which come from no package. Use a template without it."
  for package in containerd containerd.io; do
    ! has_package "$package" ||
      fail "the template has the package $package, whose updates would restart the runtime. Remove it there."
  done
}

# systemd makes the id at boot, just before cloud-init makes this VM's folder. No time server has been asked by then.
check_machine_id() {
  local born file
  born=$(stat --dereference --format %W /var/lib/cloud/instance 2>/dev/null) || born=0
  # systemd fills an empty file from D-Bus's copy.
  for file in /etc/machine-id /var/lib/dbus/machine-id; do
    if [[ ! -L $file ]] && cmp -s /etc/machine-id "$file" && (($(stat --format %Y "$file") <= born - BOOT_SECONDS)); then
      fail "the machine-id is the template's, so its clones share it. In the template, empty /etc/machine-id and remove /var/lib/dbus/machine-id."
    fi
  done
}

check_ports() {
  local listeners protocol port holder
  listeners=$(ss --no-header --listening --numeric --tcp --udp --processes)
  while read -r protocol port; do
    holder=$(awk -v protocol="$protocol" -v port=":$port$" \
      '$1 == protocol && $5 ~ port { split($7, name, "\""); print name[2] ? name[2] : "the kernel"; exit }' <<<"$listeners")
    [[ -z $holder ]] || fail "${protocol^^} port $port is in use by $holder. Take that out of the template."
  done <inputs/own-ports
}

check_network() {
  local finding filtered=()
  # A peer from the same template has the same firewall, which it may not have opened yet.
  ! has_active_firewall || filtered=(--filtered)
  finding=$(python3 -I files/probe.py inputs/probes "${filtered[@]}")
  [[ -z $finding ]] || fail "$finding"
}

# Once for each VM: a node in service is never refused for what its own programs hold.
check_new_machine() {
  if [[ -s $CLAIMED ]]; then
    [[ $(<"$CLAIMED") == "$NODE" ]] ||
      fail "this machine was the node $(<"$CLAIMED"), and has its keys. Use a template that was never a node."
    return
  fi
  check_machine_id
  check_ports
  check_network
}

claim_machine() { write "$CLAIMED" <<<"$NODE"; }
