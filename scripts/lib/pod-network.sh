# shellcheck shell=bash
# This node's range of pod addresses, as flannel has set it up.

# Such as 10.244.3.0/24. Nothing without flannel.
pod_range() { sed -nE 's|^FLANNEL_SUBNET=(.*)\.1/|\1.0/|p' /run/flannel/subnet.env 2>/dev/null || true; }

# With the kubelet stopped. The node can then take another range.
drop_pods() {
  local proxy
  # Before 1.36, a kube-proxy that starts takes a chain that the last one had emptied for a finished one.
  for proxy in $(crictl ps --quiet --name '^kube-proxy$'); do
    crictl exec "$proxy" nft delete table ip kube-proxy || true
  done
  crictl --timeout 60s rmp --all --force >/dev/null || log "some pods are left running"
  ip link delete cni0 2>/dev/null || true
  ip link delete flannel.1 2>/dev/null || true
  rm -f /run/flannel/subnet.env
}
