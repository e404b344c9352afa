# shellcheck shell=bash
# The distribution's packages.

PACKAGE_LOCK_SECONDS=600

has_package() {
  if is_el; then
    rpm --query --quiet "$1"
  else
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
  fi
}

# patiently COMMAND...: a package manager, again for as long as another program holds one of its locks.
# apt's own timeout covers dpkg's lock, and not that of the package lists.
patiently() {
  local output holder named='' deadline=$((SECONDS + PACKAGE_LOCK_SECONDS))
  until output=$(DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 with_proxy "$@" 2>&1); do
    if ! holder=$(grep -m 1 -E "Could not get lock|locked by|can't create transaction lock" <<<"$output"); then
      tail -n 15 <<<"$output" >&2
      fail "\"$*\" failed"
    fi
    ((SECONDS < deadline)) || fail "still locked after $PACKAGE_LOCK_SECONDS seconds: $holder"
    [[ $holder == "$named" ]] || log "waiting: $holder"
    named=$holder
    sleep 1
  done
}

# install_packages PACKAGE...: by Debian's names, where they differ.
install_packages() {
  local package missing=()
  local -A on_el=([conntrack]=conntrack-tools [iptables]=iptables-nft)
  for package; do
    ! is_el || package=${on_el[$package]:-$package}
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if is_el; then
    patiently dnf install --assumeyes --setopt install_weak_deps=False "${missing[@]}"
    return
  fi
  patiently dpkg --configure --pending
  patiently apt-get update --error-on=any
  # Newer releases keep Docker's client in a package of its own.
  if [[ " ${missing[*]} " == *" docker.io "* && $(apt-cache policy docker-cli) == *Candidate:\ [0-9]* ]]; then
    missing+=(docker-cli)
  fi
  patiently apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-confold "${missing[@]}"
}

remove_package() {
  if is_el; then patiently dnf remove --assumeyes "$1"; else patiently apt-get remove --yes "$1"; fi
}
