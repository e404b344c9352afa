#!/usr/bin/env bash
# Renews this master's certificates in the last third of their life, and restarts its control plane on them.
source lib/common.sh
source lib/health.sh
source lib/certificates.sh
source lib/static-pods.sh
source lib/turn.sh

readonly BEGUN=$STATE/renewing

# in_last PART: whether any certificate has less than that part of its life left.
in_last() {
  local file limit=$((EPOCHSECONDS + $(input certificate-minutes) * 60 / $1))
  for file in $(own_certificates); do
    (($(expiry "$file") > limit)) || return 0
  done
  return 1
}

# Close to the end, to wait for the other masters would be to lose this one too. An operator need not wait for all.
can_be_spared() {
  others_serve || in_last 6 || { input_is_true forced && { [[ -n $(heir) ]] || ! api_is_ready; }; }
}

renew_and_restart() {
  log "renewing the certificates"
  touch "$BEGUN"
  renew_control_plane_certificates
  stop_control_plane
  rm "$BEGUN"
}

# An update that has stopped halfway has left keys and CAs that may not match.
[[ -e $STATE/revision ]] || put_off "an update has not finished on this master. Run \`pulumi up\`."
input_is_true forced || [[ -e $BEGUN ]] || in_last 3 || exit 0
if etcd_has_quorum; then
  take_turn
  can_be_spared || put_off "another master's API server is not ready"
  step_down
  renew_and_restart
  wait_for_control_plane
else
  input_is_true forced || in_last 6 || put_off "etcd has no quorum"
  renew_and_restart
fi
log "renewed the certificates"
