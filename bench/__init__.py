"""`make bench`: Kubewright beside a runbook of stock kubeadm, on the lab. See docs/performance.md."""
