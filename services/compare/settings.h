/* How a run was recorded, as far as that moves its figures: to tell whether two were recorded alike. */
#pragma once

#include "base/vec.h"
#include "capture/facts.h"

/** All zeros is an empty one. */
struct kes_settings {
	struct kes_strings lines;  // sorted, such as "cpu.frequency_hz: 99"
	bool has_config;
};

int kes_settings_of(const struct kes_facts *facts, struct kes_settings *out, struct kes_error *err);

/** Adds the first few lines that only @one has. It is not escaped. */
void kes_settings_add_difference(const struct kes_settings *one, const struct kes_settings *other,
				 struct kes_buf *out);

/** Whether both are known to have recorded the same things, on whatever device and of whatever command. */
bool kes_settings_have_same_sources(const struct kes_settings *one, const struct kes_settings *other);

static inline void kes_auto_settings(struct kes_settings *settings)
{
	kes_strings_free(&settings->lines);
}
