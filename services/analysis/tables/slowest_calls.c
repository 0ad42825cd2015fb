/* Which of the latency probes' calls took longest, and with what values? */
#include "analysis/analysis.h"
#include "capture/print/event_text.h"

enum {
	// So many are kept, or --top if that is more.
	CALLS_MIN = 20
};

struct call {
	uint64_t from, duration_ns;
	uint32_t pid;
	const char *probe;
	struct kes_buf text;
};

struct slowest {
	struct kes_analysis analysis;
	KES_VEC(struct call) calls;  // the slowest first
	struct kes_buf scratch;
};

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct slowest *slowest = state;
	const struct kes_timeline *timeline = slowest->analysis.timeline;
	const struct kes_record *record = taken->record;
	if (!record->kind || !kes_kind_is_call(record->kind) ||
	    !kes_timeline_wants(timeline, record->cpu, record->pid, record->time))
		return;
	const uint64_t ns = kes_event_duration_ns(&record->event);
	const size_t kept = KES_MAX(slowest->analysis.top, (size_t)CALLS_MIN);
	const size_t place =
		KES_VEC_COUNT_LEADING(&slowest->calls, at, slowest->calls.at[at].duration_ns >= ns);
	if (place >= kept)
		return;
	if (!KES_VEC_RESERVE(&slowest->calls, slowest->calls.count + 1)) {
		slowest->analysis.failed = true;
		return;
	}
	struct call *calls = slowest->calls.at;
	memmove(calls + place + 1, calls + place, (slowest->calls.count++ - place) * sizeof(*calls));
	calls[place] = (struct call){ .from = kes_call_start(record),
				      .duration_ns = ns,
				      .pid = record->pid,
				      .probe = record->kind->name };
	const struct kes_print_context context = kes_capture_print_context(
		kes_reader_capture(kes_timeline_reader(timeline)), record, &slowest->scratch);
	kes_event_text(&context, &record->event, &calls[place].text);
	slowest->analysis.failed |= calls[place].text.failed;
	if (slowest->calls.count > kept)
		kes_buf_free(&calls[--slowest->calls.count].text);
}

static void finish(void *state)
{
	const struct slowest *slowest = state;
	for (size_t i = 0; i < slowest->calls.count; i++) {
		struct call *call = &slowest->calls.at[i];
		const struct kes_row row = {
			.rank = call->duration_ns,
			.moment = kes_moment_of_task(call->pid, call->from, call->duration_ns),
			.cells = { kes_text_cell(call->probe), kes_number_cell(call->duration_ns),
				   kes_number_cell(call->from), kes_task_cell(call->pid, call->from),
				   kes_number_cell(call->pid), kes_text_cell(kes_buf_text(&call->text)) }
		};
		kes_table_add(slowest->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct slowest *slowest = state;
	for (size_t i = 0; i < slowest->calls.count; i++)
		kes_buf_free(&slowest->calls.at[i].text);
	KES_VEC_FREE(&slowest->calls);
	kes_buf_free(&slowest->scratch);
}

static const struct kes_column columns[] = {
	{ "probe", "probe", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "duration_ns", "took", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "text", "values", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_slowest_calls = {
	.layouts = { { "slowest_calls", "Slowest calls", columns, KES_SCREEN_ONLY_TOP } },
	.state_size = sizeof(struct slowest),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
