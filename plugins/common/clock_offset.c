#include "common/clock_offset.h"

#include "base/clock.h"
#include "base/scope.h"

enum {
	CLOCK_READINGS = 4
};

void kes_clock_offset_update(const struct kes_host *host, clockid_t own, int64_t *offset_ns)
{
	int64_t least_ns = INT64_MIN, most_ns = INT64_MAX;
	for (uint32_t i = 0; i < CLOCK_READINGS; i++) {
		const uint64_t before_ns = kes_clock_ns(own), session_ns = host->now_ns(host);
		const uint64_t after_ns = kes_clock_ns(own);
		least_ns = KES_MAX(least_ns, (int64_t)(session_ns - after_ns));
		most_ns = KES_MIN(most_ns, (int64_t)(session_ns - before_ns));
		if (!i && *offset_ns >= least_ns && *offset_ns <= most_ns)
			return;
	}
	*offset_ns = least_ns + (most_ns - least_ns) / 2;
}
