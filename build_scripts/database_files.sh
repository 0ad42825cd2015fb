#!/usr/bin/env bash
# Usage: database_files.sh clickhouse|duckdb
#
# Prints the name of a folder that has that database's programs in bin. It fetches them unless they are in the cache
# already. It installs nothing, so no service starts. ClickHouse is Debian 12's; DuckDB is conda-forge's, and needs
# micromamba.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
# shellcheck source=build_scripts/lib/foreign.sh
. "$root/build_scripts/lib/foreign.sh"

fetch_duckdb() {
	quietly micromamba create --yes --override-channels --channel conda-forge --prefix "$1" duckdb-cli
}

case ${1-} in
clickhouse) echo "$(foreign_suite=bookworm runnable_packages clickhouse-server clickhouse-client)/usr" ;;
duckdb) cached "$cache/duckdb" fetch_duckdb ;;
*)
	usage >&2
	exit 2
	;;
esac
