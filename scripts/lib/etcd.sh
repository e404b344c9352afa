# shellcheck shell=bash
# etcd's data folder and service.

# One level down, so that data can be set aside on a disk that is mounted above it.
readonly DATA=$STATE/etcd/data CONFIG=/etc/etcd/etcd.conf

has_data() { [[ -d $DATA/member ]]; }

written_membership() { grep '^ETCD_INITIAL_CLUSTER' "$CONFIG" 2>/dev/null || true; }

# set_data_aside REASON
set_data_aside() {
  has_data || return 0
  local aside
  aside=$DATA.$1-$(date -u +%Y%m%dT%H%M%SZ)
  systemctl stop etcd
  mv -T "$DATA" "$aside"
  log "moved etcd's $1 data to $aside"
}

# etcd reads its CAs only as it starts.
run_etcd() {
  run_with etcd restart /usr/local/bin/etcd "$CONFIG" /etc/etcd/ca.crt /etc/systemd/system/etcd.service{,.d/flags.conf}
}
