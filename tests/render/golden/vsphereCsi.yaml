{
  "apiVersion": "storage.k8s.io/v1",
  "kind": "CSIDriver",
  "metadata": {
    "name": "csi.vsphere.vmware.com",
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "spec": {
    "attachRequired": true,
    "podInfoOnMount": false
  }
}
---
{
  "apiVersion": "storage.k8s.io/v1",
  "kind": "StorageClass",
  "metadata": {
    "name": "vsphere",
    "annotations": {
      "storageclass.kubernetes.io/is-default-class": "true"
    },
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "provisioner": "csi.vsphere.vmware.com",
  "parameters": {
    "csi.storage.k8s.io/fstype": "ext4",
    "storagepolicyname": "gold"
  },
  "reclaimPolicy": "Delete",
  "allowVolumeExpansion": true,
  "volumeBindingMode": "WaitForFirstConsumer"
}
---
{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "vsphere-csi-controller",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-controller",
      "kubewright.io/addon": "vsphereCsi"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:vsphere-csi-controller",
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "rules": [
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "nodes",
        "pods"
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
        "persistentvolumes"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "create",
        "update",
        "patch",
        "delete"
      ]
    },
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "persistentvolumeclaims"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "update"
      ]
    },
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "persistentvolumeclaims/status"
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
        "events"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "create",
        "update",
        "patch"
      ]
    },
    {
      "apiGroups": [
        "storage.k8s.io"
      ],
      "resources": [
        "csinodes",
        "storageclasses"
      ],
      "verbs": [
        "get",
        "list",
        "watch"
      ]
    },
    {
      "apiGroups": [
        "storage.k8s.io"
      ],
      "resources": [
        "volumeattachments"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "patch"
      ]
    },
    {
      "apiGroups": [
        "storage.k8s.io"
      ],
      "resources": [
        "volumeattachments/status"
      ],
      "verbs": [
        "patch"
      ]
    },
    {
      "apiGroups": [
        "snapshot.storage.k8s.io"
      ],
      "resources": [
        "volumesnapshots",
        "volumesnapshotcontents"
      ],
      "verbs": [
        "get",
        "list"
      ]
    },
    {
      "apiGroups": [
        "apiextensions.k8s.io"
      ],
      "resources": [
        "customresourcedefinitions"
      ],
      "verbs": [
        "get",
        "create",
        "update"
      ]
    },
    {
      "apiGroups": [
        "cns.vmware.com"
      ],
      "resources": [
        "csinodetopologies"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "update"
      ]
    },
    {
      "apiGroups": [
        "cns.vmware.com"
      ],
      "resources": [
        "cnsvolumeinfoes",
        "cnsvolumeoperationrequests",
        "cnsvspherevolumemigrations"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "create",
        "update",
        "delete"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:vsphere-csi-controller",
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:vsphere-csi-controller"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-csi-controller",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "Role",
  "metadata": {
    "name": "vsphere-csi-controller",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-controller",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "rules": [
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "configmaps"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "create"
      ]
    },
    {
      "apiGroups": [
        "coordination.k8s.io"
      ],
      "resources": [
        "leases"
      ],
      "verbs": [
        "get",
        "list",
        "watch",
        "create",
        "update"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "RoleBinding",
  "metadata": {
    "name": "vsphere-csi-controller",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-controller",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "Role",
    "name": "vsphere-csi-controller"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-csi-controller",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "vsphere-csi-node",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-node",
      "kubewright.io/addon": "vsphereCsi"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:vsphere-csi-node",
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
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
        "get"
      ]
    },
    {
      "apiGroups": [
        "cns.vmware.com"
      ],
      "resources": [
        "csinodetopologies"
      ],
      "verbs": [
        "get",
        "watch",
        "create",
        "patch"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:vsphere-csi-node",
    "labels": {
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:vsphere-csi-node"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-csi-node",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "Role",
  "metadata": {
    "name": "vsphere-csi-node",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-node",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "rules": [
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "configmaps"
      ],
      "verbs": [
        "get",
        "list",
        "watch"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "RoleBinding",
  "metadata": {
    "name": "vsphere-csi-node",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-node",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "Role",
    "name": "vsphere-csi-node"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-csi-node",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "v1",
  "kind": "ConfigMap",
  "metadata": {
    "name": "vsphere-csi-features",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-features",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "data": {
    "high-pv-node-density": "false",
    "pv-to-backingdiskobjectid-mapping": "false",
    "trigger-csi-fullsync": "false"
  }
}
---
{
  "apiVersion": "v1",
  "kind": "Secret",
  "metadata": {
    "name": "vsphere-csi-account",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-controller",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "stringData": {
    "csi.conf": "[Global]\nca-file = \"/etc/vsphere/ca.pem\"\n[VirtualCenter \"vcenter.example.com\"]\nport = \"443\"\nuser = \"cloud@vsphere.local\"\npassword = \"a \\\"cloud\\\" pass\\\\word; #1\"\ndatacenters = \"dc\"\n[Labels]\ntopology-categories = \"z\"\n",
    "ca.pem": "CA"
  }
}
---
{
  "apiVersion": "apps/v1",
  "kind": "Deployment",
  "metadata": {
    "name": "vsphere-csi-controller",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-controller",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "spec": {
    "replicas": 2,
    "strategy": {
      "rollingUpdate": {
        "maxUnavailable": 1,
        "maxSurge": 0
      }
    },
    "selector": {
      "matchLabels": {
        "k8s-app": "vsphere-csi-controller"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "vsphere-csi-controller"
        }
      },
      "spec": {
        "serviceAccountName": "vsphere-csi-controller",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": {
          "node-role.kubernetes.io/control-plane": ""
        },
        "tolerations": [
          {
            "key": "node-role.kubernetes.io/control-plane",
            "operator": "Exists"
          }
        ],
        "affinity": {
          "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
              {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {
                  "matchLabels": {
                    "k8s-app": "vsphere-csi-controller"
                  }
                }
              }
            ]
          }
        },
        "containers": [
          {
            "name": "driver",
            "image": "registry.k8s.io/csi-vsphere/driver:v3.7.3",
            "args": [
              "--fss-name=vsphere-csi-features",
              "--fss-namespace=kube-system"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              },
              {
                "name": "account",
                "mountPath": "/etc/vsphere"
              }
            ],
            "env": [
              {
                "name": "CSI_NAMESPACE",
                "value": "kube-system"
              },
              {
                "name": "LOGGER_LEVEL",
                "value": "PRODUCTION"
              },
              {
                "name": "CSI_ENDPOINT",
                "value": "unix:///csi/csi.sock"
              },
              {
                "name": "X_CSI_MODE",
                "value": "controller"
              },
              {
                "name": "VSPHERE_CSI_CONFIG",
                "value": "/etc/vsphere/csi.conf"
              }
            ],
            "readinessProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 9808
              },
              "timeoutSeconds": 10,
              "periodSeconds": 5
            },
            "livenessProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 9808
              },
              "timeoutSeconds": 10,
              "periodSeconds": 30,
              "failureThreshold": 10
            },
            "securityContext": {
              "runAsNonRoot": true,
              "runAsUser": 65532,
              "runAsGroup": 65532,
              "allowPrivilegeEscalation": false,
              "capabilities": {
                "drop": [
                  "ALL"
                ]
              }
            }
          },
          {
            "name": "syncer",
            "image": "registry.k8s.io/csi-vsphere/syncer:v3.7.3",
            "args": [
              "--fss-name=vsphere-csi-features",
              "--fss-namespace=kube-system",
              "--leader-election",
              "--leader-election-lease-duration=60s",
              "--leader-election-renew-deadline=40s",
              "--leader-election-retry-period=10s"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              },
              {
                "name": "account",
                "mountPath": "/etc/vsphere"
              }
            ],
            "env": [
              {
                "name": "CSI_NAMESPACE",
                "value": "kube-system"
              },
              {
                "name": "LOGGER_LEVEL",
                "value": "PRODUCTION"
              },
              {
                "name": "VSPHERE_CSI_CONFIG",
                "value": "/etc/vsphere/csi.conf"
              }
            ],
            "securityContext": {
              "runAsNonRoot": true,
              "runAsUser": 65532,
              "runAsGroup": 65532,
              "allowPrivilegeEscalation": false,
              "capabilities": {
                "drop": [
                  "ALL"
                ]
              }
            }
          },
          {
            "name": "provisioner",
            "image": "registry.k8s.io/sig-storage/csi-provisioner:v4.0.1",
            "args": [
              "--csi-address=/csi/csi.sock",
              "--leader-election",
              "--leader-election-lease-duration=60s",
              "--leader-election-renew-deadline=40s",
              "--leader-election-retry-period=10s",
              "--timeout=5m",
              "--default-fstype=ext4",
              "--feature-gates=Topology=true",
              "--strict-topology"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              }
            ]
          },
          {
            "name": "attacher",
            "image": "registry.k8s.io/sig-storage/csi-attacher:v4.9.0",
            "args": [
              "--csi-address=/csi/csi.sock",
              "--leader-election",
              "--leader-election-lease-duration=60s",
              "--leader-election-renew-deadline=40s",
              "--leader-election-retry-period=10s",
              "--timeout=5m"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              }
            ]
          },
          {
            "name": "resizer",
            "image": "registry.k8s.io/sig-storage/csi-resizer:v1.12.0",
            "args": [
              "--csi-address=/csi/csi.sock",
              "--leader-election",
              "--leader-election-lease-duration=60s",
              "--leader-election-renew-deadline=40s",
              "--leader-election-retry-period=10s",
              "--timeout=5m",
              "--handle-volume-inuse-error=false"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              }
            ]
          },
          {
            "name": "liveness",
            "image": "registry.k8s.io/sig-storage/livenessprobe:v2.15.0",
            "args": [
              "--csi-address=/csi/csi.sock"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              }
            ]
          }
        ],
        "volumes": [
          {
            "name": "socket",
            "emptyDir": {}
          },
          {
            "name": "account",
            "secret": {
              "secretName": "vsphere-csi-account"
            }
          }
        ]
      }
    }
  }
}
---
{
  "apiVersion": "apps/v1",
  "kind": "DaemonSet",
  "metadata": {
    "name": "vsphere-csi-node",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-csi-node",
      "kubewright.io/addon": "vsphereCsi"
    }
  },
  "spec": {
    "selector": {
      "matchLabels": {
        "k8s-app": "vsphere-csi-node"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "vsphere-csi-node"
        }
      },
      "spec": {
        "serviceAccountName": "vsphere-csi-node",
        "priorityClassName": "system-node-critical",
        "tolerations": [
          {
            "operator": "Exists"
          }
        ],
        "hostNetwork": true,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "containers": [
          {
            "name": "driver",
            "image": "registry.k8s.io/csi-vsphere/driver:v3.7.3",
            "args": [
              "--fss-name=vsphere-csi-features",
              "--fss-namespace=kube-system"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              },
              {
                "name": "dev",
                "mountPath": "/dev"
              },
              {
                "name": "block",
                "mountPath": "/sys/block"
              },
              {
                "name": "devices",
                "mountPath": "/sys/devices"
              },
              {
                "name": "kubelet",
                "mountPath": "/var/lib/kubelet",
                "mountPropagation": "Bidirectional"
              }
            ],
            "env": [
              {
                "name": "CSI_NAMESPACE",
                "value": "kube-system"
              },
              {
                "name": "LOGGER_LEVEL",
                "value": "PRODUCTION"
              },
              {
                "name": "CSI_ENDPOINT",
                "value": "unix:///csi/csi.sock"
              },
              {
                "name": "X_CSI_MODE",
                "value": "node"
              },
              {
                "name": "NODE_NAME",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "spec.nodeName"
                  }
                }
              }
            ],
            "readinessProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 9808
              },
              "timeoutSeconds": 10,
              "periodSeconds": 5
            },
            "livenessProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 9808
              },
              "timeoutSeconds": 10,
              "periodSeconds": 30,
              "failureThreshold": 10
            },
            "securityContext": {
              "privileged": true
            }
          },
          {
            "name": "registrar",
            "image": "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0",
            "args": [
              "--csi-address=/csi/csi.sock",
              "--kubelet-registration-path=/var/lib/kubelet/plugins/csi.vsphere.vmware.com/csi.sock"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              },
              {
                "name": "registry",
                "mountPath": "/registration"
              }
            ]
          },
          {
            "name": "liveness",
            "image": "registry.k8s.io/sig-storage/livenessprobe:v2.15.0",
            "args": [
              "--csi-address=/csi/csi.sock"
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "volumeMounts": [
              {
                "name": "socket",
                "mountPath": "/csi"
              }
            ]
          }
        ],
        "volumes": [
          {
            "name": "socket",
            "hostPath": {
              "path": "/var/lib/kubelet/plugins/csi.vsphere.vmware.com",
              "type": "DirectoryOrCreate"
            }
          },
          {
            "name": "registry",
            "hostPath": {
              "path": "/var/lib/kubelet/plugins_registry",
              "type": "Directory"
            }
          },
          {
            "name": "dev",
            "hostPath": {
              "path": "/dev",
              "type": "Directory"
            }
          },
          {
            "name": "block",
            "hostPath": {
              "path": "/sys/block",
              "type": "Directory"
            }
          },
          {
            "name": "devices",
            "hostPath": {
              "path": "/sys/devices",
              "type": "Directory"
            }
          },
          {
            "name": "kubelet",
            "hostPath": {
              "path": "/var/lib/kubelet",
              "type": "Directory"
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
