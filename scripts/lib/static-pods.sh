# shellcheck shell=bash
# The control plane's containers. A kubelet that runs starts them again.

# With notice, so that the API server takes itself out of the `kubernetes` Service.
stop_control_plane() {
  crictl ps --quiet --label io.kubernetes.pod.namespace=kube-system --name '^kube-(apiserver|controller|scheduler)' |
    xargs --no-run-if-empty --max-args 1 --max-procs 3 crictl --timeout 60s stop --timeout 30 >/dev/null
}
