#!/bin/bash
# The lab's `kubectl`: first brings the lab's kubeconfig up to date with its stack, if that has changed.
# It is installed as bin/kubectl in the lab's state folder.
set -euo pipefail

state=$(dirname "$(dirname "$(realpath "$0")")")
readonly state checked=$state/kubeconfig.checked

# A stack that is destroyed, or not yet up, has no kubeconfig. The old one then stays.
refresh_kubeconfig() (
  project=$1
  scratch=$(mktemp -d "$state/tmp/kubeconfig.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  touch "$scratch/checked"
  umask 077
  cd "$scratch"
  # shellcheck source=/dev/null
  source "$state/env.sh"
  if pulumi stack output kubeconfig --show-secrets --stack "organization/$project/$PULUMI_STACK" \
    </dev/null >fetched 2>"$state/logs/kubeconfig.log"; then
    mv fetched "$KUBECONFIG"
  fi
  mv checked "$checked"
)

for stack in "$state"/backend/.pulumi/stacks/*/{dev,upstream}.json; do
  if [[ $stack -nt $checked ]]; then
    refresh_kubeconfig "$(basename "$(dirname "$stack")")"
  fi
done
exec "$state/bin/kubectl.real" "$@"
