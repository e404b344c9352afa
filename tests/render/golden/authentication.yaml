{
  "apiVersion": "apiserver.config.k8s.io/v1",
  "kind": "AuthenticationConfiguration",
  "jwt": [
    {
      "issuer": {
        "url": "https://login.example.com/staff/",
        "audiences": [
          "kubernetes"
        ]
      },
      "claimValidationRules": [
        {
          "claim": "hd",
          "requiredValue": "example.com"
        }
      ],
      "claimMappings": {
        "username": {
          "claim": "sub",
          "prefix": ""
        },
        "groups": {
          "claim": "groups",
          "prefix": "oidc:"
        }
      },
      "userValidationRules": [
        {
          "expression": "user.username != 'kube-apiserver-kubelet-client' && ![\"system:\", \"kubeadm:\", \"kubewright:\"].exists(p, user.username.startsWith(p))",
          "message": "the token names one of the cluster's own users or groups"
        },
        {
          "expression": "!has(user.groups) || user.groups.all(g, ![\"system:\", \"kubeadm:\", \"kubewright:\"].exists(p, g.startsWith(p)))",
          "message": "the token names one of the cluster's own users or groups"
        }
      ]
    }
  ]
}
