#include "base/clock.h"
#include "base/scope.h"
#include "common/emit.h"
#include "common/threads.h"
#include "stats/stats.h"

enum {
	// /proc counts CPU time in hundredths of a second.
	INTERVAL_MS_MIN = 10,
	INTERVAL_MS_MAX = 3600000,
};

static int take_round(struct kes_stats *stats, struct kes_error *err)
{
	const uint64_t now_ns = stats->host->now_ns(stats->host);
	stats->seconds = (double)KES_MAX(now_ns - stats->now_ns, UINT64_C(1)) / 1e9;
	stats->now_ns = now_ns;
	stats->round++;
	kes_stats_read_system(stats);
	kes_stats_read_processes(stats);
	kes_stats_end_round(stats);
	return kes_emit_result(stats->failure, err);
}

/* Rounds keep to their beat, but those that were missed are not made up for. */
static int on_timer(void *context, struct kes_error *err)
{
	struct kes_stats *stats = context;
	KES_TRY(take_round(stats, err));
	const uint64_t interval_ns = stats->config->interval_ms * KES_NS_PER_MS;
	const uint64_t now_ns = stats->host->now_ns(stats->host);
	stats->due_ns += interval_ns;
	if (stats->due_ns - now_ns - interval_ns / 2 > interval_ns)
		stats->due_ns = now_ns + interval_ns;
	return kes_emit_result(stats->host->set_timer(stats->host,
						      (uint32_t)((stats->due_ns - now_ns) / KES_NS_PER_MS),
						      on_timer),
			       err);
}

static int stop(void *context, struct kes_error *err)
{
	struct kes_stats *stats = context;
	const uint64_t since_ns = stats->host->now_ns(stats->host) - stats->now_ns;
	// A few ticks tell little of a load.
	return stats->round == 1 || since_ns * 4 >= stats->config->interval_ms * KES_NS_PER_MS
		       ? take_round(stats, err)
		       : 0;
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct kes_stats *stats = *context = calloc(1, sizeof(*stats));
	if (!stats)
		return kes_fail_memory(err);
	stats->host = setup->host;
	stats->config = (const Kestrace__StatsConfig *)setup->config;
	stats->command_pid = kes_command_pid(setup);
	if (!KES_HOST_HAS(setup->host, counter))
		return kes_fail(err, -ENOTSUP, "this kestraced is too old for it; update kestraced");
	if (stats->config->interval_ms < INTERVAL_MS_MIN || stats->config->interval_ms > INTERVAL_MS_MAX)
		return kes_fail(err, -EINVAL, "interval_ms must be from %d to %d", INTERVAL_MS_MIN,
				INTERVAL_MS_MAX);
	KES_TRY(kes_pids_check(stats->config->pids, stats->config->n_pids, err));
	return kes_stats_find_devices(stats, err);
}

static void release(void *context)
{
	struct kes_stats *stats = context;
	kes_strings_free(&stats->scaled_cpus);
	kes_strings_free(&stats->zones);
	KES_VEC_FREE(&stats->totals);
	kes_map_free(&stats->total_index);
	kes_buf_free(&stats->text);
	free(stats);
}

const struct kes_source kes_stats_source = {
	.size = sizeof(kes_stats_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "stats",
	.description = "load, frequency, memory, temperatures, and disk and network rates",
	.config_type = &kestrace__stats_config__descriptor,
	.prepare = prepare,
	.enable = on_timer,
	.stop = stop,
	.release = release,
};
