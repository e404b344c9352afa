{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "vsphere-cloud-provider",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:vsphere-cloud-provider",
    "labels": {
      "kubewright.io/addon": "vsphereCloudProvider"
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
        "watch",
        "update",
        "patch"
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
        "events"
      ],
      "verbs": [
        "create",
        "patch",
        "update"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:vsphere-cloud-provider",
    "labels": {
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:vsphere-cloud-provider"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-cloud-provider",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "Role",
  "metadata": {
    "name": "vsphere-cloud-provider",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "rules": [
    {
      "apiGroups": [
        "coordination.k8s.io"
      ],
      "resources": [
        "leases"
      ],
      "verbs": [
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
        "update"
      ],
      "resourceNames": [
        "cloud-controller-manager"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "RoleBinding",
  "metadata": {
    "name": "vsphere-cloud-provider",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "Role",
    "name": "vsphere-cloud-provider"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "vsphere-cloud-provider",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "v1",
  "kind": "ConfigMap",
  "metadata": {
    "name": "vsphere-cloud-provider",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "data": {
    "vsphere.conf": "{\"global\": {\"secretsDirectory\": \"/etc/vsphere/account\", \"caFile\": \"/etc/vsphere/settings/ca.pem\"}, \"vcenter\": {\"vcenter.example.com\": {\"server\": \"vcenter.example.com\", \"port\": 443, \"datacenters\": [\"dc\"]}}, \"nodes\": {\"internalNetworkSubnetCidr\": \"198.51.100.0/24\", \"excludeInternalNetworkSubnetCidr\": \"198.51.100.10/32\"}}",
    "ca.pem": "CA"
  }
}
---
{
  "apiVersion": "v1",
  "kind": "Secret",
  "metadata": {
    "name": "vsphere-cloud-provider-account",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "stringData": {
    "vcenter.example.com.username": "cloud@vsphere.local",
    "vcenter.example.com.password": "a \"cloud\" pass\\word; #1"
  }
}
---
{
  "apiVersion": "apps/v1",
  "kind": "DaemonSet",
  "metadata": {
    "name": "vsphere-cloud-provider",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "vsphere-cloud-provider",
      "kubewright.io/addon": "vsphereCloudProvider"
    }
  },
  "spec": {
    "selector": {
      "matchLabels": {
        "k8s-app": "vsphere-cloud-provider"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "vsphere-cloud-provider"
        }
      },
      "spec": {
        "serviceAccountName": "vsphere-cloud-provider",
        "priorityClassName": "system-node-critical",
        "tolerations": [
          {
            "operator": "Exists"
          }
        ],
        "hostNetwork": true,
        "nodeSelector": {
          "node-role.kubernetes.io/control-plane": ""
        },
        "containers": [
          {
            "name": "vsphere-cloud-provider",
            "image": "registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:v1.36.0",
            "args": [
              "--cloud-provider=vsphere",
              "--cloud-config=/etc/vsphere/settings/vsphere.conf",
              "--controllers=cloud-node-controller,cloud-node-lifecycle-controller",
              "--bind-address=127.0.0.1",
              "--authentication-skip-lookup=true",
              "--profiling=false"
            ],
            "env": [
              {
                "name": "SKIP_NODE_DELETION",
                "value": "true"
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
              }
            ],
            "readinessProbe": {
              "httpGet": {
                "host": "127.0.0.1",
                "port": 10258,
                "path": "/healthz",
                "scheme": "HTTPS"
              },
              "periodSeconds": 2
            },
            "livenessProbe": {
              "httpGet": {
                "host": "127.0.0.1",
                "port": 10258,
                "path": "/healthz",
                "scheme": "HTTPS"
              },
              "timeoutSeconds": 5,
              "failureThreshold": 9
            },
            "resources": {
              "requests": {
                "cpu": "50m",
                "memory": "64Mi"
              }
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
              },
              "readOnlyRootFilesystem": true
            },
            "volumeMounts": [
              {
                "name": "settings",
                "mountPath": "/etc/vsphere/settings"
              },
              {
                "name": "account",
                "mountPath": "/etc/vsphere/account"
              }
            ]
          }
        ],
        "volumes": [
          {
            "name": "settings",
            "configMap": {
              "name": "vsphere-cloud-provider"
            }
          },
          {
            "name": "account",
            "secret": {
              "secretName": "vsphere-cloud-provider-account"
            }
          }
        ]
      }
    }
  }
}
