/* Writes one site of a probe to tracefs, in the form that the running kernel takes. sites.h chooses the
 * sites. */
#pragma once

#include "arch/arch.h"
#include "ftrace/context.h"
#include "ftrace/probes/placed.h"
#include "kernel/kallsyms.h"

struct kes_definer {
	const struct kes_ftrace *ftrace;
	const struct kes_arch *kernel;  // may be null
	struct kes_placed_probes *placed;
	size_t attempts;  // numbers the events
	bool table_is_read;
	struct kes_kallsyms table;
	bool entry_is_tried, refuses_entries;

	// For the probe that is being defined.
	const Kestrace__Probe *probe;
	int program;
	size_t wanted, refused;
	struct kes_error refusal;  // the first
};

static inline void kes_auto_definer(struct kes_definer *definer)
{
	kes_kallsyms_free(&definer->table);
}

static inline enum kes_ability kes_ability_for_probe(const Kestrace__Probe *probe)
{
	return probe->program ? KES_ABILITY_UPROBES : KES_ABILITY_KPROBES;
}

/** Fills in the definer's table from /proc/kallsyms, the first time that it is called. */
int kes_definer_read_table(struct kes_definer *definer, struct kes_error *err);

/** Defines @placed's event at @site. @probe is the definer's, or a copy of it that names a module. */
int kes_definer_write(struct kes_definer *definer, const Kestrace__Probe *probe,
		      const Kestrace__Probe__Site *site, struct kes_placed_probe *placed,
		      struct kes_error *err);
