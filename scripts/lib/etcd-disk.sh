# shellcheck shell=bash
# The second disk of a master, for etcd's data and the copies that are set aside.

readonly ETCD_HOME=$STATE/etcd ETCD_LABEL=kubewright-etcd
readonly ETCD_MOUNT=/etc/systemd/system/var-lib-kubewright-etcd.mount

# blkid's 2 means that it knows no file system, volume or partition table there. The zeros rule out the rest.
is_blank() {
  local status=0
  blkid --probe "$1" >/dev/null || status=$?
  ((status == 2)) && cmp --silent --bytes $((1 << 20)) "$1" /dev/zero
}

# Sets BLANK_DISK, unless there is nothing to format.
find_etcd_disk() {
  local disk size kind blank=()
  BLANK_DISK=''
  [[ -s inputs/etcd-disk-gib ]] || return 0
  ! mountpoint --quiet "$ETCD_HOME" && ! blkid --label "$ETCD_LABEL" >/dev/null || return 0
  [[ ! -e $ETCD_MOUNT ]] || fail "etcd's disk is gone. Attach it again, or raise the node's generation."
  while read -r disk size kind; do
    [[ $kind == disk && $size == $(($(input etcd-disk-gib) << 30)) ]] || continue
    ! is_blank "$disk" || blank+=("$disk")
  done < <(lsblk --nodeps --noheadings --bytes --paths --output NAME,SIZE,TYPE)
  ((${#blank[@]} == 1)) ||
    fail "controlPlane.etcdDiskGib needs one blank disk of $(input etcd-disk-gib) GiB, and the machine has ${#blank[@]}. Use a template with one disk."
  BLANK_DISK=${blank[0]}
}

mount_etcd_disk() {
  [[ -s inputs/etcd-disk-gib ]] || return 0
  if [[ -n $BLANK_DISK ]]; then
    install_packages e2fsprogs
    quietly mkfs.ext4 -m 0 -L "$ETCD_LABEL" "$BLANK_DISK"
  fi
  put /etc/systemd/system/etcd.service.d/disk.conf
  put "$ETCD_MOUNT"
  systemctl enable --quiet "${ETCD_MOUNT##*/}"
  mountpoint --quiet "$ETCD_HOME" || systemctl start "${ETCD_MOUNT##*/}" ||
    fail "etcd's disk cannot be mounted" "${ETCD_MOUNT##*/}"
  label "$ETCD_HOME"
}
