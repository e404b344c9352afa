# shellcheck shell=bash
# What every step needs: its inputs, its errors, files and services.

set -Eeuo pipefail
shopt -s inherit_errexit nullglob
trap 'fail "\"$BASH_COMMAND\" ended with status $?"' ERR

readonly STATE=/var/lib/kubewright PROXY=/etc/kubewright/proxy.env

input() { cat "inputs/$1"; }

input_is_true() { [[ -e inputs/$1 && $(<"inputs/$1") == true ]]; }

# RHEL, Rocky or Alma.
is_el() { [[ -e /etc/redhat-release ]]; }

selinux_is_on() { [[ -e /sys/fs/selinux/enforce ]]; }

# label [-R] PATH...: as SELinux's policy says. A new file has its folder's label, and keeps it when it is renamed.
label() { ! selinux_is_on || restorecon "$@"; }

# with_proxy COMMAND...: for what leaves the cluster's network, and nothing else.
with_proxy() {
  local variable
  if [[ -e $PROXY ]]; then
    while read -r variable; do local -x "${variable?}"; done <"$PROXY"
  fi
  "$@"
}

# On a master, through its own API server.
kube() { kubectl --kubeconfig /etc/kubernetes/super-admin.conf --server https://127.0.0.1:6443 "$@"; }

# is_listening PORT: on loopback. It starts no program, so a wait can ask often.
is_listening() { { : <>"/dev/tcp/127.0.0.1/$1"; } 2>/dev/null; }

log() { echo "$NODE: $*" >&2; }

# fail CAUSE [UNIT]
fail() {
  trap - ERR
  if [[ -n ${2:-} ]]; then
    # A program that refuses a flag prints its whole usage, indented, after the cause.
    journalctl --unit "$2" --lines 1000 --output cat --no-pager | grep '^[^[:space:]]' | tail -n 15 |
      cut -c -300 >&2 || true
  fi
  echo "error: $NODE: $STEP: $1" >&2
  exit 1
}

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.25
  done
}

# quietly COMMAND...: shows what the command printed only if it fails.
quietly() {
  local output
  if ! output=$("$@" 2>&1); then
    tail -n 20 <<<"$output" | cut -c -400 >&2
    return 1
  fi
}

# twice COMMAND...: quietly, and again if it fails, as a request does that meets an election in etcd.
twice() { quietly "$@" 2>/dev/null || { sleep 3 && quietly "$@"; }; }

# describe PATH...: sets FOUND[PATH] to the mode, owner and checksum of each that is a plain file.
declare -A FOUND
describe() {
  local path mode sum files=()
  FOUND=()
  for path; do
    [[ -L $path || ! -f $path ]] || files+=("$path")
  done
  ((${#files[@]})) || return 0
  while read -r mode path && read -r sum _ <&3; do
    FOUND[$path]="$mode $sum"
  done < <(stat --format '%a:%u %n' "${files[@]}") 3< <(sha256sum "${files[@]}")
}

# remember PATH DESCRIPTION: so that a later change by others shows.
remember() {
  [[ $1 != "$STATE"/* ]] || return 0
  [[ -d $STATE/written${1%/*} ]] || mkdir -p "$STATE/written${1%/*}"
  echo "$2" >"$STATE/written$1"
}

# drifted: lists the files that are no longer as we wrote them.
drifted() {
  local path paths written
  [[ -d $STATE/written ]] || return 0
  mapfile -t paths < <(find "$STATE/written" -type f -printf '/%P\n' | sort)
  describe "${paths[@]}"
  for path in "${paths[@]}"; do
    read -r written <"$STATE/written$path" || true
    [[ ${FOUND[$path]:-gone} == "$written" ]] || echo "$path"
  done
}

# write PATH [MODE [OWNER]]: replaces a file with standard input, whole or not at all, if it differs.
write() {
  local path=$1 draft note
  [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
  draft=$(mktemp "${path%/*}/.kubewright.XXXXXX")
  cat >"$draft" || { rm "$draft" && fail "cannot write $path. Is the disk full?"; }
  chmod "${2:-644}" "$draft"
  [[ -z ${3:-} ]] || chown "$3" "$draft"
  describe "$draft" "$path"
  if [[ ${FOUND[$draft]} == "${FOUND[$path]:-}" ]]; then
    rm "$draft"
  else
    # Whatever runs on this file is now due for a restart.
    for note in "$STATE"/applied/*; do
      [[ $(<"$note")$'\n' != *$'\n'"$path"$'\n'* ]] || rm "$note"
    done
    sync --data "$draft" # Without the flag, Ubuntu 26.04's would wait for every file system, a dead one too.
    mv -T "$draft" "$path"
  fi
  label "$path"
  remember "$path" "${FOUND[$draft]}"
}

# put PATH [MODE [OWNER]]: installs the job's file of that path.
put() { write "$@" <"files$1"; }

# remove PATH: takes back a file that `write` may have made.
remove() { rm -f "$1" "$STATE/written$1"; }

# fingerprint FILE...: changes with a file's content, or with a link's target. The files' paths follow.
fingerprint() {
  local file
  for file; do
    if [[ -L $file ]]; then readlink "$file"; elif [[ -e $file ]]; then cat "$file"; fi
  done | sha256sum
  printf '%s\n' "$@"
}

# started_with UNIT FILE...
started_with() { fingerprint "${@:2}" | write "$STATE/applied/$1"; }

is_applied() { [[ -f $STATE/applied/$1 && $(<"$STATE/applied/$1") == "$(fingerprint "${@:2}")" ]]; }

# once_for NAME FUNCTION FILE...: calls the function, unless it has succeeded on these very files.
once_for() {
  ! is_applied "$1" "${@:3}" || return 0
  "$2"
  started_with "$1" "${@:3}"
}

# run_with UNIT restart|reload-or-restart FILE...: enables a service, and has it running on these files.
# What it was last started with is noted, so a step cut short between the files and the restart still restarts.
run_with() {
  local unit=$1 verb=$2 note=$STATE/applied/$1
  if is_applied "$unit" "${@:3}" && systemctl is-active --quiet "$unit"; then
    systemctl is-enabled --quiet "$unit" || systemctl enable --quiet "$unit"
    return
  fi
  rm -f "$note"
  # This also makes systemd read every unit again, which only a unit file of ours calls for.
  if [[ $* == *" /etc/systemd/system/"* ]] || ! systemctl is-enabled --quiet "$unit"; then
    systemctl enable --quiet "$unit"
  fi
  systemctl reset-failed "$unit" 2>/dev/null || true
  systemctl "$verb" "$unit" || fail "$unit did not start" "$unit"
  started_with "$unit" "${@:3}"
}
