#!/usr/bin/env bash
# The host caches a board's symbols, and every capture has them all the same.
# shellcheck source=test/support/symbol_cache.sh
. "$(dirname "$0")/../support/symbol_cache.sh"

claim "the first session sends them, and the second does not"
records_and_sends all
records_and_sends none

claim "a host with no cache that takes a session over gets them from the device"
start_recording first "${board[@]}" -e oom
eventually has_symbol first vfs_read
attach_elsewhere second
wait "${recorders[first]}" || true
same "$(sent_bytes first.kes)" 0
