#!/usr/bin/env bash
# Answers one HTTP request on standard input with the age of this master's last backups.
set -euo pipefail
shopt -s nullglob

while read -r -n 4096 line && [[ -n ${line%$'\r'} ]]; do :; done
printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n'
echo '# HELP kubewright_backup_age_seconds Since this master last kept a verified snapshot of etcd in a place.'
echo '# TYPE kubewright_backup_age_seconds gauge'
for stamp in /var/lib/kubewright/backed-up/*; do
  echo "kubewright_backup_age_seconds{place=\"${stamp##*/}\"} $((EPOCHSECONDS - $(<"$stamp")))"
done
