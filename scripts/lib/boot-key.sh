# shellcheck shell=bash
# The host key that guestinfo shows. Any step but the first has pinned the lasting one, and may drop it.

reload_sshd() {
  if is_el; then systemctl try-reload-or-restart sshd; else systemctl try-reload-or-restart ssh; fi
}

drop_boot_key() {
  write /etc/ssh/sshd_config.d/10-kubewright.conf <<<"HostKey /etc/ssh/ssh_host_ed25519_key"
  [[ -e /etc/ssh/ssh_host_ecdsa_key ]] || return 0
  reload_sshd
  rm -f /etc/ssh/ssh_host_ecdsa_key{,.pub}
}
