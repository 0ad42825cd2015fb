#!/usr/bin/env bash
# The kernel stamps its log with a clock of its own, which is some milliseconds off the session's on these boards.
# shellcheck source=test/support/log_lines.sh
. "$(dirname "$0")/../support/log_lines.sh"

claim "a line of the kernel's log lies between the markers around it"
start_recording run "${board[@]}" --no-symbols --logs -e markers
guest 'workload log 20'
stop_recording run
lines_lie_between_markers run.json 20
