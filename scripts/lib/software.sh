# shellcheck shell=bash
# Upstream's release files and images. Each version has a folder of its own, and links pick the one in use.

SOFTWARE=/opt/kubewright
readonly MIRROR_LOGIN=/etc/kubewright/mirror-login # The file mirror's address, and the header that it gets.

# login_for URL: as curl's settings. curl drops the header when it is sent on to another host.
login_for() {
  local mirror login
  [[ -e $MIRROR_LOGIN ]] || return 0
  read -r mirror login <"$MIRROR_LOGIN"
  [[ $1 != "$mirror"/* ]] || echo "header = \"Authorization: $login\""
}

download() {
  with_proxy curl --config - --fail --silent --show-error --location --retry 3 --retry-connrefused \
    --connect-timeout 15 --speed-limit 1024 --speed-time 60 --output "$2" "$1" <<<"$(login_for "$1")" ||
    fail "cannot download $1. Check the version, mirrors.files and its log-in, proxy and trustedCas."
}

# listed_checksum NAME: from a checksum file on standard input, be it a bare hash or a list.
listed_checksum() {
  awk -v name="$1" '
    { sub(/\r$/, ""); sub(/^[*]?(.*\/)?/, "", $2) }
    length($1) == 64 && $1 !~ /[^0-9a-f]/ && ($2 == "" || $2 == name) { print $1; exit }'
}

# stage NAME VERSION URL CHECKSUM_URL
stage() {
  local name=$1 url=$3 folder=$SOFTWARE/$1/$2 draft=$SOFTWARE/$1/.draft
  [[ ! -d $folder ]] || return 0
  rm -rf "$draft"
  mkdir -p "$draft/content"
  download "$4" "$draft/checksums"
  download "$url" "$draft/file"
  [[ $(openssl dgst -sha256 -r "$draft/file") == "$(listed_checksum "${url##*/}" <"$draft/checksums") "* ]] ||
    fail "$url does not match its checksum. Try again, and check mirrors.files."
  if [[ $url == *gz ]]; then
    tar --extract --gzip --no-same-owner --file "$draft/file" --directory "$draft/content"
  elif [[ $url == *.bz2 ]]; then
    bzip2 --decompress <"$draft/file" >"$draft/content/$name"
    chmod 755 "$draft/content/$name"
  else
    chmod 755 "$draft/file"
    mv "$draft/file" "$draft/content/$name"
  fi
  label -R "$draft/content"
  find "$draft/content" -type f -exec sync --data {} +
  mv "$draft/content" "$folder"
  rm -rf "$draft"
}

# for_each_line FILE FUNCTION: all at once, with the line's words as arguments. Waits for every one.
for_each_line() {
  local words job jobs=() failed=0
  while read -ra words; do
    "$2" "${words[@]}" &
    jobs+=($!)
  done <"$1"
  for job in "${jobs[@]}"; do
    wait "$job" || failed=1
  done
  ((!failed)) || exit 1
}

stage_releases() { for_each_line inputs/releases stage; }

pull() {
  ! crictl inspecti "$1" &>/dev/null || return 0
  twice crictl pull "$1" || fail "cannot pull $1. Check the version, mirrors.images and its log-in, proxy and trustedCas."
}

pull_images() { for_each_line inputs/images pull; }

# activate NAME VERSION [FOLDER]: links a staged version's programs into a folder, and drops other versions.
activate() {
  local folder=$SOFTWARE/$1/$2 target=${3:-/usr/local/bin}
  mkdir -p "$target"
  find "$folder" -maxdepth 2 -type f -perm -u+x -exec ln --symbolic --force --target-directory "$target" {} +
  find "$SOFTWARE/$1" -mindepth 1 -maxdepth 1 ! -name "$2" -exec rm -rf {} +
}

check_cgroups() {
  if input_is_true needs-cgroup-v2 && [[ $(stat --file-system --format %T /sys/fs/cgroup) != cgroup2fs ]]; then
    fail "this kubelet refuses cgroup v1, which the machine runs. Boot it with v2, or set tuning.allowCgroupV1."
  fi
}
