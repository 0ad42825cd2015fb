/* The counters of the whole board. */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "stats/stats.h"

enum {
	SECTOR_BYTES = 512
};

static int list_with(const char *folder, const char *prefix, const char *file, struct kes_strings *out,
		     struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	if (kes_dir_list(AT_FDCWD, folder, KES_DIR_ALL, &names, err) < 0)
		return 0;
	for (size_t i = 0; i < names.count; i++) {
		char path[384];
		snprintf(path, sizeof(path), "%s/%s/%s", folder, names.at[i], file);
		if (kes_str_starts(kes_str_of(names.at[i]), prefix) && access(path, R_OK) == 0 &&
		    !kes_strings_add(out, names.at[i]))
			return kes_fail_memory(err);
	}
	return 0;
}

int kes_stats_find_devices(struct kes_stats *stats, struct kes_error *err)
{
	KES_TRY(list_with("/sys/devices/system/cpu", "cpu", "cpufreq/scaling_cur_freq", &stats->scaled_cpus,
			  err));
	return list_with("/sys/class/thermal", "thermal_zone", "temp", &stats->zones, err);
}

static void take_numbers(struct kes_str *line, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!kes_str_to_u64(kes_str_word(line), 10, &numbers[i]))
			numbers[i] = 0;
}

/* "cpu0 user nice system idle iowait irq softirq steal". Waiting for a disk is being idle. */
static void read_load(struct kes_stats *stats)
{
	for (struct kes_str rest = kes_stats_read(stats, "/proc/stat"); kes_str_starts(rest, "cpu");) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		const struct kes_str name = kes_str_word(&line);
		uint64_t ticks[8], busy, idle;
		take_numbers(&line, ticks, KES_COUNT(ticks));
		const bool has_busy = kes_stats_growth(
			stats, name, 0, ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6] + ticks[7],
			&busy);
		if (kes_stats_growth(stats, name, 1, ticks[3] + ticks[4], &idle) && has_busy && busy + idle)
			kes_stats_put(stats, "%",
				      kes_stats_tenths(100.0 * (double)busy / (double)(busy + idle)),
				      "%.*s/load", KES_STR_ARG(name));
	}
	for (size_t i = 0; i < stats->scaled_cpus.count; i++) {
		const char *name = stats->scaled_cpus.at[i];
		uint64_t khz;
		if (kes_str_to_u64(kes_stats_read(stats,
						  "/sys/devices/system/cpu/%s/cpufreq/scaling_cur_freq",
						  name),
				   10, &khz))
			kes_stats_put(stats, "kHz", (double)khz, "%s/frequency", name);
	}
}

static void read_memory(struct kes_stats *stats)
{
	static const char *const rows[][2] = {
		{ "MemFree:", "free" }, { "MemAvailable:", "available" }, { "Cached:", "cached" },
		{ "Dirty:", "dirty" },  { "AnonPages:", "anonymous" },    { "Slab:", "slab" },
	};
	uint64_t swap_kb = 0;
	for (struct kes_str rest = kes_stats_read(stats, "/proc/meminfo"); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		const struct kes_str key = kes_str_word(&line);
		uint64_t kb;
		take_numbers(&line, &kb, 1);
		for (size_t i = 0; i < KES_COUNT(rows); i++)
			if (kes_str_is(key, rows[i][0]))
				kes_stats_put(stats, "B", (double)(kb << 10), "memory/%s", rows[i][1]);
		if (kes_str_is(key, "SwapTotal:"))
			swap_kb = kb;
		else if (kes_str_is(key, "SwapFree:") && swap_kb)
			kes_stats_put(stats, "B", (double)((swap_kb - kb) << 10), "memory/swapped");
	}
}

/* Several zones may be of one type, so the name has the zone's number too. */
static void read_temperatures(struct kes_stats *stats)
{
	for (size_t i = 0; i < stats->zones.count; i++) {
		const char *zone = stats->zones.at[i];
		char type[64];
		kes_str_copy(type, sizeof(type), kes_stats_read(stats, "/sys/class/thermal/%s/type", zone));
		struct kes_str text = kes_stats_read(stats, "/sys/class/thermal/%s/temp", zone);
		const double sign = kes_str_eat(&text, "-") ? -1 : 1;
		uint64_t thousandths;
		if (kes_str_to_u64(text, 10, &thousandths))
			kes_stats_put(stats, "C", sign * (double)thousandths / 1000, "temperature/%s/%s",
				      zone + strlen("thermal_zone"), type);
	}
}

/* "major minor name reads merges sectors ms writes merges sectors ..." */
static void read_disks(struct kes_stats *stats)
{
	for (struct kes_str rest = kes_stats_read(stats, "/proc/diskstats"); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		uint64_t numbers[7];
		take_numbers(&line, numbers, 2);
		const struct kes_str name = kes_str_word(&line);
		take_numbers(&line, numbers, KES_COUNT(numbers));
		kes_stats_put_rate(stats, "disk", name, "read", numbers[2] * SECTOR_BYTES);
		kes_stats_put_rate(stats, "disk", name, "written", numbers[6] * SECTOR_BYTES);
	}
}

/* "name: bytes" and seven more numbers for receiving, then the same for sending. */
static void read_network(struct kes_stats *stats)
{
	for (struct kes_str rest = kes_stats_read(stats, "/proc/net/dev"); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		const struct kes_str name = kes_str_trim(kes_str_cut(&line, ':'));
		uint64_t numbers[9];
		if (!line.size)
			continue;
		take_numbers(&line, numbers, KES_COUNT(numbers));
		kes_stats_put_rate(stats, "net", name, "received", numbers[0]);
		kes_stats_put_rate(stats, "net", name, "sent", numbers[8]);
	}
}

void kes_stats_read_system(struct kes_stats *stats)
{
	read_load(stats);
	read_memory(stats);
	read_disks(stats);
	read_network(stats);
	read_temperatures(stats);
}
