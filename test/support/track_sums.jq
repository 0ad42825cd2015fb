# A line for each sum: what it is, what the viewer's $tracks and $items have, and what the $summary has.
def total(values): reduce values as $value (0; . + $value);

$summary[0] as $summary | $items[0].names as $names | INDEX($tracks[0].tracks[]; .id) as $by_id
| [$items[0].lanes[] | . as $lane | $by_id["\(.track)"] as $track | range(.from | length)
	| { kind: $track.kind, track: $track.name, cpu: $track.cpu, pid: $track.pid, name: $names[$lane.name[.]],
		ns: ($lane.to[.] - $lane.from[.]), flags: ($lane.flags[.] // 0) }]
| (map(select(.flags == 0)) | reduce group_by(.kind)[] as $some ({}; .[$some[0].kind] = $some)) as $whole
| def whole(kind): $whole[kind] // [] | .[];
(select($whole.cpu) | . as $all | $summary.cpus[] | select(.busy_ns != null) | .cpu as $cpu
	| ["busy time of CPU \($cpu)", total(whole("cpu") | select(.cpu == $cpu).ns), .busy_ns],
	["unknown time of CPU \($cpu)", total($all[] | select(.kind == "cpu" and .cpu == $cpu and .flags == 1).ns), .unknown_ns]),
(select($whole.cpu) | [whole("thread") | select(.name == "Running")] | group_by(.pid)[] | .[0].pid as $pid
	| ["running time of \($pid)", total(.[].ns), total($summary.tasks[] | select(.pid == $pid).cpu_ns)]),
(select($whole.cpu) | ["running time", total(whole("thread") | select(.name == "Running").ns), total($summary.tasks[].cpu_ns)]),
["interrupts", total(whole("interrupts") | 1), total($summary.interrupts[].count)],
["calls", total(whole("calls") | 1), total($summary.functions[].calls)],
["samples", total(whole("samples") | select(.cpu) | 1), total($summary.tasks[].samples)],
["time in slices", total(whole("slices") | select(.track | test(" (system calls|probes|initcalls)$") | not).ns),
	total($summary.slices[] | select(.track | endswith("unfinished") | not).total_ns)]
| @tsv
