/* The weights that a flame graph or a profile can have: their names, and the choice among them. */
#pragma once

#include "render/export/job.h"

struct kes_weight_words {
	const char *key;  // as --weight takes it
	const char *title;
	const char *unit;   // null for nanoseconds
	const char *flags;  // of `record`, to get it
	bool is_size;       // its unit is bytes, or bytes a second
};

extern const struct kes_weight_words kes_weight_words[KES_WEIGHT_COUNT];

/** Reads the whole capture into the job's profile, and chooses its weight if the user has not. */
int kes_export_read_profile(struct kes_export *job, struct kes_error *err);

/** Adds "120 samples", "4.0 MiB" or "1.50 ms". */
void kes_add_weight(struct kes_buf *out, enum kes_weight weight, uint64_t amount);
