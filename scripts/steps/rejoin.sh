#!/usr/bin/env bash
# Has the kubelet register and read everything anew. If its Node has another pod range, its pods start again.
source lib/common.sh
source lib/health.sh
source lib/pod-network.sh

let_containers_start
systemctl stop kubelet
if [[ -n $(pod_range) && $(pod_range) != "$(input pod-range)" ]]; then
  drop_pods
fi
systemctl start kubelet
