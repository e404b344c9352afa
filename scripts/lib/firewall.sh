# shellcheck shell=bash
# Opens a role's ports in the firewall that the template has. One that is off gets the rules too, and stays off.

readonly FIREWALLD=(/etc/firewalld/{zones/kubewright-pods,policies/kubewright-{host,route}}.xml)
readonly UFW_RULES=$STATE/ufw-rules

has_active_firewall() { systemctl is-active --quiet firewalld || grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf; }

reload_firewalld() { ! systemctl is-active --quiet firewalld || quietly firewall-cmd --reload; }

configure_firewalld() {
  local file
  for file in "${FIREWALLD[@]}"; do
    put "$file"
  done
  once_for firewalld reload_firewalld "${FIREWALLD[@]}"
}

# Each rule is noted before it is added and until it is deleted, so that a step cut short leaves none behind.
configure_ufw() {
  local rule words
  { cat inputs/ufw-rules && { cat "$UFW_RULES" 2>/dev/null || true; }; } | sort -u >rules
  write "$UFW_RULES" <rules
  while read -ra words; do
    quietly ufw "${words[@]}" comment kubewright
  done <inputs/ufw-rules
  while read -r rule; do
    read -ra words <<<"${rule/allow/delete allow}"
    grep -qxF "$rule" inputs/ufw-rules || quietly ufw "${words[@]}"
  done <rules
  write "$UFW_RULES" <inputs/ufw-rules
}

configure_firewall() {
  ! command -v firewall-cmd >/dev/null || configure_firewalld
  ! command -v ufw >/dev/null || configure_ufw
}
