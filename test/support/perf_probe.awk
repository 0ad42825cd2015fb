# Judges our probes and perf's by the DWARF. It runs after dwarf_places.awk, and its first file is from nm.
# For each spec its input has "spec<TAB>TEXT<TAB>FUNCTION", perf's definitions, our config, and "end".
# It prints a verdict, its details, and perhaps two values and the verdict that holds instead if those differ.

function verdict(text, detail) { print text "\t" spec ": " detail }
function verdict_if(left, right, text, otherwise, detail) { print text "\t" spec ": " detail "\t" left "\t" right "\t" otherwise }
function quoted(    part) { split($0, part, "\""); return part[2] }
function bits_of(type) { return match(type, /^[suxb][0-9]+/) ? substr(type, 2, RLENGTH - 1) + 0 : 64 }
function extended(text, bits) { return "(" text "<<" (64 - bits) ">>" (64 - bits) ")" }

# The DWARF starts most functions after two instructions of padding.
function past_padding(address) { return function_at(address) == "" ? address + 8 : address }

# A fetch argument, as arithmetic.
function fetched(text, bits,    open) {
	if (text ~ /^%/) return masked(text == "%sp" ? "x31" : text == "%lr" ? "x30" : substr(text, 2), bits)
	if (text ~ /^\\/) return masked("(" substr(text, 2) ")", bits)
	if (text ~ /^@/) {
		match(text, /^@[^-+]*/)
		return load("(" whole(data[substr(text, 2, RLENGTH - 1)]) substr(text, RLENGTH + 1) ")", bits)
	}
	open = index(text, "(")
	return load("(" fetched(substr(text, open + 1, length(text) - open - 1), 64) substr(text, 1, open - 1) ")", bits)
}

function our_fetch(site, name,    part, value) {
	value = fetched(fetch[site, name], 64)
	if (split(type[site, name], part, "[@/]") == 3) value = "(" value ">>" part[2] ")"
	value = masked(value, bits_of(type[site, name]))
	return type[site, name] ~ /^s[0-9]/ ? extended(value, bits_of(type[site, name])) : value
}

function our_value(site, name, bits,    word, count, i, stack, top, op) {
	if (formula[site, name] == "") return masked(our_fetch(site, name), bits)
	count = split(formula[site, name], word, " ")
	for (i = 1; i <= count; i++) {
		op = word[i] == ">>" ? ">>u" : word[i] == ">>s" ? ">>" : word[i]
		if (op ~ /^[0-9]/) stack[++top] = op
		else if (op == "__probe_ip") stack[++top] = whole(at[site])
		else if (op ~ /^[A-Za-z_]/) stack[++top] = our_fetch(site, op)
		else { top--; stack[top] = "(" operate(stack[top], op, stack[top + 1]) ")" }
	}
	return masked(stack[1], bits)
}

# The copy of the spec's function that a site is in; for an entry, the one that starts there.
function instance_at(address,    root, i, die, best, far, nearest) {
	root = function_at(address)
	for (i = 1; i <= member_count[root]; i++) {
		die = members[root, i]
		if (tag[die] !~ /^(subprogram|inlined_subroutine)$/ || name_of(die) != owner) continue
		far = is_line ? distance(die, address) : entry_of(die) != address
		if ((is_line || !far) && (best == "" || far < nearest || far == nearest && is_line)) { best = die; nearest = far }
	}
	return best
}

# Fills scope[] with the instance's variables by name. One whose block holds the address hides the others.
function read_scope(instance, address,    root, i, die, name, holds, block) {
	split("", scope)
	split("", held)
	for (root = instance; parent[root] != "";) root = parent[root]
	for (i = 1; i <= member_count[root]; i++) {
		die = members[root, i]
		if (tag[die] !~ /^(formal_parameter|variable)$/ || (name = name_of(die)) == "") continue
		if (owner_of(die) != instance) { elsewhere[address, name] = 1; continue }
		holds = 1
		for (block = parent[die]; block != instance; block = parent[block])
			if (ranges[block] ? distance(block, address) : !is_line) holds = 0
		if (holds || !held[name]) { scope[name] = die; held[name] = holds }
	}
	# A static variable is only in the entry that the function's copies share.
	root = follow(instance, "abstract_origin")
	for (i = 1; root != "" && i <= member_count[root]; i++)
		if (attribute[die = members[root, i], "location"] != "" && !((name = name_of(die)) in scope)) {
			scope[name] = die
			held[name] = parent[die] == root
		}
}

