/* What the flags of config_flags.h have asked for so far, and how that becomes a session config. */
#pragma once

#include "cli/flags/source_flags.h"
#include "cli/probe_flags.h"
#include "config.pb-c.h"
#include "config/message_field.h"

/** Start from kes_config_draft(). */
struct kes_config_draft {
	const char *file;
	bool no_symbols;
	bool is_for_boot_arguments;  // as with --since-boot, but the default events are the category "boot"
	bool samples_by_default;     // for a profile: no default events; sample unless stacks are asked for
	bool counts_by_default;      // the default events come with the counters of --stats
	struct kes_message_builder session, kallsyms, ftrace, function, graph;
	struct kes_message_builder *last_tracer;

	struct kes_source_options sources;
	struct kes_probe_requests probes;
	Kestrace__Probe *last_probe;  // if no -e has come since
	bool has_threshold;
	uint64_t slower_than_ns;  // for each --latency that has none of its own

	// The last -e, which -f and --stack belong to.
	const char *event;
	const char *filter;
	enum kes_stack_frames {
		KES_NO_FRAMES,
		KES_KERNEL_FRAMES,
		KES_ALL_FRAMES
	} stack;
	bool all_functions, function_arguments;
	bool is_off_cpu, is_io;
};

struct kes_config_draft kes_config_draft(void);

/** Adds the last -e, with its -f and --stack. Later ones belong neither to it nor to the last probe. */
void kes_config_draft_end_event(struct kes_config_draft *draft);

/** The file's config, with the flags' on top and the defaults for what neither names. The caller owns *@out.
 */
int kes_config_draft_finish(struct kes_config_draft *draft, Kestrace__SessionConfig **out,
			    struct kes_error *err);

void kes_auto_draft(struct kes_config_draft *draft);
