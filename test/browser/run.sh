#!/usr/bin/env bash
# Runs test/browser/$CLAIMS.mjs among the recordings of test/data/browser.
# shellcheck source=test/support/browser.sh
. "$(dirname "$0")/../support/browser.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

# record_pair: inner.kes is recorded while outer.kes is, by daemons on this machine that have only the test plugins.
record_pair() {
	plugin counter count 1000 >config
	start_daemon --listen unix:outer.sock
	start_recording outer "$target" --no-symbols -c config
	mkdir inner
	cd inner
	start_daemon --listen unix:inner.sock
	exits 0 '' kestrace record "$target" --no-symbols -c ../config -d 100ms -o ../inner.kes
	cd ..
	stop_recording outer
}

record_nothing() {
	plugin counter count 0 >config
	start_daemon --listen unix:empty.sock
	exits 0 '' kestrace record "$target" --no-symbols -c config -d 100ms -o empty.kes
}

cp "$root"/test/data/browser/*.xz .
xz -d ./*.xz
case ${CLAIMS:?ctest sets this} in
several) record_pair ;;
files) record_nothing ;;
esac
in_browser "$CLAIMS"
