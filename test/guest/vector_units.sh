#!/usr/bin/env bash
# The unit tests of the code that has a variant with arm64's vector instructions.
units=(page_codec zstd_writer)
# shellcheck source=test/guest/units.sh
. "$(dirname "$0")/units.sh"
