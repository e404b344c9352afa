#!/usr/bin/env bash
# Gives back the space that etcd no longer uses. The member answers nothing meanwhile, so it steps down first.
source lib/common.sh
source lib/health.sh
source lib/snapshots.sh
source lib/turn.sh

readonly WORTH_BYTES=$((100 << 20))

is_worth_it() {
  local size
  size=$(etcd_status dbSize)
  ((size - $(etcd_status dbSizeInUse) > (size / 2 > WORTH_BYTES ? size / 2 : WORTH_BYTES)))
}

input_is_true forced || is_worth_it || exit 0
need_room "$(etcd_status dbSizeInUse)"
# Under the space alarm etcd takes no write, and so no lock.
if ! input_is_true forced || [[ $(kubewright-etcdctl alarm list) != *NOSPACE* ]]; then
  take_turn
  others_serve || put_off "another master is not healthy, and etcd could not spare this member"
  step_down
fi
quietly kubewright-etcdctl --command-timeout 20m defrag || fail "etcd could not defragment" etcd
