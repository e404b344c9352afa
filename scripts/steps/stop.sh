#!/usr/bin/env bash
# Stops a drained node for good, so that it cannot register again before its VM is deleted.
source lib/common.sh
source lib/static-pods.sh
source lib/pod-network.sh

stop() { ! systemctl is-enabled --quiet "$1" 2>/dev/null || systemctl disable --quiet --now "$1"; }

stop keepalived
stop kubelet
stop_control_plane || log "the control plane did not stop in good order"
drop_pods
