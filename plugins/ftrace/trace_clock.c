#include "ftrace/trace_clock.h"

#include "base/clock.h"
#include "common/emit.h"

enum {
	OFFSET_READINGS = 5,
	STATS_RESOLUTION_NS = 1000,
	// The kernel stamps an event a moment before it can be read.
	COMMIT_MARGIN_MS = 50,
};

static bool is_tai(const struct kes_setup *setup)
{
	return strcmp(setup->clock_name, "tai") == 0;
}

/* TAI less the session's clock, from the reading that took the least time. */
static int64_t measure_tai(const struct kes_host *host)
{
	uint64_t narrowest_ns = UINT64_MAX, difference_ns = 0;
	for (uint32_t i = 0; i < OFFSET_READINGS; i++) {
		const uint64_t before_ns = host->now_ns(host), tai_ns = kes_clock_ns(CLOCK_TAI);
		const uint64_t spent_ns = host->now_ns(host) - before_ns;
		if (spent_ns < narrowest_ns) {
			narrowest_ns = spent_ns;
			difference_ns = tai_ns - before_ns - spent_ns / 2;
		}
	}
	return (int64_t)difference_ns;
}

int kes_trace_clock_choose(struct kes_trace_clock *clock, const struct kes_setup *setup,
			   struct kes_abilities *abilities, struct kes_error *err)
{
	*clock = (struct kes_trace_clock){ .name = is_tai(setup) ? "boot" : setup->clock_name,
					   .session_clock_id = setup->clock_id };
	clock->is_as_asked = kes_abilities_have_clock(abilities, clock->name);
	if (clock->is_as_asked)
		return 0;
	if (strcmp(clock->name, "boot") != 0)
		return kes_fail(
			err, -ENOTSUP,
			"this kernel has no trace clock \"%s\"; `kestrace list` shows those that it has",
			clock->name);
	clock->name = kes_abilities_have(abilities, KES_ABILITY_CLOCK_MONO) ? "mono" : "global";
	kes_emit_warning(setup->host, "this kernel has no trace clock \"boot\", so times are on \"%s\"",
			 clock->name);
	return 0;
}

void kes_trace_clock_adopt(struct kes_trace_clock *clock, const struct kes_setup *setup, const char *name)
{
	*clock = (struct kes_trace_clock){ .name = name,
					   .session_clock_id = setup->clock_id,
					   .is_as_asked = strcmp(name, setup->clock_name) == 0 };
}

/* Even the clock that the session named is measured: a time namespace shifts ours, but not the kernel's. */
int kes_trace_clock_measure(struct kes_trace_clock *clock, const struct kes_setup *setup,
			    const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err)
{
	const struct kes_host *host = setup->host;
	const bool may_be_sessions = clock->is_as_asked && (setup->clock_id != CLOCK_MONOTONIC_RAW ||
							    strcmp(clock->name, "mono_raw") == 0);
	clock->folder = folder;
	clock->cpu = cpu;
	uint64_t narrowest_ns = UINT64_MAX;
	for (uint32_t i = 0; i < OFFSET_READINGS; i++) {
		struct kes_cpu_stats stats;
		const uint64_t before_ns = host->now_ns(host);
		KES_TRY(kes_tracefs_stats(folder, cpu, &stats, err));
		const uint64_t after_ns = host->now_ns(host);
		if (may_be_sessions && stats.now_ns + STATS_RESOLUTION_NS >= before_ns &&
		    stats.now_ns <= after_ns + STATS_RESOLUTION_NS) {
			clock->is_sessions = true;
			clock->offset_ns = 0;
			break;
		}
		if (after_ns - before_ns < narrowest_ns) {
			narrowest_ns = after_ns - before_ns;
			clock->offset_ns = (int64_t)(stats.now_ns - (before_ns + narrowest_ns / 2));
		}
	}
	clock->shift_ns = is_tai(setup) ? measure_tai(host) - clock->offset_ns : 0;
	return 0;
}

uint64_t kes_trace_clock_now(const struct kes_trace_clock *clock)
{
	struct kes_cpu_stats stats;
	struct kes_error ignored;
	if (!clock->is_sessions && kes_tracefs_stats(clock->folder, clock->cpu, &stats, &ignored) == 0)
		return stats.now_ns;
	return kes_clock_ns(clock->session_clock_id) + (uint64_t)clock->offset_ns;
}

uint64_t kes_trace_clock_watermark(const struct kes_trace_clock *clock, uint64_t read_until_ns)
{
	const int64_t watermark_ns =
		(int64_t)kes_trace_clock_to_session(clock, read_until_ns - COMMIT_MARGIN_MS * KES_NS_PER_MS);
	return (uint64_t)KES_MAX(watermark_ns, 0);
}
