/* The session's kprobes and uprobes, from defining them to the count of their missed hits. */
#pragma once

#include "ftrace/ftrace.h"

/** One site that the kernel took: an event of its own, in the session's own group. */
struct kes_placed_probe {
	const Kestrace__Probe *probe;
	const Kestrace__Probe__Site *site;
	char event[160];  // "group/name"
	char label[160];
	char module[64];          // empty outside a module
	uint64_t module_address;  // of the load that it was checked against; 0 if it awaits one
	bool is_tied_to_load;     // it would be wrong in any other
	bool is_ended;
};

/* probe_sites.c */

/**
 * Comes before the instance is made, so that the probes are removed after it is. A site that is refused is a
 * warning; a probe with no site left is an error only if there is nothing else to record.
 */
int kes_probes_define(struct kes_ftrace *ftrace, struct kes_error *err);

/* probe_checks.c */

/** Opens a probe's program, and proves that it is the one that the host read. Returns a descriptor. */
int kes_probe_open_program(const Kestrace__Probe *probe, struct kes_error *err);

/** Fails if the kernel, or the module if that is loaded, has another build-id than the probe. */
int kes_probe_check_build(const Kestrace__Probe *probe, struct kes_error *err);

/** Where a section of a module lies: 0 if it is not loaded, or that is hidden. */
uint64_t kes_probe_section_address(const char *module, struct kes_str section);
bool kes_probe_module_is_loaded(const char *module);

bool kes_probe_kernel_is_arm32(void);

/** Warns of what on this device would leave a probe that was placed without hits, or without callers. */
void kes_probe_warn_of_device(const struct kes_ftrace *ftrace, const Kestrace__Probe *probe);

/* probes.c */

int kes_probes_enable(struct kes_ftrace *ftrace, struct kes_error *err);

/** Null if @event is not one of this session's probes. */
const struct kes_placed_probe *kes_probes_find(const struct kes_ftrace *ftrace, const char *event);

/** After a module has come or gone: ends each probe that can no longer be trusted. */
void kes_probes_follow_modules(struct kes_ftrace *ftrace);

void kes_probes_warn_of_misses(const struct kes_ftrace *ftrace);
