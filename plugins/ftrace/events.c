/* Enabling the config's events in the instance, with their filters and stack triggers. */
#include <stdio.h>

#include "ftrace/triggers.h"
#include "kernel/event_names.h"
#include "kernel/probe_line.h"

/*
 * Leaves out what our own reads and writes cause. It goes by name, not pid, so that it holds in a
 * pid namespace and for processes of ours that start later. Interrupts that land on us (0x18 in
 * the flags) are not our doing.
 */
#define NOT_THE_AGENT "(COMM != \"" KES_AGENT_COMM "\" || common_flags & 24)"

enum {
	FILTER_MAX = 4000  // the kernel takes a write of less than a page
};

/* Joins the filters of every entry that selects one event. An entry with none takes all. */
struct alternatives {
	struct kes_buf text;
	bool any;
	bool unfiltered;
};

struct wish {
	const char *pattern;
	const char *filter;
	bool stack;
	bool if_present;
	size_t matched;
	size_t enabled;
	struct kes_error refusal;  // the first
};

struct wishes {
	struct wish *at;
	size_t count;
	size_t capacity;
	struct kes_strings unwanted;  // patterns
	bool agent_filter_refused;
};

static void add_alternative(struct alternatives *alternatives, const char *filter)
{
	alternatives->any = true;
	if (!filter)
		alternatives->unfiltered = true;
	else
		kes_buf_printf(&alternatives->text, "%s(%s)", alternatives->text.size ? " || " : "", filter);
}

static void kes_auto_alternatives(struct alternatives *alternatives)
{
	kes_buf_free(&alternatives->text);
}

/* Scheduling and interrupts always show us: the recorder may be the culprit. */
static bool shows_agent(const struct kes_ftrace *ftrace, const char *event)
{
	static const char *const groups[] = { "sched/", "task/", "irq/", "irq_vectors/", "ipi/", "power/" };
	for (size_t i = 0; i < KES_COUNT(groups); i++)
		if (kes_str_starts(kes_str_of(event), groups[i]))
			return true;
	return ftrace->config->record_agent;
}

static const char *event_file(char path[320], const char *event, const char *file)
{
	snprintf(path, 320, "events/%.280s/%s", event, file);
	return path;
}

int kes_ftrace_read_format(const struct kes_ftrace_buffer *instance, const char *event,
			   struct kes_format **out, struct kes_error *err)
{
	char path[320];
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(&instance->folder, event_file(path, event, "format"), &text, err));
	const struct kes_str group = { event, strcspn(event, "/") };
	return kes_format_parse(group, kes_buf_str(&text), instance->layout.abi.long_size, out, err);
}

static void conjoin(struct kes_buf *filter, struct kes_str term)
{
	if (term.size)
		kes_buf_printf(filter, "%s(%.*s)", filter->size ? " && " : "", KES_STR_ARG(term));
}

static int compose(const struct kes_ftrace *ftrace, const char *event, const struct alternatives *own,
		   bool hide_agent, struct kes_buf *filter, struct kes_error *err)
{
	filter->size = 0;
	if (!own->unfiltered)
		conjoin(filter, kes_buf_str(&own->text));
	if (ftrace->config->n_comms) {
		KES_AUTO(format) struct kes_format *format = NULL;
		KES_AUTO(buf) struct kes_buf by_name = { 0 };
		KES_TRY(kes_ftrace_read_format(&ftrace->buffers[KES_BUFFER_INSTANCE], event, &format, err));
		kes_ftrace_add_comm_filter(ftrace, format, &by_name);
		conjoin(filter, kes_buf_str(&by_name));
	}
	if (hide_agent)
		kes_buf_printf(filter, "%s" NOT_THE_AGENT, filter->size ? " && " : "");
	if (filter->size > FILTER_MAX)
		return kes_fail(err, -E2BIG, "the filters of %s are longer than the limit of %d bytes", event,
				FILTER_MAX);
	return kes_buf_check(filter, err);
}

