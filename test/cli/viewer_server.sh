#!/usr/bin/env bash
# Whom the viewer's server answers, and from which file.
# shellcheck source=test/support/viewer.sh
. "$(dirname "$0")/../support/viewer.sh"

run=$root/test/data/v2-arm64.kes
status_of() { get -o body -w '%{http_code}' "$@"; }

claim "it listens on loopback alone, and wants its token and this machine's name"
serve "$run"
[[ $address =~ ^(http://127\.0\.0\.1:([0-9]+))/([0-9a-f]{32})/$ ]] || fail "the address is $address"
site=${BASH_REMATCH[1]} port=${BASH_REMATCH[2]} token=${BASH_REMATCH[3]}
same "$(awk -v port="$(printf ':%04X$' "$port")" '$4 == "0A" && $2 ~ port { print $2 }' /proc/net/tcp*)" "$(printf '0100007F:%04X' "$port")"
same "$(status_of "$address")" 200
has body "default-src 'none'"
same "$(status_of -L "$site/$token")" 200
for path in / /api/state "/${token%?}/api/state" "/${token%?}x/api/state" "/${token}0/api/state"; do
	same "$(status_of "$site$path")" 403
	lacks body "$token"
done
for host in example.invalid "example.invalid:$port" 127.0.0.1.example.invalid localhost.example.invalid; do
	same "$(status_of -H "Host: $host" "${address}api/state")" 403
done
same "$(status_of -H 'Host: localhost:8080' "${address}api/state")" 200
same "$(status_of -d '' "${address}api/state")" 405

claim "it has no files to give"
for path in address.txt main.js api/../address.txt; do
	same "$(status_of --path-as-is "$address$path")" 404
done

claim "a bad request gets its reason, and the server goes on"
refuses() {
	ask "$1"
	# shellcheck disable=SC2016 # jq has its own "$"
	holds answer '.[0].error | contains($why)' --arg why "$2"
}
refuses 'tracks?capture=1' 'no capture 1'
refuses 'summary?from=soon' '"from" takes a number'
refuses 'summary?from=2&to=1' 'is after'
refuses 'items?tracks=1,x' 'whole numbers'
refuses 'items?tracks=99999' 'no track 99999'
refuses 'flame?weight=heavy' 'no such weight'
refuses 'summary?from=1e300' 'nothing was recorded within this span'
exits 1 'choose another --port' kestrace view --no-browser --port "$port" "$run"
stop_serving

claim "each start has a token of its own, and the browser's command line has one that works once"
mkdir bin
cat >bin/xdg-open <<'END'
#!/bin/sh
echo "$1" >opened.tmp && mv opened.tmp opened
END
chmod +x bin/xdg-open
PATH=$PWD/bin:$PATH kestrace view "$run" >address.txt &
server=$!
eventually test -e opened
address=$(cat address.txt)
lacks address.txt "$token"
lacks opened "$address"
same "$(get -o body -w '%{redirect_url}' "$(cat opened)")" "$address"
same "$(status_of "$(cat opened)")" 403
stop_serving

claim "what cannot be shown is refused at once"
exits 2 'name the file' kestrace view
exits 1 'missing.kes' kestrace view --no-browser "$run" ./missing.kes
exits 2 'go with one file' kestrace view "$run" "$run" --from 1

claim "every answer is of the file as it was opened, even from a pipe"
events=$(kestrace summary --json "$run" | jq .events)
cp "$run" replaced.kes
serve replaced.kes
cp "$root/test/data/v1-armhf.kes" new.kes
mv new.kes replaced.kes
ask summary
has answer ", $events events"
stop_serving
serve - < <(gzip <"$run")
ask summary
has answer ", $events events"
stop_serving

claim "a capture that grows is shown as it was, and one that is overwritten gives no answer of another run"
cut=$(($(wc -c <"$run") * 3 / 4))
head -c "$cut" "$run" >rewritten.kes
serve rewritten.kes
indexed=$(jq '.captures[0].events' answer)
((indexed < events)) || fail "the cut has left all $events events"
tail -c "+$((cut + 1))" "$run" >>rewritten.kes
ask summary
has answer ", $indexed events"
cat "$root/test/data/v1-armhf.kes" >rewritten.kes
for request in 'summary?top=3' flame events 'path?pid=1'; do
	refuses "$request" 'rewritten.kes has been overwritten'
done
stop_serving