function judge_ours(site, name, address, view,    bits, place, expected, kind, detail, is_signed) {
	detail = label[site] " " name "=" fetch[site, name] formula[site, name] ":" type[site, name]
	if (!(name in scope)) return verdict("WRONG: ours is not in scope", detail)
	bits = kind_of(scope[name]) == "array_type" ? bits_of(type[site, name]) : \
		tag[described] == "pointer_type" ? 64 : 8 * number(attribute[described, "byte_size"])
	is_signed = attribute[described, "encoding"] ~ /_signed/
	if (type[site, name] !~ /^b/ && (bits != bits_of(type[site, name]) || tag[described] != "array_type" && is_signed != (type[site, name] ~ /^s/)))
		return verdict("WRONG: ours has another size or sign", detail)
	kind = "our variable: " (formula[site, name] != "" ? "a formula" : "a fetch") (((site, name) in theirs) ? ", which perf has too" : ", which perf lacks")
	# GCC may bind an inlined call's parameters just after its entry, with no instruction in between.
	if ((place = location(scope[name], address, view)) == "" && !is_line) place = location(scope[name], address, -1)
	if (place == "" || (expected = evaluate(place, address, bits, address == low[function_die, 1])) == "")
		return verdict("WRONG: ours has no location", detail " " place)
	verdict_if(our_value(site, name, bits), expected, kind, "WRONG: ours is not the DWARF's value", detail " " place)
}

# The reason, from the DWARF, why our probe may lack a variable of the site's function; "" if there is none.
function excuse(name, address, view, line,    die, place) {
	die = scope[name]
	if (tag[die] == "variable" && (spec ~ /\$params/ || name ~ /^__/)) return "a macro's own, or a local where parameters were asked for"
	if (kind_of(die) ~ /^(structure|union|array)_type$/) return "a struct or an array"
	if ((place = location(die, address, view)) == "") return "with no value yet, or any more, at that statement"
	if (evaluate(place, address, 64, address == low[function_die, 1]) == "" &&
	    obstacle ~ /^(entry_value|bra|convert|implicit_pointer|GNU_parameter_ref)/)
		return "in a register that was reused, or behind a DWARF branch or conversion"
	if (address == low[function_die, 1] && place ~ /reg(19|2[0-8]) /) return "in a register that the entry has yet to load"
	if (tag[die] == "variable" && place ~ /fbreg|breg(29|31)/ && attribute[inherited(die, "decl_line"), "decl_line"] + 0 >= line + 0)
		return "on the stack, before its declaration has run"
	if (!held[name]) return "of a block that does not hold the site"
	return ""
}

function judge_theirs(site, name, address, view,    detail, why, bits) {
	detail = label[site] " " name "=" theirs[site, name]
	bits = bits_of(type[site, name])
	if ((site, name) in shown)
		# judge_ours() holds ours to the DWARF, so where the two differ, perf is at fault.
		verdict_if(fetched(theirs[site, name], bits), our_value(site, name, bits), "perf's variable: the same",
			"perf's variable: not the DWARF's value at that statement", detail " " location(scope[name], address, view))
	else if (!(name in scope))
		verdict((address, name) in elsewhere ? "perf's variable: of another function that is inlined there, or of its caller" : "WRONG: perf's is unknown", detail)
	else
		verdict((why = excuse(name, address, view, line_of[site])) != "" ? "perf's variable: " why : "WRONG: perf's is missing", detail)
}

function judge_site(site,    address, instance, view, key, part, name, why) {
	address = past_padding(at[site])
	function_die = function_at(address)
	if ((instance = instance_at(address)) == "") return verdict("WRONG: our site is in no copy of the function", label[site])
	probed[instance] = 1
	view = is_line ? view_of(address, line_of[site]) : tag[instance] == "subprogram" ? 0 : \
		attribute[instance, "GNU_entry_view"] == "" ? -1 : number(attribute[instance, "GNU_entry_view"])
	if (is_line && view < 0 && !starts_call(instance, address, line_of[site])) return verdict("WRONG: our site starts no statement of the line", label[site])
	verdict(site in matched ? "our site: perf's too" : "WRONG: our site is not perf's", label[site])
	if (spec ~ /%return/) return verdict(fetch[site, "retval"] == "$retval" ? "perf's variable: the same" : "WRONG: no $retval", label[site])
	read_scope(instance, address)
	for (key in shown) if (split(key, part, SUBSEP) && part[1] == site) judge_ours(site, part[2], address, view)
	for (key in theirs) if (split(key, part, SUBSEP) && part[1] == site) judge_theirs(site, part[2], address, view)
	for (name in scope)
		if (held[name] && !((site, name) in shown) && !((site, name) in theirs) && excuse(name, address, view) == "")
			verdict("WRONG: both lack a variable that has a location", label[site] " " name " " location(scope[name], address, view))
}

