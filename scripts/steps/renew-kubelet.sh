#!/usr/bin/env bash
# Gives the kubelet new certificates, also after its own have expired. Its pods go on running.
source lib/common.sh
source lib/certificates.sh
source lib/health.sh
source lib/kubelet.sh

let_containers_start
run_kubelet true
