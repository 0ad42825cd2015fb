#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "stats/stats.h"

enum {
	// /proc/stat of 1,024 CPUs with their interrupts is under a tenth of this.
	FILE_MAX = 4 << 20
};

struct kes_str kes_stats_read(struct kes_stats *stats, const char *fmt, ...)
{
	char path[384];
	va_list args;
	va_start(args, fmt);
	vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	struct kes_error ignored;
	if (kes_file_read(path, FILE_MAX, &stats->text, &ignored) < 0)
		stats->text.size = 0;
	return kes_str_trim(kes_buf_str(&stats->text));
}

void kes_stats_put(struct kes_stats *stats, const char *unit, double value, const char *fmt, ...)
{
	char name[KES_TRACK_TEXT_MAX + 1];
	va_list args;
	va_start(args, fmt);
	vsnprintf(name, sizeof(name), fmt, args);
	va_end(args);
	if (!stats->failure)
		stats->failure = stats->host->counter(stats->host, name, unit, stats->now_ns, value);
}

static struct kes_stats_total *total_for(struct kes_stats *stats, struct kes_str name, uint64_t column)
{
	const uint64_t key = kes_hash(name) + column;
	struct kes_stats_total *total = KES_MAP_ITEM(&stats->total_index, &stats->totals, key,
						     (struct kes_stats_total){ .key = key });
	if (!total)
		stats->failure = -ENOMEM;
	return total;
}

static bool advance(const struct kes_stats *stats, struct kes_stats_total *known, uint64_t total,
		    uint64_t *growth)
{
	const bool goes_on = known->round && known->round + 1 == stats->round && total >= known->value;
	*growth = goes_on ? total - known->value : 0;
	*known = (struct kes_stats_total){ known->key, total, stats->round, known->has_moved || *growth };
	return goes_on;
}

bool kes_stats_growth(struct kes_stats *stats, struct kes_str name, uint64_t column, uint64_t total,
		      uint64_t *growth)
{
	struct kes_stats_total *known = total_for(stats, name, column);
	return known && advance(stats, known, total, growth);
}

void kes_stats_put_rate(struct kes_stats *stats, const char *group, struct kes_str name, const char *what,
			uint64_t total_bytes)
{
	uint64_t growth;
	struct kes_stats_total *known = total_for(stats, name, kes_hash(kes_str_of(what)));
	if (known && advance(stats, known, total_bytes, &growth) && known->has_moved)
		kes_stats_put(stats, "B/s", (double)(uint64_t)((double)growth / stats->seconds + 0.5),
			      "%s/%.*s/%s", group, KES_STR_ARG(name), what);
}

void kes_stats_end_round(struct kes_stats *stats)
{
	size_t kept = 0;
	for (size_t i = 0; i < stats->totals.count; i++)
		if (stats->totals.at[i].round == stats->round)
			stats->totals.at[kept++] = stats->totals.at[i];
	if (kept == stats->totals.count)
		return;
	stats->totals.count = kept;
	kes_map_free(&stats->total_index);
	for (size_t i = 0; i < kept; i++)
		if (!kes_map_put(&stats->total_index, stats->totals.at[i].key, i))
			stats->failure = -ENOMEM;
}
