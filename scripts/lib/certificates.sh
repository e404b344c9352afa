# shellcheck shell=bash
# The certificates that a master issues to itself. Of a file with several CAs, the first is the one in use.

readonly KUBERNETES=/etc/kubernetes

# issue AUTHORITY NAME SUBJECT USAGES [ADDRESSES]: makes NAME.crt and NAME.key in the job's folder.
# With `openssl ca`, since before 3.4 `openssl x509` counts in days and cannot allow for a slow clock.
issue() {
  local authority=$1 name=$2 format=+%Y%m%d%H%M%SZ
  : >index
  printf '%s\n' '[own]' database=index serial=serial default_md=sha256 policy=any '[any]' O=optional CN=supplied \
    '[uses]' keyUsage=critical,digitalSignature "extendedKeyUsage=$4" ${5:+"subjectAltName=$5"} >ca.conf
  quietly openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "$3" \
    -keyout "$name.key" -out "$name.csr"
  quietly openssl ca -batch -notext -config ca.conf -name own -extensions uses -outdir . -rand_serial \
    -cert "$authority.crt" -keyfile "$authority.key" -startdate "$(date -u --date '-5 minutes' "$format")" \
    -enddate "$(date -u --date "+$(input certificate-minutes) minutes" "$format")" -in "$name.csr" -out "$name.crt"
}

# renew AUTHORITY PATH OWNER SUBJECT USAGES [ADDRESSES]: writes PATH.crt and PATH.key anew.
renew() {
  issue "$1" issued "${@:4}"
  write "$2.key" 600 "$3" <issued.key
  write "$2.crt" 600 "$3" <issued.crt
}

# etcd reads its pair at each handshake, so this needs no restart. It also presents that pair as a client.
renew_etcd_certificates() {
  renew /etc/etcd/ca /etc/etcd/member etcd: "/CN=$NODE" serverAuth,clientAuth "IP:$(input address),IP:127.0.0.1"
  renew /etc/etcd/ca /etc/etcd/client root: /CN=kubewright clientAuth
}

# kubeadm keeps what exists, so it works in the job's folder. No file is ever missing from its real place.
renew_control_plane_certificates() {
  local name draft=$PWD/pki
  renew_etcd_certificates
  renew /etc/etcd/ca "$KUBERNETES/pki/apiserver-etcd-client" root: /CN=kube-apiserver clientAuth
  mkdir -p "$draft"
  cp "$KUBERNETES"/pki/{ca,front-proxy-ca}.{crt,key} "$draft"
  sed "s|\"certificatesDir\": .*|\"certificatesDir\": \"$draft\",|" "$KUBERNETES/kubeadm.yaml" >draft.yaml
  quietly kubeadm init phase certs all --config draft.yaml || fail "kubeadm cannot issue certificates"
  cat "$KUBERNETES/pki/bridge.pem" >>"$draft/apiserver.crt"
  for name in {apiserver,apiserver-kubelet-client,front-proxy-client}.{key,crt}; do
    write "$KUBERNETES/pki/$name" 600 <"$draft/$name"
  done
  for name in admin super-admin controller-manager scheduler; do
    quietly kubeadm init phase kubeconfig "$name" --config draft.yaml --kubeconfig-dir "$draft" ||
      fail "kubeadm cannot make $name.conf"
    write "$KUBERNETES/$name.conf" 600 <"$draft/$name.conf"
  done
}

# certificate_in FILE: the first of a PEM file, or the client's of a kubeconfig.
certificate_in() {
  if [[ $1 == *.conf ]]; then awk '$1 == "client-certificate-data:" { print $2 }' "$1" | base64 -d; else cat "$1"; fi
}

# expiry FILE: in seconds since 1970, or 0 if it holds no certificate.
expiry() {
  local end
  end=$(certificate_in "$1" 2>/dev/null | openssl x509 -noout -enddate 2>/dev/null) || end='=@0'
  date --date "${end#*=}" +%s
}

# Those that a master's timer renews.
own_certificates() {
  printf '%s\n' /etc/etcd/{member,client}.crt "$KUBERNETES"/{admin,super-admin,controller-manager,scheduler}.conf \
    "$KUBERNETES"/pki/{apiserver,apiserver-etcd-client,apiserver-kubelet-client,front-proxy-client}.crt
}
