/* The stats source: counters from /proc and /sys, at a set interval. A file that a board lacks is skipped. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "tracks.pb-c.h"

extern const struct kes_source kes_stats_source;

struct kes_stats_total {
	uint64_t key, value, round;
	bool has_moved;
};

struct kes_stats {
	const struct kes_host *host;
	const Kestrace__StatsConfig *config;
	uint32_t command_pid;
	struct kes_strings scaled_cpus, zones;

	uint64_t round;  // from 1
	uint64_t now_ns, due_ns;
	double seconds;  // since the last round
	KES_VEC(struct kes_stats_total) totals;
	struct kes_map total_index;
	struct kes_buf text;
	int failure;  // the first, as a negative errno
};

/** The file's text, valid until the next is read. It is empty if the file cannot be read. */
struct kes_str kes_stats_read(struct kes_stats *stats, const char *fmt, ...) KES_PRINTF(2, 3);

/** Writes a counter, whose name is @fmt. */
void kes_stats_put(struct kes_stats *stats, const char *unit, double value, const char *fmt, ...)
	KES_PRINTF(4, 5);

/**
 * How much a running total, known by @name and @column, has grown since the last round. False if that round
 * lacked it, or if it has fallen: a device came anew, or a 32-bit count wrapped.
 */
bool kes_stats_growth(struct kes_stats *stats, struct kes_str name, uint64_t column, uint64_t total,
		      uint64_t *growth);

/** Writes a total's growth in bytes a second, as "@group/@name/@what". One that never moved is left out. */
void kes_stats_put_rate(struct kes_stats *stats, const char *group, struct kes_str name, const char *what,
			uint64_t total_bytes);

/** Forgets the totals that this round did not see. */
void kes_stats_end_round(struct kes_stats *stats);

static inline double kes_stats_tenths(double value)
{
	return (double)(uint64_t)(value * 10 + 0.5) / 10;
}

int kes_stats_find_devices(struct kes_stats *stats, struct kes_error *err);
void kes_stats_read_system(struct kes_stats *stats);
void kes_stats_read_processes(struct kes_stats *stats);
