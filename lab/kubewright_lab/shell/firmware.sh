#!/bin/bash
# A machine's first process: fences off the host's kernel, then hands over to init (the arguments).
# These mounts are made here because runc refuses most mounts below /proc.
set -euo pipefail

readonly FAKES=/run/firmware

# Lays a plain file, with the text on stdin, over one of the kernel's. Writes to it reach nobody.
fake() {
  local target=$1 file=$FAKES/${1//\//_}
  cat >"$file"
  if [[ -e $target ]]; then
    mount --bind "$file" "$target"
  fi
}

# Only the machine's own network settings stay writable.
seal_kernel_settings() {
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  mount --bind /sys/devices/virtual/net /sys/devices/virtual/net
  mount -o remount,bind,ro /sys
}

# The kubelet refuses to start unless it finds these values or can set them.
fake_kubelet_settings() {
  fake /proc/sys/vm/overcommit_memory <<<1
  fake /proc/sys/vm/panic_on_oom <<<0
  fake /proc/sys/kernel/panic <<<10
  fake /proc/sys/kernel/panic_on_oops <<<1
  fake /proc/sys/kernel/keys/root_maxkeys <<<1000000
  fake /proc/sys/kernel/keys/root_maxbytes <<<25000000
}

fake_hardware() {
  fake /proc/swaps <<<'Filename Type Size Used Priority'
  fake /proc/sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
  # On a host without DMI, the kubelet falls back on the machine id, which systemd takes from the same UUID.
  fake /sys/class/dmi/id/product_uuid <<<"${container_uuid:?}"
}

# systemd mounts each v1 controller that it sees listed, and one that the host lacks would be new to the host.
hide_unmounted_controllers() {
  local mounted
  if [[ -e /proc/cgroups && ! -e /sys/fs/cgroup/cgroup.controllers ]]; then
    mounted=$(grep -vP '^\S+\t0\t' /proc/cgroups)
    fake /proc/cgroups <<<"$mounted"
  fi
}

# Does udev's part for a VM's further disks: lsblk lists them, and a mount below /var finds them by label.
announce_disks() {
  local disk units=/run/systemd/system
  [[ -b /dev/sdb ]] || return 0
  mount -t tmpfs disks /sys/block
  for disk in /dev/sd?; do
    ln -s "../dev/block/$(stat --format %Hr:%Lr "$disk")" "/sys/block/${disk##*/}"
  done
  mkdir -p /dev/disk/by-label "$units/var-.mount.d"
  printf '%s\n' '[Unit]' {Wants,After}=disk-labels.service >"$units/var-.mount.d/labels.conf"
  cat >"$units/disk-labels.service" <<'UNIT'
[Unit]
DefaultDependencies=no
[Service]
Type=oneshot
ExecStart=sh -c 'for disk in /dev/sd?; do ln -sf $$disk /dev/disk/by-label/$$(blkid -p -o value -s LABEL $$disk); done'
UNIT
}

mkdir "$FAKES"
seal_kernel_settings
fake_kubelet_settings
fake_hardware
announce_disks
hide_unmounted_controllers
mount --make-rshared /
exec "$@"