/* The kernel leaves its reason in the filter file, and the format names the fields that there are. */
static int explain_filter(const struct kes_ftrace_buffer *instance, const char *event, struct kes_str filter,
			  struct kes_error *err)
{
	char path[320];
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_str reason = kes_str_of("it is not valid");
	if (kes_tracefs_read(&instance->folder, event_file(path, event, "filter"), &text, err) == 0)
		kes_str_find(kes_buf_str(&text), "parse_error: ", &reason);
	reason = kes_str_cut(&reason, '\n');
	filter.size = KES_MIN(filter.size, (size_t)160);
	kes_error_set(err, -EINVAL, "the kernel refuses the filter %.*s for %s: %.*s", KES_STR_ARG(filter),
		      event, KES_STR_ARG(reason));

	struct kes_error ignored;
	KES_AUTO(format) struct kes_format *format = NULL;
	if (kes_ftrace_read_format(instance, event, &format, &ignored) == 0) {
		kes_error_append(err, "; its fields are common_pid");
		for (size_t i = 0; i < format->fields.count; i++)
			if (!format->fields.at[i].is_common)
				kes_error_append(err, ", %s", format->fields.at[i].name);
	}
	return kes_error_code(err);
}

static int set_filter_in(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			 const char *event, const struct alternatives *own, bool hide_agent,
			 struct kes_error *err)
{
	char path[320];
	KES_AUTO(buf) struct kes_buf filter = { 0 };
	KES_TRY(compose(ftrace, event, own, hide_agent, &filter, err));
	if (!filter.size || kes_tracefs_write(&instance->folder, event_file(path, event, "filter"),
					      kes_buf_text(&filter), err) == 0)
		return 0;
	return explain_filter(instance, event, kes_buf_str(own->unfiltered ? &filter : &own->text), err);
}

static int set_filter(const struct kes_ftrace *ftrace, const char *event, const struct alternatives *own,
		      bool hide_agent, struct kes_error *err)
{
	return set_filter_in(ftrace, &ftrace->buffers[KES_BUFFER_INSTANCE], event, own, hide_agent, err);
}

int kes_ftrace_filter_watched(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			      const char *event, const char *filter, const char *second,
			      struct kes_error *err)
{
	char path[320];
	KES_AUTO(alternatives) struct alternatives both = { 0 };
	conjoin(&both.text, kes_str_trim(kes_str_of(filter)));
	conjoin(&both.text, kes_str_trim(kes_str_of(second)));
	KES_TRY(kes_tracefs_write(&instance->folder, event_file(path, event, "filter"), "0", err));
	if (!shows_agent(ftrace, event) && set_filter_in(ftrace, instance, event, &both, true, err) == 0)
		return 0;
	return set_filter_in(ftrace, instance, event, &both, false, err);
}

/* A trigger fires even for an event that its filter discards, so it needs the same condition. */
static int set_stack_trigger(const struct kes_ftrace *ftrace, const char *event,
			     const struct alternatives *own, bool hide_agent, struct kes_error *err)
{
	char path[320];
	KES_AUTO(buf) struct kes_buf filter = { 0 }, trigger = { 0 };
	KES_TRY(compose(ftrace, event, own, hide_agent, &filter, err));
	kes_buf_printf(&trigger, "stacktrace%s%s", filter.size ? " if " : "", kes_buf_text(&filter));
	if (kes_tracefs_append(&ftrace->buffers[KES_BUFFER_INSTANCE].folder,
			       event_file(path, event, "trigger"), kes_buf_text(&trigger), err) < 0)
		return kes_wrap(err, "record stacks of %s", event);
	return 0;
}

