#!/usr/bin/env bash
# What trace-cmd records on the board, with an instance beside the top level.
# shellcheck disable=SC2016 # the board has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

guest "cd /tmp; trace-cmd record -o out.dat -e sched -B calls -e raw_syscalls workload names >/dev/null 2>&1
	mv out.dat /share; trace-cmd reset"
cp "$share/out.dat" 7-zstd.dat
trace-cmd convert -i 7-zstd.dat -o 7-none.dat --file-version 7 --compression none >/dev/null 2>&1
trace-cmd convert -i 7-zstd.dat -o 6.dat --file-version 6 >/dev/null 2>&1
files=(7-zstd.dat 7-none.dat 6.dat)
# trace-cmd cannot read what it has converted from the other byte order.
[ "$arch" != s390x ] || files=(7-zstd.dat)
for file in "${files[@]}"; do
	claim "$file gives the events that trace-cmd reads in it"
	their_events "$file" | sort >expected
	our_events "$file" | sort >got
	same_files got expected
	has got sched_switch
	has got sys_enter
	kestrace info --json "$file" >info.json
	holds info.json ".[0] | .complete and .version == ${file:0:1} and .symbols > 30000"
	holds info.json '.[0].streams | map(.buffer) | unique == ["calls", "top-level"]'
done
has 7-zstd.dat zstd

claim "trace-cmd's recording of chosen tasks has no load, and a whole one has"
# On the one CPU, the chosen task takes turns with two that pass the CPU between them.
guest 'cd /tmp; yes | cat >/dev/null 2>&1 & other=$!
	for pid in $(pidof yes) $other; do taskset -p 1 $pid; done >/dev/null
	trace-cmd record -o /share/tasks.dat -e sched -c -F taskset 1 sh -c "for n in \$(seq 40); do sleep 0.01; done" >/dev/null 2>&1
	kill $other; trace-cmd reset'
exits 0 '' kestrace summary --json "$share/tasks.dat"
holds out '.[0] | (.notes | any(contains("chosen tasks"))) and (.cpus | all(.busy_percent == null)) and
	(.tasks | any(.comm == "sleep")) and .cpus[1].unknown_ns >= 4e8'
exits 0 '' kestrace summary --json 7-zstd.dat
holds out '.[0].cpus | any(.busy_percent > 0)'

claim "in its recording of one CPU, a task that was on the other meanwhile has not waited"
# The visitor is preempted on CPU 1 as it leaves, and is woken from there while it is away.
cat >"$share/visit" <<'EOF'
#!/bin/sh
for _ in 1 2 3; do
	taskset -p 2 $$
	taskset -p 1 $$
	taskset 2 sleep 0.3
done
EOF
guest 'cd /tmp; cp /share/visit .; chmod +x visit
	trace-cmd record -o /share/cpus.dat -M 2 -e sched ./visit >/dev/null 2>&1; trace-cmd reset; rm visit'
exits 0 '' kestrace summary --json "$share/cpus.dat"
holds out '.[0] | (.notes | any(startswith("only some CPUs"))) and .cpus[0].busy_percent == null'
