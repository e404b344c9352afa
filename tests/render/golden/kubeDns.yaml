{
  "apiVersion": "v1",
  "kind": "ServiceAccount",
  "metadata": {
    "name": "coredns",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "coredns",
      "kubewright.io/addon": "kubeDns"
    }
  }
}
---
{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRole",
  "metadata": {
    "name": "kubewright:coredns",
    "labels": {
      "kubewright.io/addon": "kubeDns"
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
        "pods",
        "services"
      ],
      "verbs": [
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
    "name": "kubewright:coredns",
    "labels": {
      "kubewright.io/addon": "kubeDns"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "kubewright:coredns"
  },
  "subjects": [
    {
      "kind": "ServiceAccount",
      "name": "coredns",
      "namespace": "kube-system"
    }
  ]
}
---
{
  "apiVersion": "v1",
  "kind": "ConfigMap",
  "metadata": {
    "name": "coredns",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-dns",
      "kubewright.io/addon": "kubeDns"
    }
  },
  "data": {
    "Corefile": ".:53 {\n    errors\n    health {\n        lameduck 5s\n    }\n    ready\n    prometheus :9153\n    kubernetes cluster.local in-addr.arpa ip6.arpa {\n        pods insecure\n        fallthrough in-addr.arpa ip6.arpa\n    }\n    forward . 198.51.100.2\n    cache 30 {\n        disable success cluster.local\n        disable denial cluster.local\n    }\n    loop\n    reload\n    loadbalance\n}\n"
  }
}
---
{
  "apiVersion": "v1",
  "kind": "Service",
  "metadata": {
    "name": "kube-dns",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-dns",
      "kubewright.io/addon": "kubeDns"
    }
  },
  "spec": {
    "clusterIP": "10.96.0.10",
    "selector": {
      "k8s-app": "kube-dns"
    },
    "ports": [
      {
        "name": "dns",
        "port": 53,
        "protocol": "UDP"
      },
      {
        "name": "dns-tcp",
        "port": 53,
        "protocol": "TCP"
      },
      {
        "name": "metrics",
        "port": 9153,
        "protocol": "TCP"
      }
    ]
  }
}
---
{
  "apiVersion": "policy/v1",
  "kind": "PodDisruptionBudget",
  "metadata": {
    "name": "coredns",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-dns",
      "kubewright.io/addon": "kubeDns"
    }
  },
  "spec": {
    "maxUnavailable": 1,
    "selector": {
      "matchLabels": {
        "k8s-app": "kube-dns"
      }
    },
    "unhealthyPodEvictionPolicy": "AlwaysAllow"
  }
}
---
{
  "apiVersion": "apps/v1",
  "kind": "Deployment",
  "metadata": {
    "name": "coredns",
    "namespace": "kube-system",
    "labels": {
      "k8s-app": "kube-dns",
      "kubewright.io/addon": "kubeDns"
    }
  },
  "spec": {
    "replicas": 2,
    "strategy": {
      "rollingUpdate": {
        "maxUnavailable": 1
      }
    },
    "selector": {
      "matchLabels": {
        "k8s-app": "kube-dns"
      }
    },
    "template": {
      "metadata": {
        "labels": {
          "k8s-app": "kube-dns"
        }
      },
      "spec": {
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "tolerations": [
          {
            "key": "node-role.kubernetes.io/control-plane",
            "operator": "Exists",
            "effect": "NoSchedule"
          }
        ],
        "topologySpreadConstraints": [
          {
            "topologyKey": "kubernetes.io/hostname",
            "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {
              "matchLabels": {
                "k8s-app": "kube-dns"
              }
            },
            "nodeTaintsPolicy": "Honor",
            "minDomains": 2
          }
        ],
        "containers": [
          {
            "name": "coredns",
            "image": "registry.k8s.io/coredns/coredns:v1.14.7",
            "args": [
              "-conf",
              "/etc/coredns/Corefile"
            ],
            "ports": [
              {
                "name": "dns",
                "containerPort": 53,
                "protocol": "UDP"
              },
              {
                "name": "dns-tcp",
                "containerPort": 53,
                "protocol": "TCP"
              },
              {
                "name": "metrics",
                "containerPort": 9153,
                "protocol": "TCP"
              }
            ],
            "readinessProbe": {
              "httpGet": {
                "path": "/ready",
                "port": 8181
              },
              "periodSeconds": 2,
              "timeoutSeconds": 2
            },
            "livenessProbe": {
              "httpGet": {
                "path": "/health",
                "port": 8080
              },
              "timeoutSeconds": 5,
              "failureThreshold": 9
            },
            "resources": {
              "requests": {
                "cpu": "100m",
                "memory": "70Mi"
              }
            },
            "securityContext": {
              "allowPrivilegeEscalation": false,
              "readOnlyRootFilesystem": true,
              "capabilities": {
                "drop": [
                  "ALL"
                ],
                "add": [
                  "NET_BIND_SERVICE"
                ]
              }
            },
            "volumeMounts": [
              {
                "name": "config",
                "mountPath": "/etc/coredns"
              }
            ]
          }
        ],
        "volumes": [
          {
            "name": "config",
            "configMap": {
              "name": "coredns"
            }
          }
        ]
      }
    }
  }
}
