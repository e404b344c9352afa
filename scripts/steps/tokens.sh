#!/usr/bin/env bash
# Waits until every running pod here has a token from the new key, and has had the time to read it.
source lib/common.sh
source lib/tokens.sh

readonly REREAD_SECONDS=65 # Kubernetes' own client library reads the file once a minute.

# Sets BEHIND to a pod that has not, and NEWEST to when a token last changed.
all_are_current() {
  local token uid changed
  NEWEST=0
  for token in /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/kube-api-access-*/token; do
    changed=$(stat --dereference --format %Y "$token" 2>/dev/null) || continue
    NEWEST=$((changed > NEWEST ? changed : NEWEST))
    ! is_current <"$token" || continue
    uid=${token%/volumes/*}
    BEHIND=$(crictl pods --state ready --label "io.kubernetes.pod.uid=${uid##*/}" --verbose | sed -n 's/^Name: //p')
    [[ -z $BEHIND ]] || return 1
  done
}

within 240 all_are_current || fail "pod $BEHIND still has a token from the old key. Delete it, and go on."
left=$((NEWEST + REREAD_SECONDS - EPOCHSECONDS))
((left <= 0)) || sleep $((left < REREAD_SECONDS ? left : REREAD_SECONDS))
