#!/usr/bin/env bash
# kestraced-static is linked without most of mbedTLS. No client may lead it into a part that is left out.
# It is only asked for its sessions, so it never touches this machine's kernel.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

[ -e "$PREFIX/bin/kestraced-static" ] || skip "this build has no kestraced-static"
kestrace keygen key
: >daemon.log
kestraced-static --state-dir "$PWD/state" --listen tcp://127.0.0.1:0 --key-file key 2>>daemon.log &
eventually grep -q 'listening on' daemon.log
target=$(sed -n 's/.*listening on //p' daemon.log)
client=(timeout 20 openssl s_client -connect "${target#tcp://}" -brief)
keyed=(-psk_identity kestrace -psk "$(cat key)")

claim "whatever else a client with the key offers, it gets the one suite"
for offer in '' '-tls1_2' '-cipher ALL:@SECLEVEL=0' '-groups P-256:X25519 -sigalgs RSA+SHA1:ECDSA+SHA384:RSA-PSS+SHA256' \
	'-alpn h2 -servername board -status -maxfraglen 512 -use_srtp SRTP_AES128_CM_SHA1_80'; do
	# shellcheck disable=SC2086 # several words, or none
	exits 0 'ECDHE-PSK-CHACHA20-POLY1305' "${client[@]}" "${keyed[@]}" $offer </dev/null
done

claim "other versions, suites and curves are refused in words"
refusals=0
has_refused() { [ "$(grep -c 'refused a client' daemon.log)" = "$refusals" ]; }
for offer in -tls1_3 '-tls1_1 -cipher ALL:@SECLEVEL=0' '-tls1_2 -groups P-256' '-tls1_2 -cipher '{aRSA,aECDSA,kRSAPSK,AES}; do
	# shellcheck disable=SC2086 # several words
	exits 1 '' "${client[@]}" "${keyed[@]}" $offer </dev/null
	refusals=$((refusals + 1))
	eventually has_refused
done

claim "it still serves"
exits 0 '' kestrace sessions "$target" --key-file key