static int enable_event(struct kes_ftrace *ftrace, struct wishes *wishes, const char *event,
			const struct alternatives *recorded, const struct alternatives *stacked,
			struct kes_error *err)
{
	bool hide_agent = !shows_agent(ftrace, event);
	int result = set_filter(ftrace, event, recorded, hide_agent, err);
	if (result < 0 && hide_agent) {
		hide_agent = false;
		result = set_filter(ftrace, event, recorded, hide_agent, err);
		wishes->agent_filter_refused |= result == 0;
	}
	KES_TRY(result);
	if (stacked->any)
		KES_TRY(set_stack_trigger(ftrace, event, stacked, hide_agent, err));
	char path[320];
	KES_TRY(kes_tracefs_write(&ftrace->buffers[KES_BUFFER_INSTANCE].folder,
				  event_file(path, event, "enable"), "1", err));
	return kes_strings_add(&ftrace->events, event) ? 0 : kes_fail_memory(err);
}

int kes_ftrace_enable_event(struct kes_ftrace *ftrace, const char *event, const char *filter, bool stack,
			    struct kes_error *err)
{
	KES_AUTO(alternatives) struct alternatives recorded = { 0 };
	add_alternative(&recorded, kes_str_trim(kes_str_of(filter)).size ? filter : NULL);
	return enable_event(ftrace, &(struct wishes){ 0 }, event, &recorded,
			    stack ? &recorded : &(struct alternatives){ 0 }, err);
}

/* Whether the kernel takes this wish's filter for @event. A wish for a group may suit only some. */
static bool suits(const struct kes_ftrace *ftrace, struct wish *wish, const char *event)
{
	struct kes_error err;
	KES_AUTO(alternatives) struct alternatives alone = { 0 };
	add_alternative(&alone, wish->filter);
	if (set_filter(ftrace, event, &alone, false, &err) == 0)
		return true;
	if (!wish->refusal.code)
		wish->refusal = err;
	return false;
}

static void grant(struct kes_ftrace *ftrace, struct wishes *wishes, const char *event)
{
	for (size_t i = 0; i < wishes->unwanted.count; i++)
		if (kes_event_matches(wishes->unwanted.at[i], event))
			return;
	KES_AUTO(alternatives) struct alternatives recorded = { 0 }, stacked = { 0 };
	KES_VEC(struct wish *) asking = { 0 };
	for (size_t i = 0; i < wishes->count; i++)
		if (kes_event_matches(wishes->at[i].pattern, event) && KES_VEC_PUSH(&asking, &wishes->at[i]))
			wishes->at[i].matched++;

	const bool shared = asking.count > 1;
	for (size_t i = asking.count; i-- > 0;) {
		struct wish *wish = asking.at[i];
		if (shared && wish->filter && !suits(ftrace, wish, event)) {
			asking.at[i] = asking.at[--asking.count];
			continue;
		}
		add_alternative(&recorded, wish->filter);
		if (wish->stack)
			add_alternative(&stacked, wish->filter);
	}
	struct kes_error err;
	char path[320];
	// Trying the filters one by one may have left one in place.
	if (shared && recorded.unfiltered && recorded.text.size)
		kes_tracefs_write(&ftrace->buffers[KES_BUFFER_INSTANCE].folder,
				  event_file(path, event, "filter"), "0", &err);
	const bool enabled =
		asking.count && enable_event(ftrace, wishes, event, &recorded, &stacked, &err) == 0;
	for (size_t i = 0; i < asking.count; i++) {
		asking.at[i]->enabled += enabled;
		if (!enabled && !asking.at[i]->refusal.code)
			asking.at[i]->refusal = err;
	}
	KES_VEC_FREE(&asking);
}

