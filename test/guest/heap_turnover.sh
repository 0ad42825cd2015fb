#!/usr/bin/env bash
# In a process that is joined late, a full cache that replaces its blocks is not taken for a leak.
# shellcheck source=test/support/heap.sh
. "$(dirname "$0")/../support/heap.sh"

claim "the slower leak is first, and the cache's growth is not known"
put_program turnover "$arch" "$programs/turnover.c"
start_stopped "LD_PRELOAD=$hook /tmp/turnover"
solve_running --heap
is_at 'heap[0]' turnover.c leak
is_at 'heap[1]' turnover.c cache
holds tables '.[0].heap | .[1].growth_bytes_per_second == null and
	.[1].possible_growth_bytes_per_second > 2 * .[0].possible_growth_bytes_per_second'
has screen 'not known to be a leak'

claim "a budget that the possible growth would break does not pass"
exits 1 'cannot tell' kestrace summary run.kes --fail-if 'heap.growth_bytes_per_second>64KiB/s'
exits 0 passed kestrace summary run.kes --fail-if 'heap.possible_growth_bytes_per_second>1GiB/s'
