# Three zones, volumes, log-in by OIDC, and backups that leave the cluster. Add the secrets:
#   pulumi config set --secret vsphere:password
#   pulumi config set --secret kubewright:cloudPassword
#   pulumi config set --secret kubewright:backupSecretKey
#   pulumi config set --secret kubewright:backupPassphrase
config:
  vsphere:vsphereServer: vcenter.example.com
  vsphere:user: k8s@vsphere.local
  kubewright:kubernetesVersion: v1.37.2
  kubewright:protect: true
  kubewright:placement:
    datacenter: dc1
    folder: kubernetes
    datastore: shared
    template: ubuntu-24.04
    zones: [a, b, c]
  kubewright:zones:
    a: {computeCluster: rack-a}
    b: {computeCluster: rack-b}
    c: {computeCluster: rack-c}
  kubewright:network:
    portGroup: k8s-nodes
    subnet: 192.0.2.0/24
    gateway: 192.0.2.1
    dnsServers: [192.0.2.2, 192.0.2.3]
    ntpServers: [ntp.example.com]
  kubewright:controlPlane:
    virtualIp: 192.0.2.10
    certificateNames: [k8s.example.com]
    machine: master # from vsphere_named_machines.yaml
    nodes: {cp1: 192.0.2.11, cp2: 192.0.2.12, cp3: 192.0.2.13}
  kubewright:workerPools:
    general:
      machine: general
      maxUnavailable: 2
      nodes: {w1: 192.0.2.21, w2: 192.0.2.22, w3: 192.0.2.23, w4: 192.0.2.24, w5: 192.0.2.25, w6: 192.0.2.26}
    databases:
      machine: database
      taints: ["workload=database:NoSchedule"]
      nodes: {db1: 192.0.2.41, db2: 192.0.2.42, db3: 192.0.2.43}
  kubewright:addons: {kured: true, vsphereCloudProvider: true, vsphereCsi: true}
  kubewright:cloudAccount:
    user: k8s-cloud@vsphere.local # and `ca`, if vCenter has a private one
  kubewright:oidc:
    issuerUrl: https://login.example.com/realms/staff
    clientId: kubernetes
    usernameClaim: email
    roles: {cluster-admin: [platform], view: [developers]}
  kubewright:backup:
    s3: {url: https://s3.example.com/backups/production, accessKeyId: kubewright}
