{
  "apiVersion": "apiserver.config.k8s.io/v1",
  "kind": "EncryptionConfiguration",
  "resources": [
    {
      "resources": [
        "secrets"
      ],
      "providers": [
        {
          "secretbox": {
            "keys": [
              {
                "name": "key2",
                "secret": "NEW"
              },
              {
                "name": "key1",
                "secret": "OLD"
              }
            ]
          }
        }
      ]
    }
  ]
}
