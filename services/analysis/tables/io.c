/* How long did system calls take: on which files, and from which lines; and by their names? */
#include "analysis/analysis.h"
#include "analysis/stack_sums.h"

/* The subjects of a sum. */
enum {
	NAME,
	FILE_OR_PATH,  // the reader's file, until the end; then its path, or else its descriptor
};

/* Its figures. */
enum {
	TOTAL_NS,
	BYTES,
	MOVES_BYTES,
};

#define HAS_NO_PATH (UINT64_C(1) << 63)

struct io {
	struct kes_analysis analysis;
	struct kes_stack_sums files, calls;
	struct kes_pool texts;
};

static void add(struct kes_stack_sums *sums, struct kes_sum_key key, const struct kes_timed_syscall *timed,
		uint64_t rank)
{
	const struct kes_syscall *call = timed->call;
	const struct kes_task_ref task = { call->pid, KES_NO_PRIORITY, timed->from };
	struct kes_stack_sum *sum = kes_stack_sums_at(sums, key, task);
	if (!sum)
		return;
	kes_stack_sum_count(sum, task, timed->from, timed->to);
	sum->rank += rank;
	sum->figures[TOTAL_NS] += timed->to - timed->from;
	if (call->type->role >= KES_CALL_READS) {
		sum->figures[MOVES_BYTES] = 1;
		sum->figures[BYTES] += call->has_result ? (uint64_t)KES_MAX(call->result, 0) : 0;
	}
	if (kes_syscall_error(call))
		kes_stack_sums_add_error(sums, sum, (struct kes_error_count){ kes_syscall_error(call), 1 });
}

static void on_syscall(void *state, const struct kes_timed_syscall *timed)
{
	struct io *io = state;
	const struct kes_syscall *call = timed->call;
	// Without `io`, the capture has only the futex calls.
	if (!kes_timeline_coverage(io->analysis.timeline)->config->io ||
	    !kes_timeline_wants(io->analysis.timeline, call->cpu, call->pid, timed->from))
		return;
	const uint64_t name = kes_pool_number(&io->texts, kes_str_of(call->type->name));
	add(&io->calls, (struct kes_sum_key){ .subjects = { name } }, timed, timed->to - timed->from);
	if (call->type->role >= KES_CALL_ON_FILE)
		add(&io->files, (struct kes_sum_key){ { name, call->file }, timed->stack, 0 }, timed,
		    kes_syscall_busy_ns(timed));
}

static void add_file_row(const struct io *io, const struct kes_stack_sum *sum)
{
	const uint64_t subject = sum->key.subjects[FILE_OR_PATH],
		       waited_ns = sum->figures[TOTAL_NS] - sum->rank;
	const bool has_path = !(subject & HAS_NO_PATH);
	const struct kes_row row = {
		.rank = sum->rank,
		.moment = kes_stack_sum_moment(sum),
		.cells = { kes_number_cell(sum->figures[TOTAL_NS]),
			   { .is_set = true, .is_minor = !waited_ns, .number = waited_ns },
			   kes_number_cell(sum->count),
			   kes_number_cell_if(sum->figures[MOVES_BYTES], sum->figures[BYTES]),
			   kes_text_cell(kes_pool_text_of(&io->texts, sum->key.subjects[NAME])),
			   kes_text_cell(has_path ? kes_pool_text_of(&io->texts, subject) : NULL),
			   kes_number_cell_if(!has_path && (int32_t)subject >= 0, (uint32_t)subject),
			   kes_task_cell(sum->task.pid, sum->task.time),
			   kes_number_cell(sum->key.stack),
			   kes_stack_sum_errors_cell(sum),
			   kes_number_cell(kes_stack_sum_error_count(sum)),
			   kes_number_cell(sum->longest_ns),
			   kes_number_cell(sum->longest_from) }
	};
	kes_table_add(io->analysis.tables[0], &row);
}

static void add_call_row(const struct io *io, const struct kes_stack_sum *sum)
{
	const struct kes_row row = {
		.rank = sum->rank,
		.moment = kes_stack_sum_moment(sum),
		.cells = { kes_text_cell(kes_pool_text_of(&io->texts, sum->key.subjects[NAME])),
			   kes_number_cell(sum->count), kes_number_cell(sum->figures[TOTAL_NS]),
			   kes_number_cell(sum->longest_ns), kes_number_cell(sum->longest_from),
			   kes_stack_sum_errors_cell(sum), kes_number_cell(kes_stack_sum_error_count(sum)) }
	};
	kes_table_add(io->analysis.tables[1], &row);
}

static void finish(void *state)
{
	struct io *io = state;
	const struct kes_timeline *timeline = io->analysis.timeline;
	for (size_t i = 0; i < io->files.all.count; i++) {
		uint64_t *subject = &io->files.all.at[i].key.subjects[FILE_OR_PATH];
		const struct kes_file file =
			kes_reader_file(kes_timeline_reader(timeline), (uint32_t)*subject);
		*subject = file.path ? kes_pool_number(&io->texts, kes_str_of(file.path))
				     : HAS_NO_PATH | (uint32_t)file.descriptor;
	}
	io->files.keeps_tasks_apart = true;
	kes_stack_sums_join(&io->files, kes_timeline_stacks(timeline));
	kes_stack_sums_join(&io->calls, kes_timeline_stacks(timeline));
	io->analysis.failed |= io->files.failed || io->calls.failed || io->texts.failed;
	for (size_t i = 0; i < io->files.all.count; i++)
		add_file_row(io, &io->files.all.at[i]);
	for (size_t i = 0; i < io->calls.all.count; i++)
		add_call_row(io, &io->calls.all.at[i]);
}

static void free_state(void *state)
{
	struct io *io = state;
	kes_stack_sums_free(&io->files);
	kes_stack_sums_free(&io->calls);
	kes_pool_free(&io->texts);
}

static const struct kes_column file_columns[] = {
	{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "input_wait_ns", "for input", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "bytes", "bytes", KES_COLUMN_BYTES, KES_ROLE_COST },
	{ "operation", "call", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "path", "file", KES_COLUMN_TEXT, KES_ROLE_NAME_PATTERN },
	{ "descriptor", "descriptor", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL },
	{ "stack", "at", KES_COLUMN_LINE, KES_ROLE_KEY },
	{ "errors_by_name", "errors", KES_COLUMN_ERRORS, KES_ROLE_DETAIL },
	{ "errors", NULL, KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ "longest_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "longest_from_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_column call_columns[] = {
	{ "name", "call", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_WAIT },
	{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "longest_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "errors_by_name", "errors", KES_COLUMN_ERRORS, KES_ROLE_DETAIL },
	{ "errors", NULL, KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_io = {
	.layouts = { { "files", "Files", file_columns, KES_SCREEN_TOP },
		     { "syscalls", "System calls", call_columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct io),
	.observer = { .on_syscall = on_syscall },
	.finish = finish,
	.free = free_state,
};
