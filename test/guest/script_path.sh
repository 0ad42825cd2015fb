#!/usr/bin/env bash
# The critical path of a script, and its processes. It needs a board whose clock counts instructions.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/own_lines.sh
. "$(dirname "$0")/../support/own_lines.sh"

# An idle emulator wakes as late as its host lets it, so the quick branches are far quicker than the slow ones.
cat >"$share/start.sh" <<'END'
/bin/sleep 0.01 &
{ /bin/sleep 0.3; /bin/sleep 0.4; } &
/bin/sleep 0.02 &
wait
{ /bin/sleep 0.5; echo ready; } | /bin/cat | { /bin/sleep 0.03; read -r word; /bin/sleep 0.2; }
/bin/sh -c 'exit 3' 'two words'
/bin/sh -c 'kill -TERM $$'
/bin/true
END
guest 'cp /share/start.sh /tmp; echo "export SECRET=only-in-the-environment" >/tmp/secret'
solve --off-cpu --stats -- sh -c '. /tmp/secret; exec sh /tmp/start.sh'

claim "the steps follow each other, and add up to the command's time"
exits 0 '' kestrace path run.kes --json "${debug[@]}"
mv out path
holds path '.[0] | .stays_on_wakers and .steps[0].from_ns == .from_ns and ([.steps[].ns] | add) == .ns and ([.totals[].ns] | add) == .ns and
	(.steps | [.[:-1], .[1:]] | transpose | all(.[0].from_ns + .[0].ns == .[1].from_ns)) and all(.steps[]; .state != "unknown")'

claim "they hold the slow branch, and the slow stages of the pipeline, alone"
# With PREEMPT_RT a spinlock sleeps, so the path may pass through a quick branch while that runs.
holds path '[.[0].steps[] | select(.argv[0] == "/bin/sleep" and ($board != "arm64-rt" or .state == "blocked")).argv[1]] |
	unique == ["0.2", "0.3", "0.4", "0.5"]' --arg board "$BOARD"
holds path '.[0].totals[:3] | all(.cause == "timer" and (.ns - (.argv[1] | tonumber) * 1e9 | fabs) < 1e6) and (map(.argv[1]) | sort) == ["0.3", "0.4", "0.5"]'
holds path '[.[0].steps[].comm] | index("cat")'
exits 0 '' kestrace path run.kes "${debug[@]}"
grep -q 'blocked  *timer .*/bin/sleep 0.5$' out

claim "summary --task gives a script the same path, and no cycles"
exits 0 '' kestrace summary run.kes --task "$(jq .pid path)" --json "${debug[@]}"
holds out '.[0].threads[0] | .intervals == 0 and .path.totals == $path[0].totals' --slurpfile path path

claim "the path is a track of the Perfetto export"
if has_engine; then
	exits 0 '' kestrace export run.kes -o run.pftrace "${debug[@]}"
	loads run.pftrace
	is run.pftrace "select count(*), sum(dur) from slice join track on track.id = track_id where track.name = 'Critical path'" \
		"$(jq -r '"\(.steps | length),\(.ns)"' path)"
else
	echo "SKIPPED: TRACE_PROCESSOR does not name Perfetto's engine"
fi

claim "each process has its parent, arguments, times and exit status"
jq -c '.processes[]' tables >processes
script=$(jq .pid path)
holds processes 'map(select(.argv == ["/bin/sh", "-c", "exit 3", "two words"])) | length == 1 and .[0].exit == 3 and .[0].parent == $script' \
	--argjson script "$script"
holds processes 'map(select(.argv[2] == "kill -TERM $$"))[0] | .signal == 15 and .exit == 143'
holds processes 'map(select(.argv == ["/bin/true"]))[0] | .exit == 0 and .cpu_ns > 0 and .cpu_ns <= .ns'
holds processes 'map(select(.argv == ["/bin/sleep", "0.5"]))[0] | .ns > 500e6 and .cpu_ns < 100e6'
grep -q ' 3  *[^ ]* */bin/sh -c .exit 3. .two words.$' screen

claim "--stats follows the command's children"
holds tables '.[0].counters | any(.name | test("^process/sleep-[0-9]+/rss"))'

claim "the environment is in no packet, even where stacks are sent raw; and arguments only with --off-cpu"
exits 0 '' kestrace record "${board[@]}" --no-symbols --off-cpu -o raw.kes -- sh -c '. /tmp/secret; exec /bin/sleep 0.0123'
"$root/test/support/decode_frames.sh" raw.kes >packets
grep -qF '/bin/sleep\0000.0123' packets
lacks packets only-in-the-environment
exits 0 '' kestrace record "${board[@]}" --no-symbols -o plain.kes -- sh /tmp/start.sh
exits 0 '' kestrace summary plain.kes --json
holds out '.[0].processes | any(.comm == "true") and all(.argv == null)'
exits 0 '' kestrace path plain.kes
has out 'record with --off-cpu'
