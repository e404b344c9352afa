#!/usr/bin/env bash
# For kured. `wanted` succeeds if this node should reboot, and `now` reboots it.
# Both say no on a master that etcd cannot spare, or while it is another master's turn.
set -euo pipefail
PATH=$PATH:/usr/local/sbin

# The turn lasts until the other masters can see that this one is away.
may_stop() {
  command -v kubewright-etcdctl >/dev/null || return 0
  kubewright-turn "$1" "reboot/$HOSTNAME" 180 && etcd_can_spare_this_node
}

etcd_can_spare_this_node() {
  local members
  members=$(kubewright-etcdctl member list) && [[ $(wc -l <<<"$members") != 2 && $members != *unstarted* ]] &&
    kubewright-etcdctl endpoint health --cluster
}

# dnf leaves no file, and ends with 1 both for a yes and for an error.
is_due() {
  [[ ! -e /run/reboot-required ]] || return 0
  [[ -e /etc/redhat-release &&
    $(LC_ALL=C dnf --disablerepo '*' needs-restarting --reboothint 2>&1) == *'Reboot is required'* ]]
}

case ${1:-} in
  wanted) is_due && may_stop free ;;
  now) may_stop take && systemctl reboot ;;
  *) echo "usage: $0 wanted|now" >&2 && exit 2 ;;
esac
