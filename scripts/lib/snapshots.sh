# shellcheck shell=bash
# The snapshots that a master keeps, named TIME_NODE_REASON.db.

# shellcheck disable=SC2034 # The steps use it.
readonly INCOMING=$STATE/incoming.db
readonly SNAPSHOTS=$STATE/snapshots
readonly KEPT_BY_REASON=3 ALWAYS_KEPT=2 SPARE_BYTES=$((1 << 30)) MOST_PERCENT=15 LEAST_FREE_PERCENT=20

# A snapshot ends with the checksum of the rest, which `etcdutl snapshot status` does not look at.
is_whole() {
  [[ $(head --bytes -32 "$1" | sha256sum) == "$(tail --bytes 32 "$1" | od -An -v -tx1 | tr -d ' \n') "* ]] &&
    etcdutl snapshot status "$1" &>/dev/null
}

is_ours() { grep --quiet --text --fixed-strings "$(input cluster-id)" "$1"; }

# disk size|avail: in bytes.
disk() { df --block-size 1 --output="$1" "$STATE" | tail -n 1; }

# need_room BYTES
need_room() {
  (($(disk avail) > $1 + SPARE_BYTES)) ||
    fail "the disk has $(($(disk avail) >> 20)) MiB free, and that needs $((($1 + SPARE_BYTES) >> 20)). Make room."
}

# keep FILE NAME: only a snapshot that is whole joins the others, and only then does an old one go.
keep() {
  is_whole "$1" || { rm -f "$1" && fail "the snapshot is damaged, and was not kept"; }
  install -d -m 700 "$SNAPSHOTS"
  chmod 600 "$1"
  sync --data "$1"
  mv -T "$1" "$SNAPSHOTS/$2"
  sync --data "$SNAPSHOTS"
  # A restore that fails must still find the snapshot that it was given.
  [[ $2 == *_before-restore.db ]] || prune "$SNAPSHOTS/$2"
}

# Whether the snapshots take more than their share of the disk, which is smaller on one that is nearly full.
is_crowded() {
  local size share=$MOST_PERCENT
  size=$(disk size)
  (($(disk avail) * 100 >= size * LEAST_FREE_PERCENT)) || share=$((share / 3))
  (($(du --bytes --summarize "$SNAPSHOTS" | cut -f 1) * 100 > size * share))
}

# prune FILE: the oldest go first. The newest of each reason stays, as does this one, whatever a clock named it.
prune() {
  local reason files file kept spared=" $1 "
  for reason in scheduled manual before-upgrade before-restore salvaged; do
    files=("$SNAPSHOTS"/*_"$reason".db) kept=$KEPT_BY_REASON
    [[ $reason != scheduled ]] || kept=$(input keep)
    spared+="${files[*]: -1} "
    for file in "${files[@]:0:${#files[@]} > kept ? ${#files[@]} - kept : 0}"; do
      [[ $file == "$1" ]] || rm "$file"
    done
  done
  files=("$SNAPSHOTS"/????????T??????Z_*_*.db)
  for file in "${files[@]:0:${#files[@]} > ALWAYS_KEPT ? ${#files[@]} - ALWAYS_KEPT : 0}"; do
    is_crowded || break
    [[ $spared == *" $file "* ]] || rm "$file"
  done
}

# note_backup local|s3
note_backup() { write "$STATE/backed-up/$1" <<<"$EPOCHSECONDS"; }
