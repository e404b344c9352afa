{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "flannel",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "flannel",
      "kubewright.io/addon": "flannel"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:flannel",
    "labels": {
      "kubewright.io/addon": "flannel"
    }
  },
  "rules": [
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "nodes"
      ],
      "verbs": [
        "get",
        "list",
        "watch"
      ]
    },
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "nodes/status"
      ],
      "verbs": [
        "patch"
      ]
    },
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "pods"
      ],
      "verbs": [
        "get"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:flannel",
    "labels": {
      "kubewright.io/addon": "flannel"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:flannel"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "flannel",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "v1",
  "kind": "ConfigMap",
  "metadata": {
    "name": "flannel",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "flannel",
      "kubewright.io/addon": "flannel"
    }
  },
  "data": {
    "cni.json": "{\"name\": \"flannel\", \"cniVersion\": \"0.3.1\", \"plugins\": [{\"type\": \"flannel\", \"delegate\": {\"isDefaultGateway\": true, \"hairpinMode\": true}}, {\"type\": \"portmap\", \"capabilities\": {\"portMappings\": true}}]}",
    "net-conf.json": "{\"Network\": \"10.244.0.0/16\", \"Backend\": {\"Type\": \"vxlan\", \"Port\": 8472}}"
  }
}
---
{
  "apiVersion": "apps/v1",
  "kind": "DaemonSet",
  "metadata": {
    "name": "flannel",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "flannel",
      "kubewright.io/addon": "flannel"
    }
  },
  "spec": {
    "selector": {
      "matchLabels": {
        "k8s-app": "flannel"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "flannel"
        }
      },
      "spec": {
        "serviceAccountName": "flannel",
        "priorityClassName": "system-node-critical",
        "tolerations": [
          {
            "operator": "Exists"
          }
        ],
        "hostNetwork": true,
        "initContainers": [
          {
            "name": "plugin",
            "image": "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3",
            "command": [
              "cp",
              "-f",
              "/flannel",
              "/host/bin/flannel"
            ],
            "volumeMounts": [
              {
                "name": "plugins",
                "mountPath": "/host/bin"
              }
            ]
          }
        ],
        "containers": [
          {
            "name": "flannel",
            "image": "ghcr.io/flannel-io/flannel:v0.28.11",
            "command": [
              "sh",
              "-c",
              "(until [ -s /run/flannel/subnet.env ]; do sleep 0.2; done; umask 077; cp /etc/kube-flannel/cni.json /host/net.d/flannel.new && mv /host/net.d/flannel.new /host/net.d/10-kubewright-flannel.conflist) & exec /opt/bin/flanneld \"$@\"",
              "flanneld"
            ],
            "args": [
              "--kube-subnet-mgr",
              "--ip-masq",
              "--iface=$(NODE_IP)"
            ],
            "env": [
              {
                "name": "POD_NAME",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "metadata.name"
                  }
                }
              },
              {
                "name": "POD_NAMESPACE",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "metadata.namespace"
                  }
                }
              },
              {
                "name": "NODE_IP",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "status.hostIP"
                  }
                }
              },
              {
                "name": "KUBERNETES_SERVICE_HOST",
                "value": "198.51.100.10"
              },
              {
                "name": "KUBERNETES_SERVICE_PORT",
                "value": "6443"
              },
              {
                "name": "HTTP2_READ_IDLE_TIMEOUT_SECONDS",
                "value": "2"
              },
              {
                "name": "BACKEND",
                "value": "{\"Type\": \"vxlan\", \"Port\": 8472}"
              }
            ],
            "resources": {
              "requests": {
                "cpu": "100m",
                "memory": "50Mi"
              }
            },
            "securityContext": {
              "capabilities": {
                "add": [
                  "NET_ADMIN",
                  "NET_RAW"
                ]
              }
            },
            "volumeMounts": [
              {
                "name": "config",
                "mountPath": "/etc/kube-flannel"
              },
              {
                "name": "state",
                "mountPath": "/run/flannel"
              },
              {
                "name": "networks",
                "mountPath": "/host/net.d"
              },
              {
                "name": "xtables",
                "mountPath": "/run/xtables.lock"
              }
            ]
          }
        ],
        "volumes": [
          {
            "name": "config",
            "configMap": {
              "name": "flannel"
            }
          },
          {
            "name": "state",
            "hostPath": {
              "path": "/run/flannel",
              "type": "DirectoryOrCreate"
            }
          },
          {
            "name": "networks",
            "hostPath": {
              "path": "/etc/cni/net.d",
              "type": "DirectoryOrCreate"
            }
          },
          {
            "name": "plugins",
            "hostPath": {
              "path": "/opt/cni/bin",
              "type": "DirectoryOrCreate"
            }
          },
          {
            "name": "xtables",
            "hostPath": {
              "path": "/run/xtables.lock",
              "type": "FileOrCreate"
            }
          }
        ],
        "securityContext": {
          "seLinuxOptions": {
            "type": "spc_t"
          }
        }
      }
    }
  }
}
