# shellcheck shell=bash
# Asks Perfetto's engine, which TRACE_PROCESSOR names.

has_engine() {
	[ -x "${TRACE_PROCESSOR-}" ]
}

# sql FILE QUERY: the rows, with commas between their values.
sql() {
	"$TRACE_PROCESSOR" -Q "$2" "$1" >rows 2>engine.log || fail "$2: $(tail -n 5 engine.log)"
	sed -E '/^$/d; s/(^|,)"/\1/g; s/"(,|$)/\1/g; s/""/"/g' rows | tail -n +2 |
		sed -E 's/(\.[0-9]*[1-9])0+(,|$)/\1\2/g; s/\.0+(,|$)/\1/g'
}

# is FILE QUERY ROWS
is() {
	local rows
	rows=$(sql "$1" "$2")
	[ "$rows" = "$3" ] || fail "line ${BASH_LINENO[0]}: got '$rows', wanted '$3'"
}

# loads FILE [STAT]: with no error and no loss of data, but for STAT.
loads() {
	is "$1" "select group_concat(distinct name) from stats where value > 0 and severity != 'info'" "${2:-[NULL]}"
}

# agrees_on_cpu_time SOURCE FILE: with the summary, within 1% for every thread.
agrees_on_cpu_time() {
	kestrace summary --json "$1" 2>/dev/null |
		jq -r '.tasks | group_by(.pid)[] | select(map(.cpu_ns) | add > 0) | "\(.[0].pid),\(map(.cpu_ns) | add)"' | sort >our-times
	sql "$2" "select tid, sum(dur) from sched join thread using (utid) where tid and name != '<not known>' and dur > 0 group by tid" | sort >their-times
	[ "$(wc -l <our-times)" -gt 2 ] || fail "$1 has too few tasks"
	join -t, -a 1 -a 2 our-times their-times | awk -F, '$2 > $3 * 1.01 || $2 < $3 * 0.99' >apart
	[ ! -s apart ] || fail "pid, our time and Perfetto's: $(head apart)"
}

# machine_events FILE: "MACHINE TIME [MARKER or EVENT]" for each ftrace event of several captures. It needs no engine.
machine_events() {
	protoc -I "${root:?}/test/support" --decode Trace perfetto_part.proto <"$1" | awk '
		/^      timestamp:/ { times[++count] = $2; texts[count] = "" }
		/^        buf:/ { sub(/^.*\|/, ""); sub(/\\n"$/, ""); texts[count] = " " $0 }
		/^        event_name:/ { gsub(/"/, ""); texts[count] = " " $2 }
		/^  machine_id:/ { for (i = 1; i <= count; i++) print $2, times[i] texts[i]; count = 0 }'
}
