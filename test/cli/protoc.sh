#!/usr/bin/env bash
# What protoc --encode accepts means the same to us, and what it refuses we refuse.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

theirs() { protoc -I "$root/test/tools" --encode test.EveryType every_type.proto; }

claim "text, for every kind of field"
accepted=0 refused=0
while IFS= read -r line; do
	printf '%s\n' "${line//\\N/$'\n'}" >input
	if theirs <input >expected 2>/dev/null; then
		exits 0 '' encode text binary <input
		cmp -s out expected || fail "we read otherwise: $line"
		encode text text <input | theirs | cmp -s - expected || fail "we print otherwise: $line"
		accepted=$((accepted + 1))
	else
		! encode text binary <input >/dev/null 2>err || fail "only we accept: $line"
		has err 'line '
		refused=$((refused + 1))
	fi
done <"$root/test/data/text_format_cases.txt"
echo "  $accepted accepted, $refused refused"
((accepted >= 20 && refused >= 20)) || fail "the cases are one-sided"

claim "JSON means what its text twin does, to the last digit"
encode json binary >got <<'END'
{"u64": [18446744073709551615, "9007199254740993", 1e3, 20.0], "s64": [-9223372036854775808], "singleValue": 0,
 "flag": [true], "colour": ["BELOW", 1], "text": ["a\"\u00e9]}", "\\u0000"], "raw": ["AP8-", "YQ=="], "wide": [-1.5e-3],
 "inner": [{"id": 1, "next": {"id": -2}}, {"id": "3"}], "left": null, "i32": []}
END
theirs >expected <<'END'
u64: [18446744073709551615, 9007199254740993, 1000, 20] s64: -9223372036854775808 single_value: 0
flag: true colour: [BELOW, GREEN] text: ['a"é]}', '\\u0000'] raw: ['\0\377>', 'a'] wide: -0.0015
inner { id: 1 next { id: -2 } } inner { id: 3 }
END
same_files got expected
exits 2 'line 2, column 13: Inner has no field "nxet" (did you mean next?)' encode json binary \
	<<<$'{"text": ["[", "x"],\n "inner": [{"nxet": {}}]}'
exits 2 'takes a whole number, not 1.5' encode json binary <<<'{"i32": [1.5]}'
exits 2 'zero byte' encode json binary <<<'{"text": ["a\u0000b"]}'
exits 2 'given twice' encode json binary <<<'{"single_value": 1, "singleValue": 2}'
exits 2 'not valid JSON' encode json binary <<<'{"i32": [1]} trailing'
