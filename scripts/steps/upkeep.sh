#!/usr/bin/env bash
# Installs a master's timers, after making sure that S3 works with their settings, and takes a first backup.
source lib/common.sh
source lib/packages.sh
source lib/software.sh
source lib/s3.sh

readonly HOME_DIR=/usr/local/lib/kubewright

# Trouble with S3 must not keep a new master from joining. `kubewright status` shows it.
check_s3() {
  get_restic
  ! open_repository "$HOME_DIR/inputs/s3-passphrase" || return 0
  input_is_true joining || ! s3_settings_differ || fail "$(s3_trouble). Check backup.s3 and its two secrets."
  log "$(s3_trouble)"
  S3_WORKS=false
}

s3_settings_differ() {
  local file
  for file in inputs/s3-*; do
    cmp -s "$file" "$HOME_DIR/$file" || return 0
  done
  return 1
}

install_files() {
  local file
  install -d -m 700 "$HOME_DIR"
  while read -r file; do
    case $file in
      /usr/local/sbin/*) put "$file" 755 ;;
      "$HOME_DIR"/*) put "$file" 600 ;;
      *) put "$file" ;;
    esac
  done < <(find files -type f -printf '/%P\n')
  for file in "$HOME_DIR"/inputs/*; do
    [[ -e files$file ]] || remove "$file"
  done
  [[ -s inputs/s3-url ]] || rm -f "$STATE/backed-up/s3"
}

start_timers() {
  local units
  mapfile -t units <inputs/units
  systemctl enable --quiet "${units[@]}"
  systemctl restart "${units[@]}"
}

S3_WORKS=true
[[ ! -s inputs/s3-url ]] || check_s3
install_files
start_timers
! "$S3_WORKS" || kubewright-task backup >/dev/null || log "this backup failed, and the timer will try again"
