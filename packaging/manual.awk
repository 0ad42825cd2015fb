# Turns a --help text into a man page. It needs `name`, `section`, `version`, and `others`: the pages to
# refer to. Without a `brief`, the description's first line serves.

function escaped(text,    out, i, letter) {
	for (i = 1; i <= length(text); i++) {
		letter = substr(text, i, 1)
		out = out (letter in glyphs ? glyphs[letter] : letter)
	}
	return (out ~ /^\./ ? "\\&" : "") out
}

function add(line) { body = body line "\n" }
function heading(title) { add(".SH " title); part = title }
function item(term, text) { add(".TP\n" term "\n" escaped(text)) }

BEGIN {
	glyphs["\\"] = "\\e"; glyphs["-"] = "\\-"; glyphs["'"] = "\\(aq"; glyphs["`"] = "\\(ga"
	glyphs["~"] = "\\(ti"; glyphs["^"] = "\\(ha"
	heading("SYNOPSIS")
	add(".nf")
}

part == "SYNOPSIS" && /^$/ { add(".fi"); heading("DESCRIPTION"); next }
part == "SYNOPSIS" { add(escaped(substr($0, length("Usage: ") + 1))); next }
part == "EXAMPLES" && /^$/ { add(".EE"); heading("NOTES"); next }
part == "EXAMPLES" { add(escaped(substr($0, 3))); next }
/^$/ { starts_paragraph = 1; next }

{ is_first = starts_paragraph; starts_paragraph = 0 }
$0 == "Examples:" { heading("EXAMPLES"); add(".EX"); next }
$0 == "Commands:" { heading("COMMANDS"); next }
is_first && /^[A-Z].*:$/ {
	if (part != "OPTIONS") heading("OPTIONS")
	if ($0 != "Options:") add(".SS \"" escaped(substr($0, 1, length($0) - 1)) "\"")
	next
}

part == "COMMANDS" { command = $1; sub(/^ *[^ ]+ +/, ""); item("\\fB" command "\\fR", $0); next }
part == "OPTIONS" && match($0, /^  (-.,|   ) --[a-z0-9-]+/) {
	flag = substr($0, 1, RLENGTH)
	sub(/^ */, "", flag)
	rest = substr($0, RLENGTH + 1)
	value = match(rest, /^(\[[^ ]*| [A-Z][^ ]*)/) ? substr(rest, 1, RLENGTH) : ""
	rest = substr(rest, length(value) + 1)
	sub(/^ */, "", rest)
	item("\\fB" escaped(flag) "\\fI" escaped(value) "\\fR", rest)
	next
}

brief == "" { brief = tolower(substr($0, 1, 1)) substr($0, 2); sub(/\.$/, "", brief) }
is_first { add(".PP") }
/^ / { add(".nf\n" escaped($0) "\n.fi"); next }
{ add(escaped($0)) }

END {
	if (part == "EXAMPLES") add(".EE")
	printf ".TH %s %s \"\" \"%s\"\n.nh\n.ad l\n.SH NAME\n", escaped(toupper(name)), section, version
	printf "%s \\- %s\n%s.SH SEE ALSO\n", escaped(name), escaped(brief), body
	count = split(others, pages, " ")
	for (i = 1; i <= count; i++) {
		sub(/\(/, " (", pages[i])
		print ".BR " escaped(pages[i]) (i < count ? "," : "")
	}
}
