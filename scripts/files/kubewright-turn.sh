#!/usr/bin/env bash
# The lock that lets one master stop at a time, for updates, timers and reboots. It is a key in etcd that expires.
# usage: kubewright-turn take HOLDER SECONDS | free HOLDER | release HOLDER
set -euo pipefail
PATH=$PATH:/usr/local/sbin
readonly KEY=/kubewright/turn

# when CONDITION REQUEST: both in one transaction.
when() { [[ $(printf '%s\n\n%s\n\n\n' "$1" "$2" | kubewright-etcdctl txn) == SUCCESS* ]]; }

busy() { echo "it is the turn of ${holder:-another}" >&2 && exit 1; }

holder=$(kubewright-etcdctl get "$KEY" --print-value-only)
condition="create(\"$KEY\") = \"0\""
[[ -z $holder ]] || condition="value(\"$KEY\") = \"$2\""

case $1 in
  free) [[ ${holder:-$2} == "$2" ]] || busy ;;
  take)
    [[ ${holder:-$2} == "$2" ]] || busy
    lease=$(kubewright-etcdctl lease grant "$3" | cut -d ' ' -f 2)
    when "$condition" "put $KEY $2 --lease=$lease" || busy
    ;;
  release) [[ $holder != "$2" ]] || when "$condition" "del $KEY" || true ;;
  *) echo "usage: $0 take HOLDER SECONDS | free HOLDER | release HOLDER" >&2 && exit 2 ;;
esac
