{
  "apiVersion": "rbac.authorization.k8s.io/v1",
  "kind": "ClusterRoleBinding",
  "metadata": {
    "name": "kubewright:oidc:view",
    "labels": {
      "kubewright.io/addon": "oidc"
    }
  },
  "roleRef": {
    "apiGroup": "rbac.authorization.k8s.io",
    "kind": "ClusterRole",
    "name": "view"
  },
  "subjects": [
    {
      "apiGroup": "rbac.authorization.k8s.io",
      "kind": "Group",
      "name": "oidc:a"
    },
    {
      "apiGroup": "rbac.authorization.k8s.io",
      "kind": "Group",
      "name": "oidc:b"
    }
  ]
}