static int add_wish(struct kes_ftrace *ftrace, struct wishes *wishes, struct wish wish,
		    const struct kes_strings *available, struct kes_error *err)
{
	if (!wish.pattern || !wish.pattern[0])
		return kes_fail(err, -EINVAL, "an event needs a name");
	if (wish.filter && !kes_str_trim(kes_str_of(wish.filter)).size)
		wish.filter = NULL;
	if (kes_event_is_markers(wish.pattern)) {
		ftrace->wants_markers = true;
		return wish.filter || wish.stack
			       ? kes_fail(err, -ENOTSUP, "markers take no filter and no stack")
			       : 0;
	}
	if (strcmp(wish.pattern, "function") == 0 || strcmp(wish.pattern, "function_graph") == 0)
		return kes_fail(err, -EINVAL,
				"%s is a tracer, not an event; use --function FUNC or --graph FUNC",
				wish.pattern);
	const bool excludes = wish.pattern[0] == '!';
	wish.pattern += excludes;
	for (size_t i = 0; i < available->count; i++)
		if (kes_event_matches(wish.pattern, available->at[i]))
			return (excludes ? kes_strings_add(&wishes->unwanted, wish.pattern)
					 : KES_VEC_PUSH(wishes, wish))
				       ? 0
				       : kes_fail_memory(err);

	if (kes_event_is_category(wish.pattern))
		kes_error_set(err, -ENOENT, "this kernel has no events of the category \"%s\"", wish.pattern);
	else if (kes_event_unknown(wish.pattern, available, "on this kernel", "kestrace list", err) < 0 &&
		 !wish.if_present)
		return kes_error_code(err);
	kes_emit_warning(ftrace->host, "%s", err->text);
	ftrace->nothing_because = *err;
	return 0;
}

static int enable_all(struct kes_ftrace *ftrace, struct wishes *wishes, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(strings) struct kes_strings available = { 0 };
	KES_TRY(kes_tracefs_read(&ftrace->buffers[KES_BUFFER_TOP].folder, "available_events", &text, err));
	KES_TRY(kes_event_names_parse(kes_buf_str(&text), &available, err));
	for (size_t i = 0; i < config->n_events; i++)
		KES_TRY(add_wish(ftrace, wishes, (struct wish){ .pattern = config->events[i] }, &available,
				 err));
	for (size_t i = 0; i < config->n_event; i++) {
		const Kestrace__FtraceConfig__Event *event = config->event[i];
		const struct wish wish = { .pattern = event->name,
					   .filter = event->filter,
					   .stack = event->stack,
					   .if_present = event->if_present };
		KES_TRY(add_wish(ftrace, wishes, wish, &available, err));
	}
	for (size_t i = 0; i < config->n_trigger; i++) {
		const struct wish wish = { .pattern = config->trigger[i]->event,
					   .filter = config->trigger[i]->filter };
		if (wish.pattern && !kes_trigger_is_probe(config, wish.pattern) &&
		    add_wish(ftrace, wishes, wish, &available, err) < 0)
			return kes_wrap(err, "the trigger");
	}

	// Two modules can define events of one name. A session could not remove a probe that another had
	// enabled.
	for (size_t i = 0; i < available.count; i++)
		if ((i == 0 || strcmp(available.at[i], available.at[i - 1]) != 0) &&
		    !kes_str_starts(kes_str_of(available.at[i]), KES_PROBE_GROUP "_"))
			grant(ftrace, wishes, available.at[i]);
	for (size_t i = 0; i < wishes->count; i++) {
		const struct wish *wish = &wishes->at[i];
		if (!wish->matched)
			return kes_fail(err, -EINVAL,
					"every event of \"%s\" is also excluded, by a name with !",
					wish->pattern);
		if (!wish->enabled)
			return kes_fail(err, wish->refusal.code, "%s", wish->refusal.text);
		if (wish->enabled < wish->matched)
			kes_emit_warning(ftrace->host,
					 "left out %zu of the %zu events of \"%s\". The first: %s",
					 wish->matched - wish->enabled, wish->matched, wish->pattern,
					 wish->refusal.text);
	}
	if (wishes->agent_filter_refused)
		kes_emit_warning(
			ftrace->host,
			"this kernel cannot filter by task name, so kestraced's own events are recorded too");
	return 0;
}

int kes_ftrace_enable_events(struct kes_ftrace *ftrace, struct kes_error *err)
{
	if (!ftrace->config->n_events && !ftrace->config->n_event && !ftrace->config->n_trigger)
		return 0;
	struct wishes wishes = { 0 };
	const int result = enable_all(ftrace, &wishes, err);
	kes_strings_free(&wishes.unwanted);
	KES_VEC_FREE(&wishes);
	return result;
}
