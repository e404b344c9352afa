# shellcheck shell=bash
# The time, from chrony where the template has it.

install_clock() {
  if is_el; then install_packages chrony; else has_package chrony || install_packages systemd-timesyncd; fi
}

chrony_settings() {
  sed 's/.*/server & iburst prefer/' inputs/ntp-servers
  # chrony would use none of them while a server with NTS is named and out of reach, as Ubuntu's own may be.
  [[ ! -s inputs/ntp-servers ]] || echo authselectmode ignore
}

clock_is_plausible() { (($(date +%s) >= $(input not-before))); }

keep_time() {
  local unit=chrony file=/etc/chrony/conf.d/kubewright.conf
  install_clock
  if has_package chrony; then
    chrony_settings | write "$file"
  else
    unit=systemd-timesyncd file=/etc/systemd/timesyncd.conf.d/kubewright.conf
    { echo '[Time]' && sed 's/^/NTP=/' inputs/ntp-servers; } | write "$file"
  fi
  if is_el; then
    unit=chronyd
    add_line /etc/chrony.conf "confdir ${file%/*}"
  fi
  run_with "$unit" restart "$file"
  within 90 clock_is_plausible ||
    fail "the clock says $(date -u), which is behind the operator's. Check network.ntpServers."
}
