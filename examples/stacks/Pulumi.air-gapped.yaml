# No way to the internet. `kubewright mirror` fills and serves the mirror: see docs/closed-networks.md.
#   pulumi config set --secret vsphere:password
#   pulumi config set --secret kubewright:mirrorPassword
#   pulumi config set kubewright:trustedCas < the-mirrors-ca.pem
config:
  vsphere:vsphereServer: vcenter.example.com
  vsphere:user: k8s@vsphere.local
  kubewright:kubernetesVersion: v1.37.2
  kubewright:placement:
    datacenter: dc1
    computeCluster: secure
    datastore: vsan
    template: rocky-10-preloaded # Made with `kubewright preload`, so nodes need no package source.
  kubewright:network:
    portGroup: k8s-nodes
    subnet: 192.0.2.0/24
    gateway: 192.0.2.1
    dnsServers: [192.0.2.2]
    ntpServers: [192.0.2.3]
  kubewright:controlPlane:
    virtualIp: 192.0.2.10
    nodes: {cp1: 192.0.2.11, cp2: 192.0.2.12, cp3: 192.0.2.13}
  kubewright:workerPools:
    general:
      nodes: {w1: 192.0.2.21, w2: 192.0.2.22}
  kubewright:mirrors:
    files: https://mirror.example.com:8443
    images: https://mirror.example.com:8443
    user: nodes
