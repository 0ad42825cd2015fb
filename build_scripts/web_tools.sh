#!/usr/bin/env bash
# Usage: web_tools.sh
#
# Prints the folder node_modules that has the tools for the viewer's page: its type checker, its linter and formatter,
# and the library that drives Chromium in its tests. It first installs them into the cache, with npm. Building
# kestrace needs none of them.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

if [ $# != 0 ]; then
	usage
	[[ $1 = -h || $1 = --help ]]
	exit
fi

# Each runs on the Node.js 18 of Debian 12, and depends on nothing but its own parts.
tools=(typescript@7.1.2 @biomejs/biome@2.6.12 playwright-core@1.56.1)

install_tools() {
	command -v npm >/dev/null || need_packages npm
	quietly npm install --prefix "$1" --ignore-scripts --no-package-lock --no-audit --no-fund "${tools[@]}"
}

command -v node >/dev/null || need_packages nodejs
folder=$(cached "$cache/web-tools-$(fingerprint "$(uname -m)" "${tools[@]}")" install_tools)
printf '%s\n' "$folder/node_modules"
