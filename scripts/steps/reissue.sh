#!/usr/bin/env bash
# Brings what etcd holds under the keys in use: every Secret, and the tokens that Secrets hold.
source lib/common.sh
source lib/tokens.sh

count_stale_secrets() {
  kubewright-etcdctl --command-timeout 10m get --prefix /registry/secrets/ --print-value-only |
    { grep --text --only-matching '^k8s:enc:secretbox:v1:key[0-9]*:' || true; } |
    { grep --count --invert-match ":$(input secrets-key):" || true; }
}

# An empty patch changes nothing, and makes the API server encrypt anew.
encrypt_secrets() {
  local stale rounds=0
  while stale=$(count_stale_secrets) && ((stale)); do
    ((rounds++ < 3)) || fail "$stale Secrets cannot be encrypted with the new key: $(tail -n 1 complaint)"
    kube get secrets --all-namespaces --output json | kube patch --filename - --type merge --patch '{}' \
      >/dev/null 2>complaint || true
  done
  [[ $stale == 0 ]] || fail "cannot read the Secrets from etcd" etcd
}

# The controller manager fills in a token that is missing.
sign_tokens() {
  local listed namespace name token
  listed=$(kube get secrets --all-namespaces --field-selector type=kubernetes.io/service-account-token \
    --output jsonpath='{range .items[*]}{.metadata.namespace} {.metadata.name} {.data.token}{"\n"}{end}')
  while read -r namespace name token; do
    if [[ -n $token ]] && ! base64 -d <<<"$token" | is_current; then
      kube patch secret "$name" --namespace "$namespace" --type merge --patch '{"data": {"token": null}}' >/dev/null ||
        log "the token in Secret $namespace/$name will stop working. Make that Secret anew."
    fi
  done <<<"$listed"
}

encrypt_secrets
sign_tokens
