# shellcheck shell=bash
# On a node: etcd, the floating address and kubeadm.

PKI=/etc/kubernetes/pki
# The lab's machines cannot read their kernel's configuration, and kubeadm does not know so new a CoreDNS.
IGNORE=--ignore-preflight-errors=SystemVerification,CoreDNSUnsupportedPlugins,CoreDNSMigration

install_kubelet_unit() {
  cat >/etc/systemd/system/kubelet.service <<END
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --node-ip=${ADDRESS[$NODE]} $KUBELET_FLAGS \\
  \$KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
END
  systemctl enable kubelet
}

# kubeadm_config ETCD
kubeadm_config() {
  cat <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ${ADDRESS[$NODE]}}
certificateKey: "${2:-}"
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $VERSION
controlPlaneEndpoint: $VIRTUAL_IP:6443
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: $POD_SUBNET, serviceSubnet: $SERVICE_SUBNET}
dns: {disabled: true}
etcd: $1
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0}
END
}

start_etcd_and_keepalived() {
  local own=${ADDRESS[$NODE]} master members='' peers=''
  for master in "${MASTERS[@]}"; do
    members+=,$master=https://${ADDRESS[$master]}:2380
    [[ $master == "$NODE" ]] || peers+=" ${ADDRESS[$master]}"$'\n'
  done
  kubeadm_config '{local: {}}' >/run/etcd.yaml
  kubeadm init phase certs etcd-peer --config /run/etcd.yaml
  cat >/etc/systemd/system/etcd.service <<END
[Service]
ExecStart=/usr/local/bin/etcd --name $NODE --data-dir /var/lib/etcd-member --initial-cluster ${members#,} \\
  --listen-client-urls https://$own:2379 --advertise-client-urls https://$own:2379 \\
  --listen-peer-urls https://$own:2380 --initial-advertise-peer-urls https://$own:2380 \\
  --cert-file $PKI/etcd/peer.crt --key-file $PKI/etcd/peer.key --trusted-ca-file $PKI/etcd/ca.crt \\
  --peer-cert-file $PKI/etcd/peer.crt --peer-key-file $PKI/etcd/peer.key --peer-trusted-ca-file $PKI/etcd/ca.crt \\
  --client-cert-auth --peer-client-cert-auth
Restart=always
[Install]
WantedBy=multi-user.target
END
  cat >/etc/keepalived/keepalived.conf <<END
global_defs {
  enable_script_security
  script_user root
  vrrp_version 3
}
vrrp_script api {
  script "/usr/bin/curl -fsk -o /dev/null -m 4 https://127.0.0.1:6443/readyz"
  interval 1
  timeout 5
  fall 3
  init_fail
}
vrrp_instance api {
  state BACKUP
  nopreempt
  interface $(ip -oneline address show to "$own" | awk '{ print $2 }')
  virtual_router_id 1
  advert_int 0.5
  unicast_src_ip $own
  unicast_peer {
$peers  }
  virtual_ipaddress {
    $VIRTUAL_IP/32
  }
  track_script {
    api
  }
}
END
  systemctl enable --now etcd keepalived
}

own_etcd() {
  etcdctl --endpoints "https://${ADDRESS[$NODE]}:2379" --cacert $PKI/etcd/ca.crt \
    --cert $PKI/etcd/peer.crt --key $PKI/etcd/peer.key "$@"
}

# init CERTIFICATE_KEY
init() {
  local master endpoints='' client=$PKI/apiserver-etcd-client
  for master in "${MASTERS[@]}"; do
    endpoints+="\"https://${ADDRESS[$master]}:2379\","
  done
  kubeadm init phase certs apiserver-etcd-client --config /run/etcd.yaml
  kubeadm_config "{external: {endpoints: [${endpoints%,}], caFile: $PKI/etcd/ca.crt,
    certFile: $client.crt, keyFile: $client.key}}" "$1" >/run/kubeadm.yaml
  until own_etcd endpoint health --cluster; do sleep 0.25; done
  kubeadm init --config /run/kubeadm.yaml --upload-certs "$IGNORE"
}

# join COMMAND...: what `kubeadm token create` printed.
join() { "$@" "$IGNORE"; }

snapshot() { own_etcd snapshot save /var/backups/etcd.db; }

# upgrade apply|node [ARGUMENT...]
upgrade() {
  use kubeadm "$VERSION"
  kubeadm upgrade "$@" --skip-phases addon/coredns "$IGNORE"
}

restart_kubelet() {
  use_releases
  systemctl restart kubelet
}
