#!/usr/bin/env bash
# Stops a board, whose kernel must have had no complaint.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

guest dmesg >log || true
"$root/build_scripts/guest/board.sh" stop "$BOARD_DIR"
has log 'Linux version'
lacks log 'WARNING: CPU'
lacks log 'BUG:'
