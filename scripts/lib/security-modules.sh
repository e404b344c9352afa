# shellcheck shell=bash
# SELinux and AppArmor, which both stay on.

check_selinux() {
  if ! is_el; then
    ! grep -qs 1 /sys/fs/selinux/enforce || fail "SELinux is supported on RHEL, Rocky and Alma only. Use AppArmor."
  elif ! selinux_is_on && [[ $(input selinux) == enforcing ]]; then
    fail "SELinux is disabled in the template. Enable it there, or set selinux to permissive."
  fi
}

load_file_contexts() {
  quietly semodule --install /etc/kubewright/kubewright.cil
  [[ ! -d $SOFTWARE ]] || label -R "$SOFTWARE"
}

configure_selinux() {
  local mode folders=(
    /etc/{kubernetes,containerd,docker,cni/net.d} /opt/cni/bin /usr/libexec/keepalived
    /var/lib/{containerd,kubelet,cni} /var/log/{pods,containers}
  )
  mode=$(input selinux)
  if ! is_el || ! selinux_is_on; then
    [[ $mode == enforcing ]] || log "selinux is $mode, which changes nothing here: this machine runs no SELinux"
    return
  fi
  put /etc/kubewright/kubewright.cil
  once_for selinux load_file_contexts /etc/kubewright/kubewright.cil
  # What is made in them later takes their labels. Not recursively: pods' volumes have labels of their own.
  mkdir -p "${folders[@]}"
  label "${folders[@]}"
  sed -E "s/^SELINUX=.*/SELINUX=$mode/" /etc/selinux/config >selinux
  amend /etc/selinux/config <selinux
  setenforce "$mode"
}

reload_curl_profile() { quietly apparmor_parser --replace /etc/apparmor.d/curl; }

configure_apparmor() {
  local stacking=/etc/sysctl.d/99-zz-kubewright-apparmor.conf
  if [[ $(system) == 'ubuntu 26.04' && -e /proc/sys/kernel/apparmor_restrict_unprivileged_unconfined ]]; then
    put "$stacking"
    sysctl --quiet --load "$stacking"
  fi
  # AppArmor 5 has a profile that keeps curl to home and temporary folders.
  if [[ -e /etc/apparmor.d/curl && ! -e /etc/apparmor.d/disable/curl ]] && aa-enabled --quiet; then
    put /etc/apparmor.d/local/kubewright-curl
    add_line /etc/apparmor.d/local/curl 'include <local/kubewright-curl>'
    once_for apparmor reload_curl_profile /etc/apparmor.d/local/{curl,kubewright-curl}
  fi
}
