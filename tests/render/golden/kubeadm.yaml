{
  "apiVersion": "kubeadm.k8s.io/v1beta4",
  "kind": "InitConfiguration",
  "localAPIEndpoint": {
    "advertiseAddress": "198.51.100.11",
    "bindPort": 6443
  },
  "nodeRegistration": {
    "name": "cp1",
    "criSocket": "unix:///run/containerd/containerd.sock"
  },
  "patches": {
    "directory": "/etc/kubernetes/patches"
  }
}
---
{
  "apiVersion": "kubeadm.k8s.io/v1beta4",
  "kind": "ClusterConfiguration",
  "kubernetesVersion": "v1.36.3",
  "controlPlaneEndpoint": "198.51.100.10:6443",
  "encryptionAlgorithm": "ECDSA-P256",
  "certificateValidityPeriod": "525600m",
  "certificatesDir": "/etc/kubernetes/pki",
  "networking": {
    "podSubnet": "10.244.0.0/16",
    "serviceSubnet": "10.96.0.0/12"
  },
  "etcd": {
    "external": {
      "endpoints": [
        "https://127.0.0.1:2379"
      ],
      "caFile": "/etc/kubernetes/pki/etcd-ca.crt",
      "certFile": "/etc/kubernetes/pki/apiserver-etcd-client.crt",
      "keyFile": "/etc/kubernetes/pki/apiserver-etcd-client.key"
    }
  },
  "dns": {
    "disabled": true
  },
  "apiServer": {
    "certSANs": [
      "127.0.0.1",
      "k8s.example.com",
      "localhost"
    ],
    "extraArgs": [
      {
        "name": "audit-log-maxage",
        "value": "7"
      },
      {
        "name": "audit-log-maxbackup",
        "value": "10"
      },
      {
        "name": "audit-log-maxsize",
        "value": "100"
      },
      {
        "name": "audit-log-path",
        "value": "/var/log/kubernetes/audit/audit.log"
      },
      {
        "name": "audit-policy-file",
        "value": "/etc/kubernetes/policies/audit.yaml"
      },
      {
        "name": "encryption-provider-config",
        "value": "/etc/kubernetes/policies/encryption.yaml"
      },
      {
        "name": "kubelet-certificate-authority",
        "value": "/etc/kubernetes/pki/ca.crt"
      },
      {
        "name": "profiling",
        "value": "false"
      },
      {
        "name": "shutdown-send-retry-after",
        "value": "true"
      },
      {
        "name": "shutdown-watch-termination-grace-period",
        "value": "2s"
      },
      {
        "name": "tls-cipher-suites",
        "value": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"
      }
    ],
    "extraVolumes": [
      {
        "name": "policies",
        "hostPath": "/etc/kubernetes/policies",
        "mountPath": "/etc/kubernetes/policies",
        "readOnly": true,
        "pathType": "DirectoryOrCreate"
      },
      {
        "name": "audit-logs",
        "hostPath": "/var/log/kubernetes/audit",
        "mountPath": "/var/log/kubernetes/audit",
        "readOnly": false,
        "pathType": "DirectoryOrCreate"
      }
    ]
  },
  "controllerManager": {
    "extraArgs": [
      {
        "name": "cluster-signing-cert-file",
        "value": "/etc/kubernetes/pki/signing-ca.crt"
      },
      {
        "name": "cluster-signing-duration",
        "value": "525600m"
      },
      {
        "name": "profiling",
        "value": "false"
      },
      {
        "name": "terminated-pod-gc-threshold",
        "value": "2500"
      }
    ]
  },
  "scheduler": {
    "extraArgs": [
      {
        "name": "profiling",
        "value": "false"
      }
    ]
  }
}
