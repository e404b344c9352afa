#!/usr/bin/env bash
# Runs one of a master's scheduled tasks, as a job of its own.
# usage: kubewright-task backup|renew|approve|defrag
set -euo pipefail
readonly HOME_DIR=/usr/local/lib/kubewright

job=$(mktemp -d /run/kubewright.XXXXXX)
trap 'rm -rf "$job"' EXIT
cp -R "$HOME_DIR/." "$job"
chmod 700 "$job"
bash "$job/run.sh" "$1" "$(<"$job/inputs/node")"
