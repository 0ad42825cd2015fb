/* A probe's site as kprobe_events and uprobe_events take it, and finding sites by name in kallsyms. */
#pragma once

#include "kernel/kallsyms.h"
#include "probe.pb-c.h"

/** The event group that readers show. On the device, each session adds "_ID" to it, to have its own. */
#define KES_PROBE_GROUP "kestrace"

/** The field by which a latency probe's entry and return are paired. */
#define KES_PROBE_STACK_FIELD "_sp"

/** The field for a pointer that a value is read through. Further ones have "_2" and so on after it. */
#define KES_PROBE_GUARD_FIELD "_p"

/** The field for a function's return address, at a return instruction or at an entry. */
#define KES_PROBE_RETURN_FIELD "_ra"

/** The field for one of a site's checks. Its position follows. */
#define KES_PROBE_CHECK_FIELD "_read"

/** The kernel's limits, and ours for one session. A probe's name leaves room for a number. */
#define KES_PROBE_NAME_MAX 56u
#define KES_PROBE_ARGUMENTS_MAX 128u
#define KES_PROBE_ARGUMENT_NAME_MAX 32u
#define KES_PROBE_FETCH_MAX 63u
#define KES_PROBE_LINE_MAX 4094u
#define KES_PROBE_SITES_MAX 1000u

/** Whether it is a C identifier. */
bool kes_probe_is_name(struct kes_str name);

/** Whether the site is an 'r' line for the kernel, rather than a 'p' line. */
static inline bool kes_probe_is_kernels_return(const Kestrace__Probe *probe,
					       const Kestrace__Probe__Site *site)
{
	return probe->on_return && site->role == KESTRACE__PROBE__ROLE__PLAIN;
}

/** Whether it is a latency's third probe, for the calls that its filter drops. */
static inline bool kes_probe_is_for_dropped_calls(const Kestrace__Probe *probe)
{
	return !probe->on_return && probe->n_sites && probe->sites[0]->role == KESTRACE__PROBE__ROLE__PAIRING;
}

/** Whether a site in the kernel or in a module is a function's first byte. */
bool kes_probe_is_at_entry(const Kestrace__Probe *probe, const Kestrace__Probe__Site *site);

/** Fails unless each text of @probe would be read by the kernel as one word, with no special meaning. */
int kes_probe_check(const Kestrace__Probe *probe, struct kes_error *err);

/** Adds "_stext+3801096", "module:symbol" or "PATH:0x7f0". @path stands for a program's. */
void kes_probe_add_place(struct kes_buf *out, const Kestrace__Probe *probe, const Kestrace__Probe__Site *site,
			 const char *path);

/** How many symbols of @module, or of the core kernel if that is null, have @name. */
size_t kes_probe_count_named(const struct kes_kallsyms *table, const char *module, const char *name);

struct kes_named_site {
	const struct kes_ksym *function;
	const char *module;  // null for the core kernel
	const char *symbol;  // a symbol that has only one address; @offset counts from it
	uint64_t offset;
};

struct kes_named_sites {
	struct kes_named_site *at;
	size_t count;
	size_t capacity;
};

/**
 * Appends the entry of each function that @pattern names; or, if there is none, of each of its clones.
 * The kernel's freed init code is left out. @module may be null. It fails if it finds nothing.
 */
int kes_probe_find_named(const struct kes_kallsyms *table, const char *module, const char *pattern,
			 struct kes_named_sites *out, struct kes_error *err);

/** The core kernel's @address, counted from the nearest function before it whose name is unique; or zeros. */
struct kes_named_site kes_probe_site_near(const struct kes_kallsyms *table, uint64_t address);

static inline void kes_auto_named_sites(struct kes_named_sites *sites)
{
	KES_VEC_FREE(sites);
}
