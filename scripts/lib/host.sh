# shellcheck shell=bash
# What Kubernetes needs of the operating system.

check_system() {
  local system
  # shellcheck source=/dev/null
  system=$(source /etc/os-release && echo "$ID ${VERSION_ID:-}")
  case "$system $(uname -m)" in
    "debian 1"[23]" x86_64" | "ubuntu 24.04 x86_64") ;;
    *) fail "$system on $(uname -m) is not supported. Use Debian 12 or 13, or Ubuntu 24.04, on x86_64." ;;
  esac
}

wait_for_cloud_init() {
  within 600 test -f /run/cloud-init/result.json || fail "cloud-init has not finished" cloud-final
}

install_ssh_keys() {
  put /etc/ssh/ssh_host_ed25519_key 600
  put /etc/ssh/ssh_host_ed25519_key.pub
  put /home/kubewright/.ssh/authorized_keys 600 kubewright:
  [[ ! -e /etc/ssh/ssh_host_ecdsa_key ]] || systemctl try-reload-or-restart ssh
}

comment_out_swap() { sed -E 's/^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap[[:space:]]/#&/'; }

disable_swap() {
  if [[ -f /etc/fstab ]]; then
    comment_out_swap </etc/fstab >fstab
    write /etc/fstab <fstab
    rm -f "$STATE/written/etc/fstab" # The file stays the administrator's.
  fi
  # Units, zram and partitions found at boot all come up through this target.
  ln -sfn /dev/null /etc/systemd/system/swap.target
  [[ $(wc -l </proc/swaps) -le 1 ]] || swapoff --all
}

prepare_kernel() {
  put /etc/modules-load.d/kubewright.conf
  put /etc/sysctl.d/90-kubewright.conf
  # A module may be built in, so look for what it brings.
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  sysctl --quiet --load /etc/sysctl.d/90-kubewright.conf
}

clock_is_plausible() { (($(date +%s) >= $(input not-before))); }

keep_time() {
  local unit=systemd-timesyncd file=/etc/systemd/timesyncd.conf.d/kubewright.conf
  if has_package chrony; then
    unit=chrony file=/etc/chrony/sources.d/kubewright.sources
    sed 's/.*/server & iburst prefer/' inputs/ntp-servers | write "$file"
  else
    install_packages systemd-timesyncd
    { echo '[Time]' && sed 's/^/NTP=/' inputs/ntp-servers; } | write "$file"
  fi
  run_with "$unit" restart "$file"
  within 90 clock_is_plausible ||
    fail "the clock says $(date -u), which is behind the operator's. Check network.ntpServers."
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
