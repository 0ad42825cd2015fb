#include "capture/kinds.h"

#include "base/buf.h"
#include "capture/dat/export_notes.h"
#include "capture/print/print_fmt.h"
#include "capture/probe_site.h"
#include "capture/text/printed.h"
#include "kernel/event_names.h"

static const struct kes_field *field(const struct kes_format *format, const char *name)
{
	return kes_format_field(format, kes_str_of(name));
}

static enum kes_event_role role_of(const struct kes_format *format)
{
	static const struct {
		const char *name;
		const char *needs;
		enum kes_event_role role;
	} own[] = {
		{ "function", "ip", KES_ROLE_FUNCTION },
		{ "funcgraph_entry", "func", KES_ROLE_GRAPH_ENTRY },
		{ "fgraph_retaddr_entry", "func", KES_ROLE_GRAPH_ENTRY },
		{ "funcgraph_exit", "func", KES_ROLE_GRAPH_EXIT },
		{ "kernel_stack", "caller", KES_ROLE_KERNEL_STACK },
		{ "user_stack", "caller", KES_ROLE_USER_STACK },
		{ "print", "buf", KES_ROLE_MARKER },
		{ "bprint", "buf", KES_ROLE_BPRINT },
		{ "bputs", "str", KES_ROLE_BPUTS },
		{ "other", KES_PRINTED_FIELD, KES_ROLE_TEXT },
		{ "timerlat", "timer_latency", KES_ROLE_TIMERLAT },
		{ "osnoise", "runtime", KES_ROLE_OSNOISE },
	};
	for (size_t i = 0; i < KES_COUNT(own); i++)
		if (kes_format_is(format, "ftrace", own[i].name) && field(format, own[i].needs))
			return own[i].role;
	if (strcmp(format->group, "syscalls") == 0 && kes_str_starts(kes_str_of(format->name), "sys_enter_"))
		return KES_ROLE_SYSCALL_ENTER;
	if (strcmp(format->group, "syscalls") == 0 && kes_str_starts(kes_str_of(format->name), "sys_exit_"))
		return KES_ROLE_SYSCALL_EXIT;
	return field(format, "__probe_ip") || field(format, "__probe_func") ? KES_ROLE_PROBE : KES_ROLE_PLAIN;
}

/* By name, because a trace.dat from `export` has these as events with a text. */
static enum kes_counts_as counts_as(const struct kes_kind *kind)
{
	static const struct {
		const char *group, *name;
	} names[] = { [KES_COUNTS_AS_SAMPLE] = { "cpu", "sample" },
		      [KES_COUNTS_AS_LOST_SAMPLES] = { "cpu", "sample_gap" },
		      [KES_COUNTS_AS_MISSED_READINGS] = { "stats", "reading_gap" },
		      [KES_COUNTS_AS_LOG_LINE] = { "logs", "log" },
		      [KES_COUNTS_AS_DROPPED_LINES] = { "logs", "log_gap" },
		      [KES_COUNTS_AS_NOTHING] = { "kestrace", "trigger" } };
	for (size_t i = KES_COUNTS_AS_SAMPLE; i < KES_COUNT(names); i++)
		if (strcmp(kind->group, names[i].group) == 0 && strcmp(kind->name, names[i].name) == 0 &&
		    (!kind->format || field(kind->format, "text")))
			return (enum kes_counts_as)i;
	return KES_COUNTS_AS_EVENT;
}

static void find_name_fields(struct kes_kind *kind)
{
	static const char *const pairs[][2] = {
		{ "prev_pid", "prev_comm" },   { "next_pid", "next_comm" }, { "parent_pid", "parent_comm" },
		{ "child_pid", "child_comm" }, { "pid", "comm" },           { "pid", "newcomm" }
	};
	const struct kes_format *format = kind->format;
	if (strcmp(format->group, "sched") != 0 && strcmp(format->group, "task") != 0)
		return;
	for (size_t i = 0, found = 0; i < KES_COUNT(pairs) && found < KES_COUNT(kind->names); i++) {
		if (field(format, pairs[i][0]) && field(format, pairs[i][1])) {
			kind->names[found].pid = field(format, pairs[i][0]);
			kind->names[found++].name = field(format, pairs[i][1]);
		}
	}
}

