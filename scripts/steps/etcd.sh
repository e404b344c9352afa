#!/usr/bin/env bash
# Makes this master a member of etcd: as a founder, as a newcomer, or as the member that it already is.
source lib/common.sh
source lib/software.sh
source lib/certificates.sh
source lib/health.sh
source lib/etcd.sh
source lib/boot-key.sh

PEER_URL=https://$(input address):2380

install_files() {
  id etcd &>/dev/null || useradd --system --no-create-home --home-dir "$DATA" --shell /usr/sbin/nologin etcd
  mkdir -p "${DATA%/*}" # etcdutl would make it for root alone.
  put /etc/etcd/ca.crt
  put /etc/etcd/ca.key 600
  put /usr/local/sbin/kubewright-etcdctl 755
  put /usr/local/sbin/kubewright-turn 755
  put /etc/systemd/system/etcd.service
  put /etc/systemd/system/etcd.service.d/flags.conf
  renew_etcd_certificates
  activate etcd "$(input version)"
}

# start MEMBERSHIP: returns at once, since a founder is ready only when most founders run.
start() {
  install -d -m 700 -o etcd -g etcd "$DATA"
  { input settings && echo "$1"; } | write "$CONFIG" 600
  run_etcd
}

found() {
  if [[ $(written_membership) != "$(input founders)" ]]; then
    [[ ! -e /etc/kubernetes/manifests/kube-apiserver.yaml ]] ||
      fail "this master belongs to a cluster that the stack's state does not know. Restore the state."
    set_data_aside stale
  fi
  start "$(input founders)"
}

# Sets PEER to another member that has a quorum, and MEMBERS to its list: ID, status, name, URLs, is learner.
find_peer() {
  while read -r PEER; do
    MEMBERS=$(kubewright-etcdctl --endpoints "$PEER" member list 2>/dev/null) && return
  done <inputs/peers
  return 1
}

own() { awk -F ', ' -v url="$PEER_URL" -v field="$1" '$4 == url { print $field }' <<<"$MEMBERS"; }

# etcd refuses a change of membership until its members have been in touch for a few seconds.
try_member() { kubewright-etcdctl --endpoints "$PEER" member "$@" >answer 2>&1; }

member() {
  within 90 try_member "$@" || fail "etcd refused \"member $1\": $(tail -n 1 answer). Are all masters up?"
}

# As a learner, which does not count towards the quorum until it has caught up.
join() {
  local members
  set_data_aside stale
  [[ $(own 2) != started ]] || member remove "$(own 1)"
  [[ $(own 2) == unstarted ]] || member add "$NODE" --learner --peer-urls "$PEER_URL"
  within 30 find_peer || fail "the other members stopped answering"
  members=$(awk -F ', ' -v url="$PEER_URL" -v name="$NODE" '{ print ($4 == url ? name : $3) "=" $4 }' <<<"$MEMBERS")
  start "ETCD_INITIAL_CLUSTER=${members//$'\n'/,}"$'\n'ETCD_INITIAL_CLUSTER_STATE=existing
}

run_as_member() {
  MEMBERS=''
  if has_data; then
    # No answer proves nothing, so only a quorum that does not list this member makes its data stale.
    if find_peer && [[ -z $(own 1) ]]; then join; else start "$(written_membership)"; fi
  else
    within 30 find_peer || fail "no other member of etcd has a quorum, so there is nothing to join"
    join
  fi
  if [[ $(own 6) == true ]]; then
    within 300 try_member promote "$(own 1)" || fail "etcd has not caught up: $(tail -n 1 answer)" etcd
  fi
  wait_for_etcd
}

drop_boot_key
install_files
if [[ -s inputs/founders ]]; then
  found
elif input_is_true restoring; then
  input settings | write "$CONFIG" 600
else
  run_as_member
fi
