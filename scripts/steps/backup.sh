#!/usr/bin/env bash
# Keeps a verified snapshot of etcd, sends it to S3, and prints its name.
source lib/common.sh
source lib/health.sh
source lib/packages.sh
source lib/software.sh
source lib/etcd.sh
source lib/snapshots.sh
source lib/s3.sh

readonly DRAFT=$STATE/draft.db

# A member that is cut off would give old data under a new name, so only an operator may ask it.
save() {
  etcd_has_quorum || fail "etcd has no quorum here, so no snapshot was taken"
  quietly kubewright-etcdctl --command-timeout 20m snapshot save "$DRAFT" || fail "cannot take a snapshot" etcd
}

# Without a quorum etcd may serve nothing, and its file is all that is left.
salvage() {
  systemctl stop etcd
  install -m 600 "$DATA/member/snap/db" "$DRAFT" || true
  systemctl start etcd
  openssl dgst -sha256 -binary "$DRAFT" >checksum
  cat checksum >>"$DRAFT"
}

# Of the timers only the leader's uploads, so that S3 gets one copy and not three.
should_upload() { [[ -s inputs/s3-url ]] && { input_is_true forced || etcd_leads; }; }

take() {
  has_data || fail "this master holds no data"
  trap 'rm -f "$DRAFT" "$DRAFT.part"' EXIT
  need_room "$(stat --format %s "$DATA/member/snap/db")"
  if [[ $(input reason) == salvaged ]]; then salvage; else save; fi
  is_ours "$DRAFT" || fail "etcd holds another cluster's data, or none, so the snapshot was not kept"
  keep "$DRAFT" "$1"
  [[ $(input reason) == salvaged ]] || note_backup local
}

if [[ -s inputs/existing ]]; then
  name=$(input existing)
else
  name=$(date -u +%Y%m%dT%H%M%SZ)_${NODE}_$(input reason).db
  take "$name"
fi
echo "$name"
if should_upload; then
  get_restic
  open_repository '' || fail "$(s3_trouble)"
  upload "$SNAPSHOTS/$name"
fi