function starts_call(instance, address, line,    i, die) {
	for (i = 1; i <= member_count[function_die]; i++)
		if (tag[die = members[function_die, i]] == "inlined_subroutine" && owner_of(die) == instance &&
		    entry_of(die) == address && attribute[die, "call_line"] == line) return 1
	return 0
}

function judge_missing(place,    part, start, count, i, address, instance) {
	split(place "+0", part, "+")
	for (i = split(starts[part[1]], start, " "); i && instance == ""; i--)
		instance = instance_at(address = past_padding(start[i] + part[2]))
	if (address >= data["_sinittext"]) verdict("perf's site: in init code, which the kernel has freed", place)
	else if (address >= data["__hyp_text_start"] && address < data["__hyp_text_end"]) verdict("perf's site: in the hypervisor's code, where the kernel forbids probes", place)
	else if (instance != "" && spec ~ /%return/ && kind_of(instance) == "") verdict("perf's site: $retval of a function that returns nothing", place)
	else if (instance != "" && is_line && instance in probed) verdict("perf's site: a further statement of the line, in a copy that we probe", place)
	else if (instance != "" && !is_line && part[1] ~ "^" owner "\\.part\\.") verdict("perf's site: a .part clone, which would count a call twice", place)
	else verdict("WRONG: perf's site is missing", place)
}

# Static functions can share a name, and perf gives no more than that.
function match_site(definition,    word, count, part, start, i, site, address, name) {
	count = split(definition, word, " ")
	split(word[2] "+0", part, "+")
	for (i = split(starts[part[1]], start, " "); i && (site == "" || site in matched); i--) {
		address = start[i] + part[2]
		if (!(address in site_at) && part[2] == 8 && past_padding(address - 8) == address) address -= 8
		if (address in site_at) site = site_at[address]
	}
	if (site == "") return 0
	matched[site] = 1
	for (i = 3; i <= count; i++) {
		if (split(word[i], part, "=") < 2) continue
		sub(/:[^:]*$/, "", part[2])
		theirs[site, part[1]] = part[2]
	}
	verdict("perf's site: the same", word[2])
	return 1
}

function forget() {
	split("", at); split("", site_at); split("", fetch); split("", type); split("", formula); split("", shown)
	split("", matched); split("", theirs); split("", probed); split("", is_fallback)
	sites = definitions = 0
}

FILENAME == ARGV[1] { data[$3] = number($1); if ($2 ~ /[TtWw]/) starts[$3] = starts[$3] " " number($1); next }
/^spec\t/ { forget(); split($0, column, "\t"); spec = column[2]; owner = column[3]; is_line = spec ~ /:/ && spec !~ /:0 / }
/^[pr]:probe/ { definition[++definitions] = $0 }
$1 == "sites" { sites++ }
$1 == "offset:" { at[sites] = data["_stext"] + $2 }
$1 == "arguments:" { split(quoted(), piece, /[=:]/); fetch[sites, piece[1]] = piece[2]; type[sites, piece[1]] = piece[3] }
$1 == "name:" && sites { shown[sites, value = quoted()] = 1 }
$1 == "formula:" { formula[sites, value] = quoted() }
$1 == "type:" { type[sites, value] = quoted() }
$1 == "label:" { label[sites] = quoted() }
$1 == "line:" { split(quoted(), piece, ":"); line_of[sites] = piece[2] }
$1 == "is_fallback:" { is_fallback[sites] = 1 }
$1 == "end" {
	for (s = 1; s <= sites; s++) if (!(s in is_fallback)) site_at[at[s]] = s
	for (d = 1; d <= definitions; d++) is_matched[d] = match_site(definition[d])
	for (s = 1; s <= sites; s++) if (!(s in is_fallback)) judge_site(s)
	for (d = 1; d <= definitions; d++) if (!is_matched[d] && split(definition[d], piece, " ")) judge_missing(piece[2])
}
