# The lab's stack. Its passphrase, kubewright-lab, and its vCenter password guard nothing but a simulator.
config:
  vsphere:vsphereServer: 127.0.0.1:18443
  vsphere:user: lab
  vsphere:password:
    secure: v1:BXTmjAwmRvp/yS62:J9AaqDcgVBmUl0odX53R2Z8IYEL8JHXz/QHQuZ83WwyjGtjsk2fk
  kubewright:kubernetesVersion: v1.34.3
  kubewright:placement:
    datacenter: lab
    computeCluster: compute
    datastore: storage
    template: debian-13
  kubewright:network:
    portGroup: nodes
    subnet: 10.213.0.0/24
    gateway: 10.213.0.1
    dnsServers: [10.213.0.1]
  kubewright:controlPlane:
    virtualIp: 10.213.0.10
    nodes: {cp1: 10.213.0.11, cp2: 10.213.0.12, cp3: 10.213.0.13}
  kubewright:workerPools:
    general:
      nodes: {w1: 10.213.0.21, w2: 10.213.0.22}
  # For the lab alone: its mirror, the versions that it has, and the kernel that its machines share.
  kubewright:mirrors:
    files: http://10.213.0.1:8080
    images: http://10.213.0.1:8080
  kubewright:versions:
    containerd: v2.3.7
    runc: v1.4.1
    cniPlugins: v1.3.0
    crictl: v1.34.0
    flannelCniPlugin: v0.9.1
    kubeRouter: v2.1.0
  kubewright:tuning:
    allowCgroupV1: true
    restrictOomScoreAdj: true
    conntrackMaxPerCore: 0
  # They share the host's disk too, where the kubelet's default limits, in percent, would evict every pod.
  kubewright:extraArgs:
    kubelet:
      eviction-hard: nodefs.available<500Mi,imagefs.available<500Mi
      image-gc-high-threshold: 100
encryptionsalt: v1:tTUCuuX9rMw=:v1:SZwi2/CO0DAeyxy9:To6raqaBCiHAyGzDQA6nX/BZrj2vgg==
