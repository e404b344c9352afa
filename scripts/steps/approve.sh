#!/usr/bin/env bash
# Approves a kubelet's request for a serving certificate, if it names just that node and its address.
# Any other name could be the API's own.
source lib/common.sh

# The waiting requests: name, who asked, and the request itself.
waiting() {
  kube get certificatesigningrequests --field-selector spec.signerName=kubernetes.io/kubelet-serving \
    --output go-template='{{range .items}}{{if not .status.conditions}}{{urlquery .metadata.name}} {{urlquery .spec.username}} {{.spec.request}}{{"\n"}}{{end}}{{end}}'
}

# encoded_names HOST ADDRESS: as DER has a list of just these two. Text could be forged from within a name.
encoded_names() {
  local bytes
  IFS=. read -ra bytes <<<"$2"
  printf '30%02X82%02X%s8704%02X%02X%02X%02X' $((${#1} + 8)) ${#1} "$(printf %s "$1" | basenc --base16 --wrap 0)" "${bytes[@]}"
}

# asks_for HOST ADDRESS: the request on standard input, which has its names in one place only.
asks_for() {
  local found
  found=$(openssl asn1parse | grep --text --after-context 1 ':X509v3 Subject Alternative Name$') || return 1
  [[ $(wc -l <<<"$found") == 2 && $found == *"OCTET STRING"*"[HEX DUMP]:$(encoded_names "$1" "$2")" ]]
}

requests=$(waiting)
while read -r name user request; do
  [[ $name =~ ^[a-z0-9][-a-z0-9]*$ && $user =~ ^system%3Anode%3A([a-z0-9][-a-z0-9]*)$ ]] || continue
  node=${BASH_REMATCH[1]}
  address=$(kube get node "$node" --ignore-not-found --output go-template="{{index .metadata.labels \"$(input address-label)\"}}")
  # openssl reads the first PEM block whatever its kind, as Kubernetes does.
  if [[ $address =~ ^[0-9.]+$ ]] && base64 -d <<<"$request" | openssl req -outform PEM 2>/dev/null | asks_for "$node" "$address"; then
    kube certificate approve "$name" >&2
  else
    log "left $name waiting: it does not name just $node and its address"
  fi
done <<<"$requests"
