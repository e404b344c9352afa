# shellcheck shell=bash
# The kubelet's service and its two certificates. It renews both by moving their links.

readonly PKI=/var/lib/kubelet/pki JOIN=$KUBERNETES/join.conf
readonly RUNS_ON=(
  /usr/local/bin/kubelet "$KUBERNETES"/{kubelet-config.yaml,kubelet.conf,pki/ca.crt}
  /etc/systemd/system/kubelet.service{,.d/flags.conf} "$STATE/kubelet-keys"
)

# has_certificate client|server [OPTION]...: one that has not expired, from the CA in use.
has_certificate() {
  openssl verify -CAfile <(openssl x509 -in "$KUBERNETES/pki/ca.crt") "${@:2}" "$PKI/kubelet-$1-current.pem" &>/dev/null
}

# use_certificate client|server: from standard input.
use_certificate() {
  rm -f "$STATE/applied/kubelet"
  write "$PKI/kubelet-$1-first.pem" 600
  ln -sfn "$PKI/kubelet-$1-first.pem" "$PKI/kubelet-$1-current.pem"
}

# The machine controller has none to give. A kubelet that starts without one asks the cluster.
replace_serving_certificate() {
  if [[ -s files/serving.pem ]]; then
    use_certificate server <files/serving.pem
  else
    rm -f "$STATE/applied/kubelet" "$PKI/kubelet-server-current.pem"
  fi
}

issue_own_certificate() {
  issue "$KUBERNETES/pki/ca" kubelet "/O=system:nodes/CN=system:node:$NODE" clientAuth
  cat kubelet.crt kubelet.key | use_certificate client
}

# The kubelet trades a credential that lasts minutes for its own, and writes a kubeconfig that ours replaces.
join() {
  trap 'remove "$JOIN"' EXIT
  put "$JOIN" 600
  rm -f "$STATE/applied/kubelet" "$PKI/kubelet-client-current.pem"
  run_with kubelet restart "${RUNS_ON[@]}"
  within 120 has_certificate client ||
    fail "the kubelet got no certificate. Can it reach the API's address, and is its clock right?" kubelet
  sync --data "$PKI/kubelet-client-current.pem" "$PKI"
  put "$KUBERNETES/kubelet.conf" 600
  started_with kubelet "${RUNS_ON[@]}"
}

# run_kubelet RENEW: with `true`, on new certificates though it has good ones.
run_kubelet() {
  put "$KUBERNETES/pki/ca.crt" 600
  put "$KUBERNETES/kubelet.conf" 600
  # DHCP may have moved the node.
  if "$1" || ! has_certificate server -verify_ip "$(input address)"; then replace_serving_certificate; fi
  if "$1" || ! has_certificate client; then
    if input_is_true master; then issue_own_certificate; else join; fi
  fi
  run_with kubelet restart "${RUNS_ON[@]}"
}
