#!/usr/bin/env bash
# Hands the floating address to another master, and etcd's leadership to another member.
source lib/common.sh
source lib/health.sh
source lib/turn.sh

hand_over_leadership "$(input successor)"
hand_over_address
