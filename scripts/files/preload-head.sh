#!/usr/bin/env bash
# Preloads this machine as a template for Kubewright. Run it as root, as the last step before powering off.
# It unpacks the scripts that `pulumi up` runs, and their settings, and then runs steps/preload.sh.
set -euo pipefail

((EUID == 0)) || { echo "error: run this script as root" >&2 && exit 1; }
job=$(mktemp -d /run/kubewright.XXXXXX)
trap 'rm -rf "$job"' EXIT

# member PATH TEXT
member() { mkdir -p "$(dirname "$job/$1")" && printf %s "$2" >"$job/$1"; }

preload() {
  member inputs/mirror-password "${KUBEWRIGHT_MIRROR_PASSWORD:-}"
  member inputs/proxy-password "${KUBEWRIGHT_PROXY_PASSWORD:-}"
  unset KUBEWRIGHT_MIRROR_PASSWORD KUBEWRIGHT_PROXY_PASSWORD
  bash "$job/run.sh" preload template
}
