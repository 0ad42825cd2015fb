#!/usr/bin/env bash
# The viewer's server on a generated capture: its first tracks, its whole index, and then pans and zooms.
# MILLIONS sets the number of events.
# shellcheck source=test/support/measure.sh
. "$(dirname "$0")/../support/measure.sh"
# shellcheck source=test/support/viewer.sh
. "$root/test/support/viewer.sh"
millions=${MILLIONS:-100}
pixels=2000

# api REQUEST [CURL_ARGUMENT...]
api() {
	get --fail "${@:2}" "${address}api/$1"
}

now_us() {
	echo "${EPOCHREALTIME/./}"
}

# Of all the server's threads, with those that have ended. It counts in hundredths of a second.
server_cpu_us() {
	awk '{ print ($14 + $15) * 10000 }' "/proc/$server/stat"
}

# The same to the microsecond, of the threads that live.
threads_cpu_us() {
	awk '{ ns += $1 } END { printf "%.0f\n", ns / 1000 }' /proc/"$server"/task/*/schedstat
}

# row LABEL REAL_US CPU_US
row() {
	awk -v label="$1" -v real="$2" -v cpu="$3" '
		function words(us) { return us < 1e5 ? sprintf("%.0f ms", us / 1e3) : sprintf(us < 1e7 ? "%.2f s" : "%.1f s", us / 1e6) }
		BEGIN { printf "| %s | %s | %s |\n", label, words(real), words(cpu) }'
}

# draw FROM WIDTH: asks for every track, and prints the real time and the server's CPU time that it took.
draw() {
	local before seconds
	before=$(threads_cpu_us)
	seconds=$(api "items?from=$1&to=$(($1 + $2))&step=$(($2 / pixels))&tracks=$ids" -o items.json -w '%{time_total}')
	echo "$((10#${seconds/./})) $(($(threads_cpu_us) - before))"
}

# rank PERCENT: of the real times and of the CPU times.
rank() {
	for column in 1 2; do
		cut -d' ' -f$column draws | sort -n | awk -v percent="$1" '{ all[NR] = $1 } END { print all[int((NR - 1) * percent / 100) + 1] }'
	done | xargs
}

"$TOOLS/../bench/large_capture" events "${millions}000000" >large.kes
/usr/bin/time -o used -f '%e %U %S' kestrace summary large.kes --json >summary.json 2>/dev/null
read -r summary_real summary_cpu < <(awk '{ printf "%.0f %.0f\n", $1 * 1e6, ($2 + $3) * 1e6 }' used)
echo "| $millions million events | Real time | CPU time |"
echo '|---|---|---|'
# shellcheck disable=SC2016 # they are Markdown's
row '`summary`' "$summary_real" "$summary_cpu"

start=$(now_us)
start_serving large.kes
api state >state.json
api tracks >tracks.json
end=$(jq '.captures[0].end' state.json)
ids=$(jq -r '[.tracks[].id] | join(",")' tracks.json)
api "items?from=0&to=$end&step=$((end / pixels))&tracks=$ids" >items.json
row 'from the start to the whole axis, with the first items of every track' $(($(now_us) - start)) "$(server_cpu_us)"
holds summary.json ".[0].duration_ns == $end"
holds items.json '.[0].lanes | length == 18'

until [[ $(api state) == *'"is_indexed":true'* ]]; do sleep 0.2; done
index_real=$(($(now_us) - start)) index_cpu=$(server_cpu_us)
row 'from the start to the whole index' "$index_real" "$index_cpu"
file_bytes=$(find -L "/proc/$server/fd" -type f -links 0 -printf '%s\n' | awk '{ sum += $1 } END { printf "%.0f", sum }')

# The CPUs' merged items must cover their busy time, but for the rounding of each item's load.
draw 0 "$end" >/dev/null
api tracks >tracks.json
for cpu in 0 1; do
	# shellcheck disable=SC2016 # they are jq's
	holds items.json '(.[0].lanes[] | select(.track == $id) | [.from, .to, .load] | transpose | map((.[1] - .[0]) * .[2]) | add)
		/ $busy | . > 0.999 and . < 1.001' \
		--argjson id "$(jq ".tracks[] | select(.name == \"CPU $cpu\").id" tracks.json)" \
		--argjson busy "$(jq ".cpus[$cpu].busy_ns" summary.json)"
done

# From the whole capture down to 10 us, by thirds, with five places at each width.
RANDOM=1
for ((width = end; width >= 10000; width = width * 2 / 3)); do
	for _ in 1 2 3 4 5; do
		draw $(((end - width) * (RANDOM % 1000) / 1000)) "$width" >>draws
	done
done
# shellcheck disable=SC2046 # two numbers
row "the median of $(wc -l <draws) pans and zooms" $(rank 50)
# shellcheck disable=SC2046
row 'the slowest of them' $(rank 100)

until has_answer summary; do :; done
has answer '"tables":'
echo
awk -v ratio="$(jq -n "$index_cpu / $summary_cpu")" -v bytes="$file_bytes" '$1 == "VmHWM:" {
	printf "The index takes %.2f times the CPU time of `summary`, and temporary files of %.1f GB.\n", ratio, bytes / 1e9
	printf "With the tables worked out too, the peak memory of the server is %.0f MB.\n", $2 * 1.024 / 1000 }' "/proc/$server/status"
stop_serving
