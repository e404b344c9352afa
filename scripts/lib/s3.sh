# shellcheck shell=bash
# The restic repository that keeps snapshots off the cluster. Each entry has snapshot.db and trust.json.

readonly NO_REPOSITORY=10 WRONG_PASSPHRASE=12 TIMED_OUT=124

get_restic() {
  local name version
  read -r name version _ <inputs/releases
  [[ $(readlink /usr/local/bin/restic) != */"$version"/* ]] || return 0
  install_packages bzip2
  stage_releases
  activate "$name" "$version"
}

# in_repository SECONDS ARGUMENT...: with a deadline, since restic retries for a quarter of an hour.
in_repository() {
  RESTIC_REPOSITORY=s3:$(input s3-url) RESTIC_PASSWORD_FILE=${PASSPHRASE_FILE:-$PWD/inputs/s3-passphrase} \
  AWS_ACCESS_KEY_ID=$(input s3-access-key) AWS_SECRET_ACCESS_KEY=$(input s3-secret-key) \
  AWS_DEFAULT_REGION=$(input s3-region) RESTIC_CACHE_DIR=$STATE/restic-cache \
    with_proxy timeout "$1" env --chdir "${FOLDER:-.}" restic --quiet --retry-lock 5m "${@:2}"
}

change_passphrase() {
  in_repository 60 unlock && in_repository 600 key passwd --new-password-file inputs/s3-passphrase
}

# open_repository FILE: makes it if there is none. If FILE has the passphrase that opens it, sets ours.
open_repository() {
  local status=0
  in_repository 30 --no-lock cat config >/dev/null 2>complaint || status=$?
  case $status in
    0) ;;
    "$NO_REPOSITORY") in_repository 60 init >/dev/null 2>complaint ;;
    "$WRONG_PASSPHRASE")
      [[ -s $1 ]] && PASSPHRASE_FILE=$1 change_passphrase &>/dev/null && return
      echo "it holds backups under another passphrase than backupPassphrase" >complaint
      return 1
      ;;
    "$TIMED_OUT") [[ -s complaint ]] || echo "no answer" >complaint && return 1 ;;
    *) return 1 ;;
  esac
}

s3_trouble() { echo "cannot use $(input s3-url): $(head -n 1 complaint | cut -c -300)"; }

# upload FILE. Only this stack's entries ever expire, so a stack that was recreated cannot crowd out the lost one's.
upload() {
  local folder=$STATE/upload own=(--tag "$(input stack-tag)")
  in_repository 60 unlock || true # A master that died at this work has left a lock.
  rm -rf "$folder"
  install -d -m 700 "$folder"
  ln "$1" "$folder/snapshot.db"
  cp inputs/trust.json "$folder"
  FOLDER=$folder in_repository 900 backup "${own[@]}" --tag "$(input reason)" --host "$(input cluster-name)" \
    snapshot.db trust.json 2>complaint || { rm -r "$folder" && fail "$(s3_trouble)"; }
  rm -r "$folder"
  note_backup s3
  in_repository 600 forget "${own[@]}" --group-by '' --keep-last 3 --keep-within 1d \
    --keep-within-daily "$(input s3-keep-days)d" --prune >/dev/null || log "old copies in S3 were not removed"
}
