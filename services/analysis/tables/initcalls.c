/* How long did each initcall take, and each load of a module? */
#include "analysis/analysis.h"

enum {
	INITCALLS,
	MODULES,
	NAME_BYTES = 64,
};

/* From the system call's entry, where that is recorded, and else from the event module_load. */
struct load {
	uint32_t pid, cpu;
	uint64_t from, to;  // the latter is 0 if its whole time is not known
	bool has_entry, has_init;
	uint64_t init_ns;
	int32_t result;         // of its init
	char name[NAME_BYTES];  // empty until the kernel has linked it
};

struct initcalls {
	struct kes_analysis analysis;
	char level[NAME_BYTES];
	bool has_initcalls;
	KES_VEC(struct load) loads;  // that are under way
};

static struct load *load_in(const struct initcalls *all, uint32_t pid)
{
	for (size_t i = 0; i < all->loads.count; i++)
		if (all->loads.at[i].pid == pid)
			return &all->loads.at[i];
	return NULL;
}

static struct kes_cell result_cell(bool is_known, int32_t result)
{
	struct kes_cell cell = is_known ? kes_real_cell(result) : (struct kes_cell){ 0 };
	cell.is_minor = !result;
	return cell;
}

/* Notes that the load has got as far as the present @time. */
static void extend_load(const struct initcalls *all, struct load *load, uint64_t time)
{
	const struct kes_coverage *coverage = kes_timeline_coverage(all->analysis.timeline);
	const bool is_whole = load->has_entry && time >= load->from &&
			      kes_coverage_has_thread_since(coverage, load->pid, load->from);
	load->to = is_whole ? time : 0;
}

static void end_load(struct initcalls *all, struct load *load)
{
	const struct kes_row row = {
		.rank = load->to ? load->to - load->from : load->init_ns,
		.moment = kes_moment_of_task(load->pid, load->from, load->to ? load->to - load->from : 0),
		.cells = { kes_text_cell(load->name), kes_number_cell_if(load->to, load->to - load->from),
			   kes_number_cell_if(load->has_init, load->init_ns), kes_number_cell(load->from),
			   result_cell(load->has_init, load->result), kes_task_cell(load->pid, load->from),
			   kes_number_cell(load->pid) }
	};
	if (load->name[0] && kes_timeline_wants(all->analysis.timeline, load->cpu, load->pid, load->from))
		kes_table_add(all->analysis.tables[MODULES], &row);
	*load = all->loads.at[--all->loads.count];
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct initcalls *all = state;
	const struct kes_record *record = taken->record;
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_INITCALL_LEVEL)
		kes_str_copy(all->level, sizeof(all->level), kes_known_text(taken->known, record, 0));
	// The next level's event may be among those that are lost.
	if (record->type == KES_RECORD_GAP)
		all->level[0] = 0;
	if (type != KES_KNOWN_LOAD_ENTRY && type != KES_KNOWN_MODULE_LINKED && type != KES_KNOWN_EXIT)
		return;
	struct load *load = load_in(all, record->pid);
	if (load && (type != KES_KNOWN_MODULE_LINKED || load->name[0])) {
		end_load(all, load);
		load = NULL;
	}
	if (type == KES_KNOWN_EXIT)
		return;
	const struct load begun = { .pid = record->pid,
				    .cpu = record->cpu,
				    .from = record->time,
				    .has_entry = type == KES_KNOWN_LOAD_ENTRY };
	if (!load && KES_VEC_PUSH(&all->loads, begun))
		load = &all->loads.at[all->loads.count - 1];
	all->analysis.failed |= !load;
	if (!load || type != KES_KNOWN_MODULE_LINKED)
		return;
	kes_str_copy(load->name, sizeof(load->name), kes_known_text(taken->known, record, 0));
	// A module need not have an init; but without their events, nothing tells that.
	if (all->has_initcalls)
		extend_load(all, load, record->time);
}

static void on_close(void *state, const struct kes_slice *slice)
{
	struct initcalls *all = state;
	if (slice->kind != KES_SLICE_INITCALL)
		return;
	all->has_initcalls = true;
	struct load *load = slice->is_of_module ? load_in(all, slice->pid) : NULL;
	if (load) {
		load->has_init = slice->is_whole;
		load->has_entry &= slice->is_whole;
		load->init_ns = slice->duration_ns;
		load->result = slice->result;
		extend_load(all, load, slice->to);
		end_load(all, load);
	}
	if (!slice->is_whole && !slice->is_unfinished)
		return;
	struct kes_cell unfinished = kes_number_cell(slice->is_unfinished);
	unfinished.is_minor = !slice->is_unfinished;
	const struct kes_row row = {
		.rank = slice->duration_ns,
		.moment = kes_moment_of_task(slice->pid, slice->from, slice->duration_ns),
		.cells = { { .is_set = true, .text = slice->name },
			   kes_text_cell_unless_empty(slice->is_of_module ? "module" : all->level),
			   kes_number_cell(slice->duration_ns),
			   kes_number_cell(slice->from),
			   result_cell(slice->is_whole, slice->result),
			   unfinished,
			   kes_number_cell(slice->pid) }
	};
	if (kes_timeline_wants(all->analysis.timeline, slice->cpu, slice->pid, slice->to))
		kes_table_add(all->analysis.tables[INITCALLS], &row);
}

static void finish(void *state)
{
	struct initcalls *all = state;
	while (all->loads.count)
		end_load(all, all->loads.at);
}

static void free_state(void *state)
{
	KES_VEC_FREE(&((struct initcalls *)state)->loads);
}

static const struct kes_column initcall_columns[] = {
	{ "name", "initcall", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "level", "level", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "result", "result", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ "unfinished", "unfinished", KES_COLUMN_FLAG, KES_ROLE_DETAIL },
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_column module_columns[] = {
	{ "name", "module", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "init_ns", "its init", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "result", "result", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_initcalls = {
	.layouts = { [INITCALLS] = { "initcalls", "Initcalls", initcall_columns, KES_SCREEN_TOP },
		     [MODULES] = { "module_loads", "Module loads", module_columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct initcalls),
	.observer = { .on_record = on_record, .on_close = on_close },
	.finish = finish,
	.free = free_state,
};
