#!/bin/sh
# Succeeds if this master's API server is ready. SELinux lets keepalived's checks reach a port only from this folder.
exec /usr/bin/curl -fsS -o /dev/null -m 4 --cacert /etc/kubernetes/pki/ca.crt https://127.0.0.1:6443/readyz
