/*
 * One question about a timeline, and the table that answers it. An analysis is one file in tables/, which
 * defines `const struct kes_analysis_type kes_analysis_NAME`, and one line in tables/list.h.
 */
#pragma once

#include "analysis/profile.h"
#include "analysis/table.h"

#define KES_ANALYSIS_TABLES_MAX 2u

/**
 * What an analysis is given. Its own state is a struct that starts with this, and is otherwise zero at first.
 */
struct kes_analysis {
	const struct kes_timeline *timeline;
	const struct kes_profile *profile;
	size_t top;          // the user's --top
	bool keeps_details;  // its tables do, so it is worth gathering what only those need
	struct kes_table *tables[KES_ANALYSIS_TABLES_MAX];
	struct kes_notes *notes;  // for the summary's end
	bool failed;              // it sets this when memory is out
};

/** Each function gets the analysis's state, and may be null. */
struct kes_analysis_type {
	struct kes_table_layout layouts[KES_ANALYSIS_TABLES_MAX];  // most have one
	size_t state_size;
	struct kes_observer observer;
	void (*finish)(void *state);  // after the last record: adds the rows that it has not yet added
	void (*free)(void *state);    // frees what the state owns
};

#define KES_ANALYSIS(name) extern const struct kes_analysis_type kes_analysis_##name;
#include "analysis/tables/list.h"
#undef KES_ANALYSIS
