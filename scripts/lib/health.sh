# shellcheck shell=bash
# Whether this node's services work, and why not.

answers() { curl --fail --silent --max-time 4 --output /dev/null "$@"; }

# shellcheck disable=SC2120 # Other files pass an address.
api_is_ready() { answers --cacert /etc/kubernetes/pki/ca.crt "https://${1:-127.0.0.1:6443}/readyz"; }

etcd_is_healthy() { kubewright-etcdctl endpoint health &>/dev/null; }

# Unlike the health check, this also holds under an alarm.
etcd_has_quorum() { kubewright-etcdctl get /kubewright/cluster &>/dev/null; }

# etcd_status FIELD: of the local member, such as dbSize.
etcd_status() { kubewright-etcdctl endpoint status --write-out json | grep -o "\"$1\":[0-9]*" | cut -d : -f 2; }

etcd_leads() { [[ $(kubewright-etcdctl endpoint status 2>/dev/null) == *', true, false, '* ]]; }

restarts() { systemctl show --property NRestarts --value "$1"; }

# unless_crashing UNIT RESTARTS COMMAND...: no wait helps a service that ends again and again.
unless_crashing() {
  "${@:3}" && return
  (($(restarts "$1") < $2 + 3)) || fail "$1 keeps failing" "$1"
  return 1
}

# wait_for UNIT COMMAND...
wait_for() { within 90 unless_crashing "$1" "$(restarts "$1")" "${@:2}" || fail "$1 is not healthy" "$1"; }

wait_for_etcd() { wait_for etcd etcd_is_healthy; }

wait_for_kubelet() { wait_for kubelet answers http://127.0.0.1:10248/healthz; }

# current_containers COMPONENT [FLAG...]: those of the static pod that has the newest settings, newest first.
current_containers() {
  local pod
  pod=$(crictl pods --quiet --latest --label "component=$1" --label "kubewright.io/revision=$(<"$STATE/revision")")
  [[ -z $pod ]] || crictl ps --quiet --pod "$pod" "${@:2}"
}

starts_no_container() {
  local name
  if input_is_true master; then
    for name in kube-{apiserver,controller-manager,scheduler}; do
      [[ -n $(current_containers "$name" --all) ]] || return 1
    done
  fi
  [[ -z $(crictl ps --quiet --state created) ]]
}

# A kubelet that stops while it starts a container leaves that half made, and its pod in a back-off or stuck.
# The kubelet may be what is broken, so the wait ends either way.
let_containers_start() { ! systemctl is-active --quiet kubelet || within 20 starts_no_container || true; }

NEXT_LOOK=0

component_is_up() {
  case $1 in
    kube-apiserver) is_listening 6443 && api_is_ready ;;
    # These two serve certificates of their own making, on loopback.
    kube-controller-manager) answers --insecure https://127.0.0.1:10257/healthz ;;
    kube-scheduler) answers --insecure https://127.0.0.1:10259/healthz ;;
  esac && [[ -n $(current_containers "$1") ]] && return
  # A flag that it does not know, say, ends it at once and again. No wait would help.
  ((SECONDS >= NEXT_LOOK)) || return 1
  NEXT_LOOK=$((SECONDS + 3))
  local container
  container=$(current_containers "$1" --latest --state exited)
  if [[ -n $container ]] && crictl logs --tail 5 "$container" 2>&1 | grep -qE '^Error: (unknown|invalid)'; then
    fail_with_log "$1"
  fi
  return 1
}

fail_with_log() {
  local container
  container=$(current_containers "$1" --latest --all)
  [[ -n $container ]] || fail "$1 was not started" kubelet
  crictl logs --tail 15 "$container" 2>&1 | cut -c -300 >&2
  fail "$1 is not healthy"
}

wait_for_control_plane() {
  local component
  for component in kube-apiserver kube-controller-manager kube-scheduler; do
    within 240 component_is_up "$component" || fail_with_log "$component"
  done
}
