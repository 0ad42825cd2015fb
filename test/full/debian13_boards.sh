#!/usr/bin/env bash
# On Debian 13, with its compilers and its QEMU, the demo works, and each board of the default run is recorded.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/chroot.sh
. "$root/test/support/chroot.sh"

claim "demo.sh"
inside trixie amd64 build_scripts/demo.sh
has log 'Wake-up latency'

claim "events, symbols, stacks, probes, heap profiles and the static agent on the boards"
inside trixie amd64 build_scripts/test.sh boards -- \
	-R '/(main_path|symbols|symbol_cache|module_lines|uprobes|heap_counts|samples|stacks|sent_rules|init_script|reset_panic)$'
has log 'passed: boards'
