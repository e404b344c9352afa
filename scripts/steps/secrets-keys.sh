#!/usr/bin/env bash
# Has this master's API server know just these keys for Secrets.
source lib/common.sh
source lib/health.sh
source lib/static-pods.sh
source lib/turn.sh

readonly KEYS=/etc/kubernetes/policies/encryption.yaml

! cmp -s "files$KEYS" "$KEYS" || exit 0
take_turn
step_down
put "$KEYS" 600
stop_control_plane
wait_for_control_plane
