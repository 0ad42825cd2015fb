#include "ftrace/events/filter.h"

#include "common/threads.h"
#include "kernel/event_names.h"

/*
 * Leaves out the events that kestraced's own reads and writes cause. It goes by name, not pid, so that it
 * holds in a pid namespace and for processes that start later. It keeps events in an interrupt (0x18 in the
 * flags), which kestraced did not cause.
 */
static void add_not_the_agent(struct kes_str servers, struct kes_buf *out)
{
	kes_buf_printf(out, "%s(%sCOMM != \"" KES_AGENT_COMM "\"", out->size ? " && " : "",
		       servers.size ? "(" : "");
	for (struct kes_str rest = servers, pid; (pid = kes_str_word(&rest)).size;)
		kes_buf_printf(out, " && common_pid != %.*s", KES_STR_ARG(pid));
	kes_buf_printf(out, "%s || common_flags & 24)", servers.size ? ")" : "");
}

enum {
	FILTER_MAX = 4000  // the kernel takes a write of less than a page
};

void kes_filter_union_add(struct kes_filter_union *filters, const char *filter)
{
	filters->count++;
	if (kes_str_trim(kes_str_of(filter)).size)
		kes_buf_printf(&filters->text, "%s(%s)", filters->text.size ? " || " : "", filter);
	else
		filters->takes_all = true;
}

bool kes_filter_union_less(const struct kes_filter_union *all, const struct kes_filter_union *some,
			   struct kes_buf *out)
{
	if (some->takes_all || some->count == all->count)
		return false;
	kes_filter_and(out, kes_filter_union_text(all));
	kes_buf_printf(out, "%s!(%.*s)", out->size ? " && " : "", KES_STR_ARG(kes_filter_union_text(some)));
	return true;
}

void kes_filter_and(struct kes_buf *filter, struct kes_str term)
{
	if (term.size)
		kes_buf_printf(filter, "%s(%.*s)", filter->size ? " && " : "", KES_STR_ARG(term));
}

bool kes_filter_is_glob(const char *task_name)
{
	return strpbrk(task_name, "*?[") != NULL;
}

bool kes_filter_is_simple_glob(struct kes_str glob)
{
	for (size_t i = 0; i < glob.size; i++)
		if (glob.at[i] == '?' || glob.at[i] == '[' ||
		    (glob.at[i] == '*' && i > 0 && i + 1 < glob.size))
			return false;
	return true;
}

/* Takes a quoted text without its quotes. Of any other, it takes a whole word or else one character. */
static struct kes_str take_token(struct kes_str *rest, bool as_word)
{
	const char first = rest->at[0];
	if (first == '"' || first == '\'') {
		*rest = kes_str_skip(*rest, 1);
		return kes_str_cut(rest, first);
	}
	struct kes_str token = { rest->at, 1 };
	while (as_word && token.size < rest->size && !strchr(" \t)&|", rest->at[token.size]))
		token.size++;
	*rest = kes_str_skip(*rest, token.size);
	return token;
}

bool kes_filter_has_only_simple_globs(struct kes_str filter)
{
	for (bool is_glob = false; (filter = kes_str_trim(filter)).size;) {
		const bool is_operator = filter.at[0] == '~';
		const struct kes_str token = take_token(&filter, is_glob);
		if (is_glob && !kes_filter_is_simple_glob(token))
			return false;
		is_glob = is_operator;
	}
	return true;
}

static bool is_asked_for(const Kestrace__FtraceConfig *config, const char *event)
{
	for (size_t i = 0; i < config->n_events; i++)
		if (kes_event_matches(config->events[i], event))
			return true;
	for (size_t i = 0; i < config->n_event; i++)
		if (config->event[i]->name && kes_event_matches(config->event[i]->name, event))
			return true;
	return false;
}

/*
 * Scheduling and interrupt events always show kestraced, since the recorder itself may cause a delay. So do
 * the kernel's frees beside its allocations: kestraced frees what others have allocated, such as received
 * packets.
 */
bool kes_filter_hides_agent(const Kestrace__FtraceConfig *config, const char *event)
{
	static const char *const groups[] = { "sched/", "task/", "irq/", "irq_vectors/", "ipi/", "power/" };
	for (size_t i = 0; i < KES_COUNT(groups); i++)
		if (kes_str_starts(kes_str_of(event), groups[i]))
			return false;
	if ((strcmp(event, "kmem/kfree") == 0 || strcmp(event, "kmem/kmem_cache_free") == 0) &&
	    (is_asked_for(config, "kmem/kmalloc") || is_asked_for(config, "kmem/kmem_cache_alloc")))
		return false;
	return !config->record_agent;
}

static void add_task_names(const Kestrace__FtraceConfig *config, const struct kes_format *format,
			   struct kes_buf *out)
{
	// COMM is the running task. The other two keep the switches to a task, and its wake-ups.
	static const char *const fields[] = { "COMM", "next_comm", "comm" };
	for (size_t i = 0; i < KES_COUNT(fields); i++) {
		if (i > 0 &&
		    !(strcmp(format->group, "sched") == 0 && kes_format_field(format, kes_str_of(fields[i]))))
			continue;
		for (size_t j = 0; j < config->n_comms; j++) {
			const char *name = config->comms[j];
			const char quote = strchr(name, '"') ? '\'' : '"';
			kes_buf_printf(out, "%s%s %s %c%.*s%c", out->size ? " || " : "", fields[i],
				       kes_filter_is_glob(name) ? "~" : "==", quote,
				       kes_filter_is_glob(name) ? 255 : (int)KES_COMM_SIZE - 1, name, quote);
		}
	}
}

int kes_filter_compose(const Kestrace__FtraceConfig *config, const struct kes_filter_parts *parts,
		       const struct kes_format *format, struct kes_buf *out, struct kes_error *err)
{
	out->size = 0;
	kes_filter_and(out, parts->own);
	if (config->n_comms) {
		KES_AUTO(buf) struct kes_buf by_name = { 0 };
		add_task_names(config, format, &by_name);
		kes_buf_printf(out, "%s%s(%s)", out->size ? " && " : "", parts->excludes_names ? "!" : "",
			       kes_buf_text(&by_name));
	}
	if (parts->hides_agent)
		add_not_the_agent(parts->ssh_servers, out);
	if (out->size > FILTER_MAX)
		return kes_fail(err, -E2BIG, "the filters of %s are longer than the limit of %d bytes",
				parts->event, FILTER_MAX);
	return kes_buf_check(out, err);
}

int kes_filter_explain(const char *event, struct kes_str filter, struct kes_str filter_file,
		       const struct kes_format *format, struct kes_error *err)
{
	struct kes_str reason = kes_str_of("it is not valid");
	kes_str_find(filter_file, "parse_error: ", &reason);
	reason = kes_str_cut(&reason, '\n');
	filter.size = KES_MIN(filter.size, (size_t)160);
	kes_error_set(err, -EINVAL, "the kernel refuses the filter %.*s for %s: %.*s", KES_STR_ARG(filter),
		      event, KES_STR_ARG(reason));
	if (format) {
		kes_error_append(err, "; its fields are common_pid");
		for (size_t i = 0; i < format->fields.count; i++)
			if (!format->fields.at[i].is_common)
				kes_error_append(err, ", %s", format->fields.at[i].name);
	}
	return kes_error_code(err);
}
