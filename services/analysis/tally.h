/* Counts and times by name, which several analyses keep. */
#pragma once

#include "analysis/analysis.h"
#include "base/intern.h"

/** Past so many names, the rest share a row. */
#define KES_TALLY_NAMES_MAX 65536u

struct kes_timing {
	uint64_t total_ns, longest_ns, longest_from;
};

static inline void kes_timing_add(struct kes_timing *timing, uint64_t from, uint64_t ns)
{
	timing->total_ns += ns;
	if (ns >= timing->longest_ns)
		*timing = (struct kes_timing){ timing->total_ns, ns, from };
}

struct kes_tally {
	const char *name, *group;
	const char *event;  // that times it, as kes_timeline_recorded_ns() takes it
	uint64_t count;
	struct kes_moment moment;           // of the longest, or else of the first
	struct kes_distribution durations;  // if it is timed, and the table keeps details
	union {
		struct kes_timing timing;
		struct {
			double least, most, mean, last;
		} values;
	};
};

/** The state of an analysis that keeps tallies. */
struct kes_tallies {
	struct kes_analysis analysis;
	KES_VEC(struct kes_tally) all;  // in the order in which they first came
	struct kes_intern keys;
	struct kes_pool names;
	struct kes_buf key;
};

/** Counts one more of that name and group. Null when memory is out, which fails the analysis. */
struct kes_tally *kes_tallies_count(struct kes_tallies *tallies, struct kes_str name, struct kes_str group);

/** Adds the time of what was just counted: @ns of @moment, whose rest may be others' time. */
void kes_tallies_add_time(struct kes_tallies *tallies, struct kes_tally *tally, struct kes_moment moment,
			  uint64_t ns);

/** Does both. */
void kes_tallies_time(struct kes_tallies *tallies, const char *event, struct kes_str name,
		      struct kes_str group, struct kes_moment moment, uint64_t ns);

/** The columns of the rows that kes_tallies_add_rows() adds. */
#define KES_TALLY_COLUMNS(name_title, group)                                                                 \
	{                                                                                                    \
		{ "name", name_title, KES_COLUMN_TEXT, KES_ROLE_NAME },                                      \
			{ group, group, KES_COLUMN_TEXT, KES_ROLE_KEY },                                     \
			{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },                             \
			{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },                          \
			{ "percent", "of the trace", KES_COLUMN_BAR, KES_ROLE_DETAIL },                      \
			{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_WORST },                    \
			{ "longest_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },                   \
		{                                                                                            \
			0                                                                                    \
		}                                                                                            \
	}

/* These suit an analysis's @finish and @free. Rows are ranked by their time, or else by their count. */
void kes_tallies_add_rows(void *state);
void kes_tallies_free(void *state);
