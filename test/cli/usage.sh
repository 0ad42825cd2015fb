#!/usr/bin/env bash
# Help, wrong usage, and the report's filters.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

claim "every command has help with examples"
commands=$(kestrace --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
same "$(wc -w <<<"$commands")" 20
for command in $commands; do
	kestrace "$command" --help | sed -n '/^Examples:/,$p' >help
	has help "kestrace $command"
done
kestraced --help >help
has help Examples:

claim "the version is told, however it is asked for"
for word in version --version -V; do
	kestrace $word >told
	grep -qx 'kestrace [0-9]*\.[0-9]*\.[0-9].*' told
done

claim "wrong usage has status 2, and says what is right"
exits 2 Commands: kestrace
exits 2 'did you mean record?' kestrace recrod
exits 2 'did you mean --duration?' kestrace record --duraton 1s
exits 2 'a time such as 10s' kestrace record -d 10x
exits 2 'a size such as' kestrace record --buffer-size -1
exits 2 'belongs after the -e' kestrace record -f 'a == 1'
exits 2 'write tcp://HOST' kestrace record board
exits 2 'needs its own -e' kestrace record unix:x -e a b
exits 2 'a command to run goes after two dashes: -- sleep 1' kestrace record unix:x sleep 1
lacks err 'its own -e'
exits 2 'a filter needs quotes' kestrace record unix:x -e irq -f irq == 11
exits 2 'unexpected argument "board"' kestrace record board unix:y
exits 2 'write --cpu=997' kestrace record unix:x --cpu 997
exits 2 'write --stats=0.5s' kestrace record --stats 0.5s unix:x
exits 2 'a command comes first' kestrace -d 1s record
touch key
exits 2 'would overwrite the key' kestrace record tcp://127.0.0.1:1 --key-file key -o ./key
exits 2 'name the file' kestrace report
exits 2 'the format svg holds one capture' kestrace export a.kes b.kes -o both.svg
mkdir folder
exits 1 'a folder with no capture' kestrace export folder -o both.pftrace
exits 2 'TCP needs --key-file' kestraced --listen tcp://127.0.0.1:0
exits 2 'go together' kestraced --config x
exits 1 'kestraced --listen unix:none' kestrace record unix:none

claim "each filter of the report shows what jq selects"
capture=$root/test/data/v1-armhf.kes
kestrace report --json "$capture" | jq -c 'select(.event != "kernel_stack")' >all
selects() {
	jq -c "select($1)" all >expected
	kestrace report --json "$capture" "${@:2}" | jq -c 'select(.event != "kernel_stack")' >got
	same_files got expected
	! cmp -s got all || fail "$1 selects everything"
}
pid=$(jq -s 'map(select(.fields.args[1] == 3))[0].pid' all)
read -r from to < <(jq -rs '[.[20, 60].ts] | join(" ")' all)
selects '.system == "irq" or .event == "print"' -e irq -e markers
selects '.cpu == 1' --on-cpus 1
selects ".ts >= $from and .ts <= $to" --from "${from}ns" --to "${to}ns"
selects ".event == \"sys_enter\" and .pid == $pid" -e sys_enter --pid "$pid"
selects '.event == "sched_process_exec" and .comm == "workload"' -e sched_process_exec --comm 'work*'
exits 0 'the filters match none of its' kestrace report "$capture" --to 1
exits 1 'did you mean sched/sched_switch?' kestrace report "$capture" -e sched_swich

claim "a failed write is a failure"
report_to_full_disk() { kestrace report "$capture" >/dev/full; }
exits 1 'No space left' report_to_full_disk
