# shellcheck shell=bash
# What a master does before it stops serving.

readonly STEP_DOWN=/run/kubewright-step-down

# For a script that no update has made room for. A timer tries again later, and an operator's command waits.
take_turn() {
  local patience=0
  ! input_is_true forced || patience=240
  if within "$patience" kubewright-turn take "$STEP/$NODE" 900 2>holder; then
    trap 'kubewright-turn release "$STEP/$NODE" || true' EXIT
  else
    put_off "$(tail -n 1 holder)"
  fi
}

# put_off REASON
put_off() {
  ! input_is_true forced || fail "$1"
  log "$STEP has to wait: $1"
  exit 0
}

# Prints each other member's ID and address.
other_members() {
  kubewright-etcdctl member list | awk -F ', ' -v own="$NODE" '$3 != own { split($4, url, "[/:]"); print $1, url[4] }'
}

others_serve() {
  local others address
  others=$(other_members) || return 1
  while read -r _ address; do
    [[ -z $address ]] || api_is_ready "$address:6443" || return 1
  done <<<"$others"
}

address_is_here() { [[ -n $(ip -oneline address show to "$(input virtual-ip)") ]]; }

address_is_elsewhere() { ! address_is_here && api_is_ready "$(input virtual-ip):6443"; }

hand_over_address() {
  [[ -s inputs/virtual-ip ]] && address_is_here || return 0
  local moved=true
  echo 1 >"$STEP_DOWN"
  within 20 address_is_elsewhere || moved=false
  # Whoever takes the address keeps it, so this master may stand by again at once.
  echo 0 >"$STEP_DOWN"
  "$moved" || fail "no other master took the floating address" keepalived
}

# hand_over_leadership MEMBER_ID: only the leader can, and for any other member there is nothing to do.
hand_over_leadership() { kubewright-etcdctl move-leader "$1" &>/dev/null || true; }

# Prints the ID of the first other member whose API server is ready, if there is one.
heir() {
  local id address
  while read -r id address; do
    ! api_is_ready "$address:6443" || { echo "$id" && return; }
  done < <(other_members)
}

step_down() {
  local successor
  successor=$(heir)
  [[ -n $successor ]] || return 0
  hand_over_leadership "$successor"
  hand_over_address
}
