{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "kured",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kured",
      "kubewright.io/addon": "kured"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:kured",
    "labels": {
      "kubewright.io/addon": "kured"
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
        "get",
        "list",
        "delete"
      ]
    },
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "pods/eviction"
      ],
      "verbs": [
        "create"
      ]
    },
    {
      "apiGroups": [
        "apps"
      ],
      "resources": [
        "daemonsets"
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
    "name": "kubewright:kured",
    "labels": {
      "kubewright.io/addon": "kured"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:kured"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "kured",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "Role",
  "metadata": {
    "name": "kured",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kured",
      "kubewright.io/addon": "kured"
    }
  },
  "rules": [
    {
      "apiGroups": [
        "apps"
      ],
      "resources": [
        "daemonsets"
      ],
      "verbs": [
        "update"
      ],
      "resourceNames": [
        "kured"
      ]
    }
  ]
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "RoleBinding",
  "metadata": {
    "name": "kured",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kured",
      "kubewright.io/addon": "kured"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "Role",
    "name": "kured"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "kured",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "apps/v1",
  "kind": "DaemonSet",
  "metadata": {
    "name": "kured",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kured",
      "kubewright.io/addon": "kured"
    }
  },
  "spec": {
    "selector": {
      "matchLabels": {
        "k8s-app": "kured"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "kured"
        }
      },
      "spec": {
        "serviceAccountName": "kured",
        "priorityClassName": "system-node-critical",
        "tolerations": [
          {
            "operator": "Exists"
          }
        ],
        "hostPID": true,
        "hostNetwork": true,
        "containers": [
          {
            "name": "kured",
            "image": "ghcr.io/kubereboot/kured:1.23.0",
            "command": [
              "/usr/bin/kured",
              "--reboot-sentinel-command=/usr/local/sbin/kubewright-reboot wanted",
              "--reboot-command=/usr/local/sbin/kubewright-reboot now",
              "--drain-timeout=15m",
              "--metrics-port=9880"
            ],
            "env": [
              {
                "name": "KURED_NODE_ID",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "spec.nodeName"
                  }
                }
              }
            ],
            "resources": {
              "requests": {
                "cpu": "10m",
                "memory": "32Mi"
              }
            },
            "securityContext": {
              "privileged": true,
              "readOnlyRootFilesystem": true
            }
          }
        ]
      }
    }
  }
}
