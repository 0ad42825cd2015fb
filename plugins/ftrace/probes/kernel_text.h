/*
 * Writes a site's line for kprobe_events or uprobe_events, and parses the kernel's
 * replies. It reads no file.
 */
#pragma once

#include "arch/arch.h"
#include "base/buf.h"
#include "ftrace/probes/placed.h"

struct kes_probe_definition {
	const Kestrace__Probe *probe;
	const Kestrace__Probe__Site *site;
	const char *program_path;  // for a uprobe
	uint32_t maxactive;        // for a kretprobe; 0 leaves it to the kernel
	bool has_checks;           // the site's checks are fetched
	/** Where a section of a module lies, or 0 if that is not known. */
	uint64_t (*section_address)(const char *module, struct kes_str section);
	const char *link_register;  // if not null, it is fetched too
	// If not null, each $argN becomes the register that this has for it.
	const struct kes_arch_probes *convention;
	// If not null, each "@+OFFSET" of a uprobe is read relative to this register.
	const char *program_counter;
	// What an older kernel lacks is written in a form that fetches the same bytes.
	bool lacks_hex_types, lacks_user_fetches;
};

/** Whether @site reads a program's static variable, and only the kernel can work out its address. */
bool kes_probe_needs_file_offsets(const Kestrace__Probe *probe, const Kestrace__Probe__Site *site);

/** How many calls may be under way at each of a return probe's @sites sites. */
uint32_t kes_probe_maxactive(size_t sites);

/**
 * Adds the line that defines @placed's event. If it has an address in a module,
 * ties @placed to that load.
 */
int kes_probe_add_definition(const struct kes_probe_definition *definition, struct kes_placed_probe *placed,
			     struct kes_buf *line, struct kes_error *err);

/**
 * Adds to @err what the site uses that the text of tracefs's @readme does not offer; false if there is
 * nothing. It is for kernels that have no error_log.
 */
bool kes_probe_explain_syntax(struct kes_str readme, const struct kes_probe_definition *definition,
			      struct kes_error *err);

/** Adds to @err why the kernel refused to define @event, from the text of its error_log. */
void kes_probe_explain_refusal(struct kes_str error_log, const char *event, struct kes_error *err);

/**
 * Rewords the error for a filter that the kernel refused. The user knows neither the event's name in the
 * kernel, nor the fields that kestrace has added for itself.
 */
void kes_probe_reword_filter_error(const struct kes_placed_probe *placed, struct kes_error *err);

/** The missed hits of all of @probe's sites, from the texts of kprobe_events and kprobe_profile. */
uint64_t kes_probe_count_misses(const struct kes_placed_probes *probes, const Kestrace__Probe *probe,
				struct kes_str events, struct kes_str profile);
