#!/usr/bin/env bash
# Lists this stack's copies in S3 as JSON, or with an id fetches that one.
source lib/common.sh
source lib/packages.sh
source lib/software.sh
source lib/snapshots.sh
source lib/s3.sh

get_restic
if [[ -s inputs/id ]]; then
  install -m 600 /dev/null "$INCOMING"
  in_repository 1500 --no-lock dump "$(input id)" /snapshot.db >"$INCOMING" 2>complaint
else
  in_repository 30 --no-lock snapshots --json --tag "$(input stack-tag)" 2>complaint
fi || fail "$(s3_trouble)"
