#!/usr/bin/env bash
# Keeps the snapshot that another master has handed on.
source lib/common.sh
source lib/snapshots.sh

keep "$INCOMING" "$(input name)"
