#include "compare/empty_table.h"

#include "capture/kinds.h"

/* A session has the formats of only those events that it enabled. */
static bool has_event(const struct kes_capture *capture, const char *name)
{
	const struct kes_kinds *kinds = kes_capture_kinds(capture);
	for (size_t i = 0; i < kinds->all.count; i++)
		if (strcmp(kinds->all.at[i]->name, name) == 0)
			return true;
	return false;
}

static bool has_kernel_log(const Kestrace__LogsConfig *logs)
{
	return logs && (logs->kernel || !(logs->has_kernel || logs->has_system || logs->n_files));
}

bool kes_empty_table_means_none(const char *key, const struct kes_capture *capture)
{
	const struct kes_facts *facts = kes_capture_facts(capture);
	const Kestrace__SessionConfig *config = facts->session ? facts->session->config : NULL;
	if (!config)
		return false;
	// The tables that a sound run may well leave empty.
	const struct {
		const char *key;
		bool is_recorded;
	} tables[] = {
		{ "log_errors", config->logs || config->command },
		{ "oops_frames", has_kernel_log(config->logs) },
		{ "heap", config->heap },
		{ "memory_growth", config->heap },
		{ "faults", config->faults },
		{ "locks", has_event(capture, "contention_begin") && has_event(capture, "contention_end") },
		{ "block_requests",
		  has_event(capture, "block_rq_issue") && has_event(capture, "block_rq_complete") },
		{ "files", config->ftrace && config->ftrace->io },
	};
	for (size_t i = 0; i < KES_COUNT(tables); i++)
		if (strcmp(tables[i].key, key) == 0)
			return tables[i].is_recorded;
	return false;
}
