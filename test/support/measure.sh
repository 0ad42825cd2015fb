# shellcheck shell=bash
# For benchmarks.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
unset DEBUGINFOD_URLS

# measure INPUT OUTPUT COMMAND...: prints "TIME s, MEMORY MB" of the median of five runs, after one to warm up.
# If `before_each` is set, that command comes before each run.
measure() {
	local run start
	for run in 0 1 2 3 4 5; do
		${before_each:-true}
		start=${EPOCHREALTIME/./}
		/usr/bin/time -o peak -f %M "${@:3}" <"$1" >"$2" 2>errors || fail "$*: $(cat errors)"
		[ $run = 0 ] || echo "$((${EPOCHREALTIME/./} - start)) $(cat peak)"
	done | sort -n | awk 'NR == 3 { printf "%.2f s, %.0f MB", $1 / 1e6, $2 * 1.024 / 1000 }'
}

# cpu_seconds COMMAND...: its user and system time. Its output is dropped.
cpu_seconds() {
	local TIMEFORMAT='%3U %3S'
	{ { time "$@" >/dev/null 2>errors; } 2>&1 || fail "$*: $(cat errors)"; } | awk '{ print $1 + $2 }'
}
