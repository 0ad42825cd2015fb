# shellcheck shell=bash
# llvm-symbolizer as the judge of source lines.

# sample_addresses FILE COUNT: seeded addresses, spread evenly over the bytes of its functions.
sample_addresses() {
	local start offset
	llvm-nm-14 --defined-only --print-size --numeric-sort  "$1" |
		awk -v count="$2" 'NF == 4 && $3 ~ /^[Tt]$/ {
			for (i = size = 0; ++i <= length($2);)
				size = size * 16 + index("123456789abcdef", substr($2, i, 1))
			start[++n] = $1
			end[n] = total += size
		}
		END {
			for (seed = 1; count--;) {
				seed = seed * 48271 % 2147483647
				byte = seed % total
				for (low = 1; end[low] <= byte; low += step)
					for (step = 1; low + 2 * step <= n && end[low + 2 * step] <= byte;)
						step *= 2
				print start[low], int((byte - end[low - 1]) / 4) * 4
			}
		}' | while read -r start offset; do printf '%#x\n' $((0x$start + offset)); done
}

# differences THEIRS OURS: prints each address for which two outputs of JSON differ in function, file,
# line or inlined calls. Where the DWARF names no function, llvm-symbolizer gives none and we the symbol's.
differences() {
	[ "$(wc -l <"$1")" = "$(wc -l <"$2")" ] || echo "$1 and $2 differ in length"
	paste -d '\n' "$1" "$2" | jq -nc 'inputs as $theirs | input as $ours |
		($ours.frames | map([.function, .file, .line])) as $got |
		($theirs.Symbol | map(select(.FileName != "") | [.FunctionName, .FileName, .Line]) |
			if .[-1][0] == "" then .[-1][0] = $got[-1][0] else . end) as $wanted |
		select($got != $wanted) | { address: $ours.address, $wanted, $got, reason: $ours.reason }'
}

their_frames() {
	llvm-symbolizer-14 --obj="$1" --output-style=JSON --functions=short
}
