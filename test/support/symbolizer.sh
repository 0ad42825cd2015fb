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

# past_padding OURS: each address; or for one in a function's first 8 bytes, the address after those.
past_padding() {
	local address offset
	jq -r '"\(.address) \(.offset // 8)"' "$1" |
		while read -r address offset; do printf '%#x\n' $((offset < 8 ? address - offset + 8 : address)); done
}

# differences FILE THEIRS OURS: prints each address for which two outputs of JSON differ in function, file,
# line or inlined calls. Where the DWARF names no function, llvm-symbolizer gives none and we the symbol's.
# In a function's padding it has the line of the code before, so it is asked for the line after the padding.
differences() {
	[ "$(wc -l <"$2")" = "$(wc -l <"$3")" ] || echo "$2 and $3 differ in length"
	past_padding "$3" | their_frames "$1" | paste -d '\n' "$2" - "$3" | jq -nc '
		def frames: .Symbol | map(select(.FileName != "") | [.FunctionName, .FileName, .Line]);
		inputs | frames as $theirs | (input | frames) as $after | input as $ours |
		($ours.frames | map([.function, .file, .line])) as $got |
		($theirs | if .[-1][0] != "" then . elif $after[-1][0] // "" | . != "" then $after[-1:]
			else .[-1][0] = $got[-1][0] end) as $wanted |
		select($got != $wanted) | { address: $ours.address, $wanted, $got, reason: $ours.reason }'
}

their_frames() {
	llvm-symbolizer-14 --obj="$1" --output-style=JSON --functions=short
}
