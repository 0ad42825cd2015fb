#!/usr/bin/env bash
# DuckDB takes the rows of 1,000 captures, and answers as they do.
# shellcheck source=test/support/fleet.sh
. "$(dirname "$0")/../support/fleet.sh"
if ! command -v duckdb >/dev/null; then
	command -v micromamba >/dev/null || skip "neither duckdb nor micromamba, which would fetch it, is installed"
	PATH=$PATH:$("$root/build_scripts/database_files.sh" duckdb)/bin
fi
export HOME=$PWD

load() { duckdb fleet.duckdb ".read $sql/duckdb.sql" >loaded; }
ask() { duckdb -bail -list -noheader -separator $'\t' fleet.duckdb "$@"; }
integer_cell() { echo "(cells ->> '$1')::UBIGINT"; }
text_label() { echo "(labels ->> '$1')"; }
first_address() { echo "cells ->> '\$.stack[0].address'"; }

make_runs 10
check_fleet
check_unlabelled
check_reloading
check_awkward_values
run_examples_for duckdb