static inline struct kes_kind *newest(const struct kes_kinds *kinds, uint64_t id)
{
	size_t index;
	return kes_map_get(&kinds->newest, id, &index) ? kinds->all.at[index] : NULL;
}

/* Null when memory is out. */
static struct kes_kind *append_empty(struct kes_kinds *kinds)
{
	struct kes_kind *kind =
		KES_VEC_RESERVE(&kinds->all, kinds->all.count + 1) ? calloc(1, sizeof(*kind)) : NULL;
	if (kind) {
		kind->index = kinds->all.count;
		kinds->all.at[kinds->all.count++] = kind;
	}
	return kind;
}

/* Takes *@format. */
static int append(struct kes_kinds *kinds, struct kes_format **format, struct kes_kind **out,
		  struct kes_error *err)
{
	struct kes_kind *kind = append_empty(kinds);
	if (!kind)
		return kes_fail_memory(err);
	kind->format = KES_TAKE(*format);
	kind->group = kind->format->group;
	kind->name = kind->format->name;
	kind->role = role_of(kind->format);
	kind->is_of_syscall = kes_event_group_is_of_syscalls(kes_str_of(kind->group));
	kind->printed = field(kind->format, KES_PRINTED_FIELD);
	kind->counts_as = counts_as(kind);
	kind->probe_ip = kind->role == KES_ROLE_PROBE ? field(kind->format, "__probe_ip") : NULL;
	find_name_fields(kind);
	if (kind->role == KES_ROLE_GRAPH_ENTRY || kind->role == KES_ROLE_GRAPH_EXIT) {
		kind->graph.func = field(kind->format, "func");
		kind->graph.depth = field(kind->format, "depth");
		kind->graph.calltime = field(kind->format, "calltime");
		kind->graph.rettime = field(kind->format, "rettime");
	}
	if (kind->role == KES_ROLE_FUNCTION || kind->role == KES_ROLE_GRAPH_ENTRY)
		kind->arguments = field(kind->format, "args");
	*out = kind;
	return 0;
}

int kes_kinds_add(struct kes_kinds *kinds, struct kes_str group, struct kes_str text, uint32_t long_size,
		  uint64_t from_ns, struct kes_error *err)
{
	KES_AUTO(format) struct kes_format *format = NULL;
	KES_TRY(kes_format_parse(group, text, long_size, &format, err));
	struct kes_kind *older = newest(kinds, format->id), *kind;
	if (older && older->from_ns >= from_ns && older->role != KES_ROLE_UNKNOWN)
		return 0;

	KES_TRY(append(kinds, &format, &kind, err));
	if (!kinds->type_field)
		kinds->type_field = field(kind->format, "common_type");
	kinds->recent[kind->format->id % KES_COUNT(kinds->recent)] = NULL;
	kind->from_ns = from_ns;
	kind->older = older;
	kind->is_exported_text = kes_str_ends(text, KES_DAT_TEXT_FORMAT_END);
	kind->text = strndup(text.at, text.size);
	return kind->text && kes_map_put(&kinds->newest, kind->format->id, kind->index)
		       ? 0
		       : kes_fail_memory(err);
}

int kes_kinds_add_unlisted(struct kes_kinds *kinds, struct kes_str group, struct kes_str text,
			   uint32_t long_size, struct kes_kind **out, struct kes_error *err)
{
	KES_AUTO(format) struct kes_format *format = NULL;
	KES_TRY(kes_format_parse(group, text, long_size, &format, err));
	return append(kinds, &format, out, err);
}

static int add_unknown(struct kes_kinds *kinds, uint64_t id, uint32_t long_size, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text, "name: type_%u\nID: %u\n", (uint32_t)id, (uint32_t)id);
	// The common header is the same in every record.
	const struct kes_format *model = NULL;
	for (size_t i = 0; !model && i < kinds->all.count; i++)
		model = kinds->all.at[i]->text ? kinds->all.at[i]->format : NULL;
	for (size_t i = 0; model && i < model->fields.count; i++) {
		const struct kes_field *common = &model->fields.at[i];
		if (common->is_common)
			kes_buf_printf(&text, "field:int %s; offset:%u; size:%u; signed:%d;\n", common->name,
				       common->offset, common->size, common->is_signed);
	}
	kes_buf_add_text(&text, "field:u8 bytes[]; offset:0; size:0;\n");
	KES_TRY(kes_buf_check(&text, err));
	KES_TRY(kes_kinds_add(kinds, kes_str_of("unknown"), kes_buf_str(&text), long_size, 0, err));
	kinds->all.at[kinds->all.count - 1]->role = KES_ROLE_UNKNOWN;
	return 0;
}

