#!/usr/bin/env bash
# Runs one step of a job that was unpacked beside this file: alone on the node, and under a deadline.
# usage: run.sh STEP NODE
set -euo pipefail

export STEP=$1 NODE=$2
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8
readonly DEADLINE=1800 BUSY=75

cd "$(dirname "$0")"
umask 022

# A slow upload must not hold up a step, and what only looks waits for nothing.
case $STEP in
  backup) lock=/run/kubewright-backup.lock ;;
  approve | remote-backups | status) lock=lock ;;
  *) lock=/run/kubewright.lock ;;
esac

status=0
flock --close --wait "$DEADLINE" --conflict-exit-code "$BUSY" "$lock" \
  timeout --kill-after 10 "$DEADLINE" bash "steps/$STEP.sh" </dev/null || status=$?

case $status in
  124 | 137) echo "error: $NODE: $STEP: not finished after $DEADLINE seconds" >&2 ;;
  "$BUSY") echo "error: $NODE: $STEP: an earlier step still runs on this node" >&2 ;;
esac
exit "$status"
