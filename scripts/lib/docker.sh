# shellcheck shell=bash
# Docker Engine, on our containerd. Its package asks for another containerd, whose updates would restart ours,
# so an empty package stands in that one's place.

readonly DOCKER_REPOSITORY=/etc/yum.repos.d/kubewright-docker.repo

stand_in_deb() {
  ! has_package runc || fail "the template has the package runc. Remove it there, or set docker to false."
  chmod -R u=rwX,go=rX files/runtime-package
  quietly dpkg-deb --build -Znone files/runtime-package runtime.deb
  patiently dpkg --install runtime.deb
}

stand_in_rpm() {
  local borrowed=true
  ! has_package rpm-build || borrowed=false
  install_packages rpm-build
  quietly rpmbuild -bb --define "_topdir $PWD/rpm" files/runtime-package.spec
  patiently rpm --install rpm/RPMS/noarch/kubewright-runtime-*.rpm
  ! "$borrowed" || remove_package rpm-build
}

# By major version, since a system that is held at 9.4 has that for its $releasever.
docker_repository() {
  local version url
  read -r _ version < <(system)
  url=$(input docker-packages)
  printf '%s\n' '[kubewright-docker]' name=Docker "baseurl=$url/${version%%.*}/x86_64/stable" gpgcheck=1 \
    "gpgkey=$url/gpg" excludepkgs=containerd.io skip_if_unavailable=1
  if input_is_true docker-login; then
    printf '%s\n' "username=$(input mirror-user)" "password=$(input mirror-password)"
  fi
}

# install_with_docker PACKAGE...: in one transaction.
install_with_docker() {
  local package=docker.io config=/etc/docker/daemon.json runs_on had=true
  runs_on=("$config" "$PROXY" "$OWN_CAS")
  if is_el; then package=docker-ce; else put /etc/apt/preferences.d/kubewright; fi
  has_package "$package" || had=false
  if ! input_is_true docker; then
    ! "$had" || remove_package "$package"
    remove "$config"
    remove "$DOCKER_REPOSITORY"
    install_packages "$@"
    return
  fi
  if is_el; then
    docker_repository | write "$DOCKER_REPOSITORY" "$(input_is_true docker-login && echo 600)"
    has_package kubewright-runtime || stand_in_rpm
  else
    has_package kubewright-runtime || stand_in_deb
  fi
  put "$config"
  install_packages "$@" "$package"
  "$had" || started_with docker "${runs_on[@]}"
  run_with docker restart "${runs_on[@]}" # With live-restore, its containers go on.
}
