{
  "instance-id": "w1-1",
  "local-hostname": "w1",
  "network": {
    "version": 2,
    "ethernets": {
      "nodes": {
        "match": {
          "macaddress": "02:4d:3c:d5:59:15"
        },
        "addresses": [
          "198.51.100.101/24"
        ],
        "routes": [
          {
            "to": "0.0.0.0/0",
            "via": "198.51.100.1",
            "metric": 50
          }
        ],
        "nameservers": {
          "addresses": [
            "198.51.100.2"
          ]
        }
      }
    }
  }
}
---
#cloud-config
{
  "users": [
    {
      "name": "kubewright",
      "shell": "/bin/bash",
      "sudo": "ALL=(ALL) NOPASSWD:ALL",
      "lock_passwd": true,
      "ssh_authorized_keys": [
        "LOGIN KEY"
      ]
    }
  ],
  "manage_etc_hosts": "localhost",
  "ssh_pwauth": false,
  "ssh_deletekeys": true,
  "ssh_keys": {
    "ecdsa_private": "BOOT KEY",
    "ecdsa_public": "BOOT KEY"
  }
}
