#!/usr/bin/env bash
# Waits until this node reaches the cluster's DNS through its Service: kube-proxy, the pod network and CoreDNS.
source lib/common.sh

# Asks over TCP for kubernetes.default.svc.cluster.local, and prints the last four bytes of the answer.
look_up_api() {
  local question='\0\x36KW\1\0\0\1\0\0\0\0\0\0\x0akubernetes\7default\3svc\7cluster\5local\0\0\1\0\1'
  # shellcheck disable=SC2016
  timeout 2 bash -c 'exec 3<>"/dev/tcp/$1/53" && printf "$2" >&3 && dd bs=512 count=1 status=none <&3' \
    look-up "$(input dns)" "$question" 2>/dev/null | tail -c 4 | od -An -tu1 | xargs | tr ' ' .
}

dns_answers() { [[ $(look_up_api || true) == "$(input expected)" ]]; }

within 120 dns_answers ||
  fail "the cluster's DNS does not answer at $(input dns). $(input hint)"
