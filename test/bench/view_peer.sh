#!/usr/bin/env bash
# Opening ever larger captures in the viewer, and their exports in Perfetto's engine, until that fails.
# shellcheck source=test/support/measure.sh
. "$(dirname "$0")/../support/measure.sh"
# shellcheck source=test/support/viewer.sh
. "$root/test/support/viewer.sh"
[ -x "${TRACE_PROCESSOR-}" ] || skip "TRACE_PROCESSOR does not name Perfetto's engine"
limit_bytes=12000000000

echo "| Events | The viewer's index | Perfetto's engine |"
echo '|---|---|---|'
for millions in ${MILLIONS:-10 15 20 30 50 100}; do
	"$TOOLS/../bench/large_capture" events "${millions}000000" >large.kes
	kestrace export large.kes -o large.pftrace 2>/dev/null
	start_serving large.kes
	until is_indexed; do sleep 1; done
	ours=$(awk '$1 == "VmHWM:" { kb = $2 } FILENAME ~ /stat$/ { ticks = $14 + $15 }
		END { printf "%.1f s, %.0f MB", ticks / 100, kb * 1.024 / 1000 }' "/proc/$server"/{stat,status})
	busy_ns=$(get "${address}api/tracks" | jq '[.tracks[] | select(.kind == "cpu").busy_ns] | add')
	stop_serving
	status=0
	/usr/bin/time -qo used -f '%U %S %M' prlimit --data=$limit_bytes "$TRACE_PROCESSOR" \
		-Q 'select sum(dur) from sched where utid and dur > 0' large.pftrace >rows 2>engine.log || status=$?
	theirs=$(awk '{ printf "%.1f s, %.0f MB", $1 + $2, $3 * 1.024 / 1000 }' used)
	if [ $status != 0 ]; then
		echo "| $millions million | $ours | fails after $theirs |"
		tail -n 20 engine.log >&2
		break
	fi
	same "$(tail -n 1 rows)" "$busy_ns"
	echo "| $millions million | $ours | $theirs |"
done
