#!/usr/bin/env bash
# The page of `view TARGET`, in Chromium.
# shellcheck source=test/support/browser.sh
. "$(dirname "$0")/../support/browser.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

kestrace keygen key
start_daemon --listen tcp://127.0.0.1:0 --key-file key
start_relay "$target" 0 0
plugin counter count 10000 >config
in_browser live "$relay" "$relayed" --key-file key --no-symbols -c config
