#!/usr/bin/env bash
# `export --format rows`: of many captures, into SQLite; and of one large capture, beside its summary.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
sql=$PREFIX/share/kestrace/sql

# used OUTPUT COMMAND...: prints its CPU time and peak memory.
used() {
	/usr/bin/time -o used -f '%U %S %M' "${@:2}" >"$1" 2>err || fail "$*: $(cat err)"
	awk '{ printf "%.2f s, %.0f MB", $1 + $2, $3 * 1.024 / 1000 }' used
}

echo '| Captures | Rows | Export | Load into SQLite | which_function.sql |'
echo '|---|---|---|---|---|'
for runs in 10 100; do
	mkdir "runs$runs"
	make_fleet "runs$runs" $runs >/dev/null
	exported=$(used rows.jsonl kestrace export "runs$runs" --format rows)
	loaded=$(used out sqlite3 "$runs.db" ".read $sql/sqlite.sql" <rows.jsonl)
	asked=$(used out sqlite3 "$runs.db" <"$sql/which_function.sql")
	same "$(head -n 1 out | cut -d'|' -f1,2)" 'decode|1.3'
	echo "| $((runs * 100)) | $(wc -l <rows.jsonl) | $exported | $loaded | $asked |"
done

echo
echo '| Capture | Rows | Export | summary --json |'
echo '|---|---|---|---|'
for kind in samples stacks processes; do
	"$TOOLS/../bench/large_capture" $kind 200000 >large.kes
	exported=$(used rows.jsonl kestrace export large.kes --format rows)
	echo "| 200,000 $kind | $(wc -l <rows.jsonl) | $exported | $(used out kestrace summary large.kes --json) |"
done
