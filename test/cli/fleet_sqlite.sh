#!/usr/bin/env bash
# SQLite takes the rows of 1,000 captures, and answers as they do.
# shellcheck source=test/support/fleet.sh
. "$(dirname "$0")/../support/fleet.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
command -v sqlite3 >/dev/null || skip "sqlite3 is not installed"

load() { sqlite3 fleet.db ".read $sql/sqlite.sql" >loaded; }
ask() { sqlite3 -bail -tabs fleet.db "$@"; }
integer_cell() { echo "json_extract(cells, '\$.$1')"; }
text_label() { echo "json_extract(labels, '\$.$1')"; }
first_address() { echo "json_extract(cells, '\$.stack[0].address')"; }

# A sanitized program is slow to start, and each capture's summary starts one.
if is_sanitized; then make_runs 4; else make_runs 10; fi
check_fleet
check_unlabelled
check_reloading
check_awkward_values
run_examples_for sqlite

claim "the folded stacks of the manual's queries open in export, and diff finds the planted function in them"
has manual/fleet.svg decode
exits 0 '' kestrace diff manual/1.2.folded manual/1.3.folded --json
holds out '.[0].changes[0] | .name == "decode" and .significant and .percent > 20 and .percent < 40'
