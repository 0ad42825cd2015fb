#include "analysis/path/boot_end.h"

#include <fnmatch.h>

static enum kes_boot_end_kind kind_of_exec(const struct kes_timeline *timeline,
					   const struct kes_timeline_record *exec)
{
	struct kes_str file = kes_known_exec_file(exec->known, exec->record);
	while (kes_str_find(file, "/", &file))
		;
	if (kes_str_ends(file, "getty") || kes_str_is(file, "login"))
		return KES_BOOT_END_LOGIN;
	if (kes_str_starts(file, KES_AGENT_COMM))
		return KES_BOOT_END_DAEMON;
	return exec->record->session_ns <= kes_facts_takeover_ns(kes_timeline_facts(timeline))
		       ? KES_BOOT_END_LAST_PROGRAM
		       : KES_BOOT_END_NONE;
}

static bool is_wanted_marker(struct kes_boot_end *end, const struct kes_timeline_record *taken)
{
	if (taken->known->type != KES_KNOWN_MARKER || !taken->record->pid)
		return false;
	struct kes_str text = kes_known_text(taken->known, taken->record, 0);
	text.size -= kes_str_ends(text, "\n");
	end->text.size = 0;
	kes_buf_add_str(&end->text, text);
	return fnmatch(end->marker, kes_buf_text(&end->text), 0) == 0;
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	struct kes_boot_end *end = context;
	const struct kes_record *record = taken->record;
	enum kes_boot_end_kind kind = KES_BOOT_END_NONE;
	if (end->marker && !end->kind && is_wanted_marker(end, taken))
		kind = KES_BOOT_END_MARKER;
	else if (!end->marker && taken->known->type == KES_KNOWN_EXEC)
		kind = kind_of_exec(kes_history_timeline(end->history), taken);
	if (kind < end->kind || (kind == end->kind && kind != KES_BOOT_END_LAST_PROGRAM))
		return;
	end->kind = kind;
	end->query = (struct kes_path_query){ .pid = record->pid,
					      .link = kes_history_last_until(end->history, record->pid,
									     record->cpu, record->time),
					      .to = record->time,
					      .arguments = kes_history_arguments(end->history, record->pid) };
}

int kes_boot_end_observe(struct kes_boot_end *end, struct kes_timeline *timeline, struct kes_error *err)
{
	return kes_timeline_observe(timeline, &(struct kes_observer){ .on_record = on_record }, end, err);
}

void kes_path_query_begin_at_boot(struct kes_path_query *query, const struct kes_timeline *timeline,
				  uint64_t from)
{
	query->from = KES_MAX(kes_timeline_totals(timeline)->first_time, from);
	query->stays_on_wakers = query->is_of_boot = true;
}

void kes_auto_boot_end(struct kes_boot_end *end)
{
	kes_buf_free(&end->text);
}
