# shellcheck shell=bash
# The control plane's containers. A kubelet that runs starts them again.

# stop_containers NAME_PATTERN: with notice, so that the API server takes itself out of the `kubernetes` Service.
stop_containers() {
  crictl ps --quiet --label io.kubernetes.pod.namespace=kube-system --name "^kube-($1)" |
    xargs --no-run-if-empty --max-args 1 --max-procs 3 crictl --timeout 60s stop --timeout 30 >/dev/null
}

controllers_lease() { kube --request-timeout 3s --namespace kube-system "$1" lease kube-controller-manager "${@:2}"; }

# The controller manager dies holding its lease, and no other would take over for a quarter of a minute.
# Each process has a name of its own, so the lease is freed only if the one that was stopped still has it.
stop_controllers() {
  local holder='' field='"path": "/spec/holderIdentity"'
  ! is_listening 6443 || holder=$(controllers_lease get --output 'jsonpath={.spec.holderIdentity}' 2>/dev/null) || true
  stop_containers 'controller|scheduler' || return
  [[ $holder == "$HOSTNAME"_* ]] || return 0
  controllers_lease patch --type json &>/dev/null \
    --patch "[{\"op\": \"test\", $field, \"value\": \"$holder\"}, {\"op\": \"replace\", $field, \"value\": \"\"}]" || true
}

stop_control_plane() {
  local status=0
  stop_controllers || status=$?
  stop_containers apiserver && return "$status"
}

# Under cgroup v1, a start that was cut short can leave a container frozen. No signal ends that, and the kubelet
# starts no static pod while its forerunner is there. Kubernetes itself keeps nothing frozen.
thaw_containers() {
  local state
  for state in /sys/fs/cgroup/freezer/kubepods.slice/*/*/*.scope/freezer.state; do
    { [[ $(cat "$state") != FROZEN ]] || echo THAWED >"$state"; } 2>/dev/null || true
  done
}

# A static pod's id has 32 digits and no dash.
kubelet_has_let_go() {
  local held=(/var/lib/kubelet/pods/????????????????????????????????/containers/kube-{apiserver,controller-manager,scheduler})
  ((${#held[@]} == 0))
}

# withdraw FOLDER COMPONENT...
withdraw() {
  local name
  for name in "${@:2}"; do
    [[ ! -e /etc/kubernetes/manifests/kube-$name.yaml ]] || mv "/etc/kubernetes/manifests/kube-$name.yaml" "$1"
  done
}

# withdraw_static_pods FOLDER: moves the manifests there, and waits until their pods are gone.
# A kubelet that gets a new manifest while the old pod stops looks at it again only 10 to 15 seconds later.
withdraw_static_pods() {
  withdraw "$1" controller-manager scheduler
  stop_controllers
  withdraw "$1" apiserver
  stop_containers apiserver
  ! systemctl is-active --quiet kubelet || within 45 kubelet_has_let_go || true
}