int kes_kinds_find(struct kes_kinds *kinds, const struct kes_ring_record *record, uint64_t time_ns,
		   struct kes_kind **out, struct kes_error *err)
{
	static const struct kes_field usual_type = { .size = 2, .element_size = 2 };
	const uint64_t id =
		(uint32_t)kes_field_value(kinds->type_field ? kinds->type_field : &usual_type, record);
	struct kes_kind **recent = &kinds->recent[id % KES_COUNT(kinds->recent)];
	if (!*recent || (*recent)->format->id != id)
		*recent = newest(kinds, id);
	struct kes_kind *kind = *recent;
	if (!kind) {
		KES_TRY(add_unknown(kinds, id, record->abi.long_size, err));
		kind = kinds->all.at[kinds->all.count - 1];
	}
	while (kind->older && kind->from_ns > time_ns)
		kind = kind->older;
	*out = kind;
	return 0;
}

int kes_kinds_of_source(struct kes_kinds *kinds, uint32_t source, const char *source_name,
			enum kes_record_type type, struct kes_kind **out, struct kes_error *err)
{
	static const char *const names[] = {
		[KES_RECORD_SAMPLE] = "sample",
		[KES_RECORD_SAMPLE_GAP] = "sample_gap",
		[KES_RECORD_COUNTER] = "counter",
		[KES_RECORD_SLICE] = "slice",
		[KES_RECORD_INSTANT] = "instant",
		[KES_RECORD_READING_GAP] = "reading_gap",
		[KES_RECORD_FAULT] = "fault",
		[KES_RECORD_FAULT_GAP] = "fault_gap",
		[KES_RECORD_ALLOCATION] = "allocation",
		[KES_RECORD_HEAP_TOTAL] = "total",
		[KES_RECORD_LOG] = "log",
		[KES_RECORD_LOG_GAP] = "log_gap",
	};
	const bool is_of_log = type == KES_RECORD_LOG || type == KES_RECORD_LOG_GAP;
	const uint64_t key = (uint64_t)(is_of_log ? 0 : source) << 8 | type;
	size_t index = kinds->all.count;
	if (!kes_map_get(&kinds->of_sources, key, &index)) {
		struct kes_kind *kind = append_empty(kinds);
		if (!kind)
			return kes_fail_memory(err);
		kind->group =
			kes_pool_text(&kinds->source_names, kes_str_of(is_of_log ? "logs" : source_name));
		kind->name = names[type];
		if (kinds->source_names.failed || !kes_map_put(&kinds->of_sources, key, index))
			return kes_fail_memory(err);
		kind->counts_as = type == KES_RECORD_SAMPLE       ? KES_COUNTS_AS_SAMPLE
				  : type == KES_RECORD_SAMPLE_GAP ? KES_COUNTS_AS_LOST_SAMPLES
								  : counts_as(kind);
	}
	*out = kinds->all.at[index];
	return 0;
}

void kes_kinds_free(struct kes_kinds *kinds)
{
	for (size_t i = 0; i < kinds->all.count; i++) {
		if (kinds->all.at[i]->compiled)
			kes_print_fmt_free(kinds->all.at[i]->compiled);
		if (kinds->all.at[i]->fetched_for)
			kes_probe_site_free(kinds->all.at[i]->fetched_for);
		kes_map_free(&kinds->all.at[i]->function_offsets);
		kes_buf_free(&kinds->all.at[i]->function_names);
		if (kinds->all.at[i]->format)
			kes_format_free(kinds->all.at[i]->format);
		free(kinds->all.at[i]->text);
		free(kinds->all.at[i]);
	}
	KES_VEC_FREE(&kinds->all);
	kes_map_free(&kinds->newest);
	kes_map_free(&kinds->of_sources);
	kes_pool_free(&kinds->source_names);
}
