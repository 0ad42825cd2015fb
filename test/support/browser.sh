# shellcheck shell=bash
# For tests of the viewer's page in Chromium.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# in_browser NAME ARGUMENT...: runs test/browser/NAME.mjs, in the scratch folder.
in_browser() {
	local tools
	tools=$("$root/build_scripts/web_tools.sh")
	WEB_TOOLS=$tools node "$root/test/browser/$1.mjs" "${@:2}"
}
