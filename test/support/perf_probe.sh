# shellcheck shell=bash
# perf probe as the judge of sites and variables.

# random_specs VMLINUX COUNT: seeded specs of five kinds, about places that llvm-symbolizer names.
random_specs() {
	sample_addresses "$1" "$2" | their_frames "$1" | jq -r '.Symbol |
		select(.[0].Line > 0 and all(.FunctionName != "" and .StartLine > 0) and (.[-1].FileName | endswith(".c"))) |
		(map(select(.FileName | endswith(".c")))[0]) as $own | ($own.FileName | split("/")[-3:] | join("/")) as $file |
		[$own.FunctionName + " $params", "\($file):\($own.Line) $vars", .[-1].FunctionName + "%return $retval",
		 "\($own.FunctionName):\([$own.Line - $own.StartLine, 0] | max) $vars", .[0].FunctionName + " $params"][input_line_number % 5]'
}

# compare_probe SPEC SYMBOLS THEIRS OURS NOTES: prints a verdict for each of perf's sites and variables, and for
# each site that is ours alone. NOTES is our standard error. A verdict that starts with "WRONG" has no explanation.
compare_probe() {
	awk -v spec="$1" '
	function verdict(text, detail) { print text "\t" spec "\t" detail }
	function fetch_of(word) { sub(/^[^=]*=/, "", word); sub(/:[^:]*$/, "", word); return word }
	function name_of(word) { sub(/=.*/, "", word); return word }
	FILENAME == ARGV[1] { starts[$2] = starts[$2] " " $1; next }
	FILENAME == ARGV[2] { theirs[++count] = $0; next }
	FILENAME == ARGV[3] {
		sub(/.*\+/, "", $2)
		ours[$2] = 1
		for (i = 3; i <= NF; i++) fetched[$2, name_of($i)] = fetch_of($i)
		next
	}
	/^kestrace: [^ ]+\+0x[0-9a-f]+( at|$)/ { sub(/\+.*/, "", $2); probed[$2] = 1 }
	/^[^ ]+\+0x[0-9a-f]+( at|$)/ { label = $1; next }
	/^    / { sub(/  \(not available.*/, " !"); known[label, $NF == "!" ? $(NF - 1) : $NF] = $0 }
	{ notes = notes "\n" $0 }
	END {
		for (n = 1; n <= count; n++) {
			words = split(theirs[n], word, " ")
			split(word[2] "+0", place, "+")
			site = ""
			for (i = split(starts[place[1]], start, " "); i && site == ""; i--) {
				offset = place[2]
				if (!((start[i] + offset) in ours) && offset == 8) offset = 0
				if ((start[i] + offset) in ours && !((start[i] + offset) in matched && i > 1)) site = start[i] + offset
			}
			if (site == "") {
				if (notes ~ /it is init code/) verdict("site: in init code, which the kernel has freed", word[2])
				else if (notes ~ /returns nothing/) verdict("site: $retval of a function that returns nothing", word[2])
				else if (place[1] ~ /\.part\./ && spec !~ /:/) verdict("site: a .part clone, which would count a call twice", word[2])
				else if (spec ~ /:/ && place[1] in probed) verdict("site: a further statement of the line, in a function that we probe", word[2])
				else verdict("WRONG: a site is missing", word[2])
				continue
			}
			matched[site] = 1
			verdict("site: the same", word[2])
			label = sprintf("%s+0x%x", place[1], offset)
			for (i = 3; i <= words; i++)
				if (word[i] ~ /=/) judge(site, label, name_of(word[i]), fetch_of(word[i]), word[2])
		}
		for (site in ours) if (!(site in matched)) verdict("WRONG: a site is ours alone", site)
	}
	function judge(site, label, name, fetch, where) {
		where = where " " name "=" fetch
		if ((site, name) in fetched && fetched[site, name] == fetch) verdict("variable: the same", where)
		else if (name ~ /^__/) verdict("variable: a macro'\''s own, which $vars leaves out", where)
		else if (!((label, name) in known)) verdict("variable: of another inlined function, and not in scope", where)
		else if (known[label, name] ~ /^    (const )?(struct|union) [^*]*$|\] / && known[label, name] !~ / !$/ && !((site, name) in fetched))
			verdict("variable: a struct or an array, of which perf records the first word", where)
		else if (known[label, name] ~ / !$/ && fetch ~ /%x(19|2[0-8])/ && label ~ /\+0x0$/)
			verdict("variable: at the entry, perf reads a register that is not loaded yet", where)
		else if (((site, name "_in") in fetched || !((site, name) in fetched)) && index(notes, name " is `")) verdict("variable: a computed value, which perf reads as memory or drops the arithmetic of", where)
		else verdict("WRONG: a variable differs", where " ours " fetched[site, name] " " known[label, name])
	}' "${@:2}"
}
