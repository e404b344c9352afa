{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "kube-router",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-router",
      "kubewright.io/addon": "kubeRouter"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:kube-router",
    "labels": {
      "kubewright.io/addon": "kubeRouter"
    }
  },
  "rules": [
    {
      "apiGroups": [
        ""
      ],
      "resources": [
        "endpoints",
        "namespaces",
        "nodes",
        "pods",
        "services"
      ],
      "verbs": [
        "get",
        "list",
        "watch"
      ]
    },
    {
      "apiGroups": [
        "discovery.k8s.io"
      ],
      "resources": [
        "endpointslices"
      ],
      "verbs": [
        "get",
        "list",
        "watch"
      ]
    },
    {
      "apiGroups": [
        "networking.k8s.io"
      ],
      "resources": [
        "networkpolicies"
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
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:kube-router",
    "labels": {
      "kubewright.io/addon": "kubeRouter"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:kube-router"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "kube-router",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "apps/v1",
  "kind": "DaemonSet",
  "metadata": {
    "name": "kube-router",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-router",
      "kubewright.io/addon": "kubeRouter"
    }
  },
  "spec": {
    "selector": {
      "matchLabels": {
        "k8s-app": "kube-router"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "kube-router"
        }
      },
      "spec": {
        "serviceAccountName": "kube-router",
        "priorityClassName": "system-node-critical",
        "tolerations": [
          {
            "operator": "Exists"
          }
        ],
        "hostNetwork": true,
        "containers": [
          {
            "name": "kube-router",
            "image": "docker.io/cloudnativelabs/kube-router:v2.11.1",
            "args": [
              "--run-firewall=true",
              "--run-router=false",
              "--run-service-proxy=false",
              "--enable-cni=false",
              "--service-cluster-ip-range=10.96.0.0/12"
            ],
            "env": [
              {
                "name": "NODE_NAME",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "spec.nodeName"
                  }
                }
              },
              {
                "name": "POD_NAME",
                "valueFrom": {
                  "fieldRef": {
                    "fieldPath": "metadata.name"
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
              }
            ],
            "startupProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 20244
              },
              "periodSeconds": 1,
              "failureThreshold": 300
            },
            "livenessProbe": {
              "httpGet": {
                "path": "/healthz",
                "port": 20244
              },
              "timeoutSeconds": 5
            },
            "resources": {
              "requests": {
                "cpu": "50m",
                "memory": "64Mi"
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
                "name": "xtables",
                "mountPath": "/run/xtables.lock"
              }
            ]
          }
        ],
        "volumes": [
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
