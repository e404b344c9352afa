# shellcheck shell=bash
# The way out of a closed network: the proxy, private CAs, and the log-in for the mirrors.

if is_el; then
  readonly OWN_CAS=/etc/pki/ca-trust/source/anchors/kubewright.crt
else
  readonly OWN_CAS=/usr/local/share/ca-certificates/kubewright.crt
fi

percent_encoded() { od -An -v -tx1 "inputs/$1" | tr -d '\n' | tr ' ' %; }

proxy_variables() {
  local url name
  url=$(input proxy-url)
  [[ ! -s inputs/proxy-user ]] ||
    url=${url%%://*}://$(percent_encoded proxy-user):$(percent_encoded proxy-password)@${url#*://}
  for name in http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; do
    echo "$name=$url"
  done
  printf '%s\n' {no_proxy,NO_PROXY}="$(input no-proxy)"
}

# In a file for root alone, since any user can read a unit's own variables.
configure_proxy() {
  local unit drop_in units=(docker apt-daily{,-upgrade})
  ! is_el || units=(docker dnf-{makecache,automatic,automatic-install})
  [[ -s inputs/proxy-url || -e $PROXY ]] || return 0
  [[ ! -s inputs/proxy-url ]] || proxy_variables | write "$PROXY" 600
  for unit in "${units[@]}"; do
    drop_in=/etc/systemd/system/$unit.service.d/kubewright-proxy.conf
    if [[ -s inputs/proxy-url ]]; then write "$drop_in" <files/proxy.conf; else remove "$drop_in"; fi
  done
  systemctl daemon-reload
  [[ -s inputs/proxy-url ]] || remove "$PROXY"
}

rebuild_ca_store() {
  if is_el; then
    quietly update-ca-trust extract
  elif has_package ca-certificates; then # Or else its installation does.
    quietly update-ca-certificates --fresh
  fi
}

trust_cas() {
  [[ -s inputs/trusted-cas || -e $OWN_CAS || -e $STATE/applied/cas ]] || return 0
  if [[ -s inputs/trusted-cas ]]; then write "$OWN_CAS" <inputs/trusted-cas; else remove "$OWN_CAS"; fi
  once_for cas rebuild_ca_store "$OWN_CAS"
}

# The value of an Authorization header.
mirror_login() { echo "Basic $({ input mirror-user && printf : && input mirror-password; } | base64 -w 0)"; }

configure_file_mirror() {
  if [[ -s inputs/mirror-user && -s inputs/file-mirror ]]; then
    write "$MIRROR_LOGIN" 600 <<<"$(input file-mirror) $(mirror_login)"
  else
    remove "$MIRROR_LOGIN"
  fi
}

configure_access() {
  # These hold checksums of files, against which a password could be guessed.
  install -d -m 700 "$STATE"/{written,applied}
  configure_proxy
  trust_cas
  configure_file_mirror
}
