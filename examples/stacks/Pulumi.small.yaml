# One VM, which is master and worker. For trying things out: every restart is an outage.
# Add: pulumi config set --secret vsphere:password
config:
  vsphere:vsphereServer: vcenter.example.com
  vsphere:user: k8s@vsphere.local
  kubewright:kubernetesVersion: v1.37.2
  kubewright:placement: {datacenter: dc1, computeCluster: test, datastore: local, template: debian-13}
  kubewright:network: {portGroup: test, subnet: 192.0.2.0/24, gateway: 192.0.2.1, dnsServers: [192.0.2.2]}
  kubewright:controlPlane:
    virtualIp: 192.0.2.10 # Lets you add masters later.
    cpus: 4
    memoryGib: 8
    nodes: {cp1: 192.0.2.11}
