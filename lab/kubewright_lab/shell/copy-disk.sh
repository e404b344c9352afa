#!/bin/bash
# Copies the disk in the present folder into another. Large programs and image layers, which nothing changes in
# place, are shared, so that a clone of a baked template costs as little as one of a built template.
# usage: copy-disk.sh FOLDER
set -euo pipefail

shared=$(mktemp)
trap 'rm "$shared"' EXIT
if [[ $(stat --format %d .) == "$(stat --format %d "$1")" ]]; then
  find disk -type f -size +1M \( -perm -u+x -o -path '*/blobs/*' \) >"$shared"
fi
whole=(--xattrs '--xattrs-include=*' --numeric-owner --sparse --format=posix)
tar "${whole[@]}" --create --anchored --no-wildcards --exclude-from "$shared" disk |
  tar "${whole[@]}" --extract --directory "$1"
xargs --arg-file "$shared" --delimiter '\n' --no-run-if-empty cp --link --parents --target-directory "$1"
