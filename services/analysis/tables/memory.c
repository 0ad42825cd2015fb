/* Where is each process's RSS, and which parts of it grew? */
#include "analysis/analysis.h"
#include "base/units.h"
#include "timeline/memory_counters.h"

enum {
	SIZES,
	GROWTH,
	// The columns before the RSS's, in both tables.
	LEADING_COLUMNS = 2,
	RSS_PARTS = KES_MEMORY_HOOK + 1,
	// Less than this of a heap that is not resident can be the samples' error.
	NOTABLE_BYTES = 1 << 20,
	NOTABLE_ONE_IN = 4,
};

struct reading {
	uint64_t time;
	uint64_t bytes[KES_MEMORY_PARTS];
	uint32_t known;  // a bit for each part
};

/* One program of a process. */
struct process {
	uint32_t pid;
	char name[16];
	struct reading first, last, arriving;
	uint64_t peak_bytes;
};

/* The process that a note is about. */
struct most {
	uint64_t bytes;
	uint32_t pid;
};

struct memory {
	struct kes_analysis analysis;
	struct kes_map index;
	KES_VEC(struct process) processes;
	struct most swapped, not_resident;
	bool has_older_heap, has_unknown_heap, has_ended_process;
};

static bool has_part(const struct reading *reading, enum kes_memory_part part)
{
	return reading->known >> part & 1;
}

/* 0 if the heap is not known, 1 if only its newer blocks are, and 2 if all are. */
static uint32_t detail_of(const struct reading *reading)
{
	return (uint32_t)has_part(reading, KES_MEMORY_LIVE_HEAP) + has_part(reading, KES_MEMORY_SLACK);
}

static void note_most(struct most *most, uint64_t bytes, uint32_t pid)
{
	if (bytes > most->bytes)
		*most = (struct most){ bytes, pid };
}

static void note_caveats(struct memory *memory, const struct process *process)
{
	const uint64_t *bytes = process->last.bytes;
	note_most(&memory->swapped, bytes[KES_MEMORY_SWAP], process->pid);
	if (bytes[KES_MEMORY_LIVE_NOT_RESIDENT] >=
	    KES_MAX((uint64_t)NOTABLE_BYTES, bytes[KES_MEMORY_LIVE_HEAP] / NOTABLE_ONE_IN))
		note_most(&memory->not_resident, bytes[KES_MEMORY_LIVE_NOT_RESIDENT], process->pid);
	memory->has_older_heap |= has_part(&process->last, KES_MEMORY_OLDER_HEAP);
	memory->has_unknown_heap |= !detail_of(&process->last);
}

static uint64_t own_bytes_of(const struct reading *reading)
{
	return reading->bytes[KES_MEMORY_RSS] - reading->bytes[KES_MEMORY_HOOK];
}

/* The process that grew most comes first, and then the largest. The hook does not count. */
static uint64_t rank_of(const struct process *process)
{
	const uint64_t last = own_bytes_of(&process->last);
	const uint64_t growth = last - KES_MIN(last, own_bytes_of(&process->first));
	return KES_MIN(growth / 1024, (uint64_t)UINT32_MAX) << 32 |
	       KES_MIN(last / 1024, (uint64_t)UINT32_MAX);
}

static void add_rows(struct memory *memory, const struct process *process, bool has_ended)
{
	const struct reading *first = &process->first, *last = &process->last;
	if (!last->known)
		return;
	note_caveats(memory, process);
	memory->has_ended_process |= has_ended;
	// The last reading of an idle process may be from before the window.
	const uint64_t span_ns = last->time - KES_MIN(first->time, last->time);
	struct kes_row sizes = { .rank = rank_of(process),
				 .moment = kes_moment_of_task(process->pid, first->time, span_ns),
				 .cells = { kes_number_cell(process->pid), kes_text_cell(process->name) } };
	struct kes_row growth = sizes;
	size_t column = LEADING_COLUMNS;
	for (size_t i = 0; i <= RSS_PARTS; i++, column++) {
		const enum kes_memory_part part = i ? (enum kes_memory_part)(i - 1) : KES_MEMORY_RSS;
		sizes.cells[column] = kes_number_cell_if(has_part(last, part), last->bytes[part]);
		if (has_part(last, part) && last->time > first->time)
			growth.cells[column] = kes_change_cell(first->bytes[part], last->bytes[part]);
		growth.is_notable |= first->bytes[part] != last->bytes[part];
	}
	sizes.cells[column] = kes_number_cell(last->time);
	sizes.cells[column + 1] = kes_text_cell(has_ended ? "ended" : "running");
	sizes.cells[column + 1].is_minor = !has_ended;
	if (has_part(last, KES_MEMORY_SWAP) && last->time > first->time)
		growth.cells[column] =
			kes_change_cell(first->bytes[KES_MEMORY_SWAP], last->bytes[KES_MEMORY_SWAP]);
	growth.cells[column + 1] = kes_number_cell(span_ns);
	growth.cells[column + 2] = kes_number_cell(process->peak_bytes);
	kes_table_add(memory->analysis.tables[SIZES], &sizes);
	kes_table_add(memory->analysis.tables[GROWTH], &growth);
}

/*
 * Growth is taken between readings that are split alike. It starts again when the hook is switched on. The
 * hook lets go of the heap just before an exit, and a reading from then would only hide what was known.
 */
static void take_reading(struct process *process, const struct reading *reading, struct kes_str name)
{
	uint64_t sum = 0;
	for (size_t part = 0; part < RSS_PARTS; part++)
		sum += reading->bytes[part];
	// A ring's start or a damaged frame may have taken some of its counters.
	if (sum != reading->bytes[KES_MEMORY_RSS] || reading->time < process->last.time)
		return;
	process->peak_bytes = KES_MAX(process->peak_bytes, sum);
	if (detail_of(reading) < detail_of(&process->last))
		return;
	if (!process->last.known || detail_of(reading) > detail_of(&process->last))
		process->first = *reading;
	process->last = *reading;
	kes_str_copy(process->name, sizeof(process->name), name);
}

/* The last reading before the window is the one that the window starts with. */
static void take_counter(struct memory *memory, const struct kes_record *record, bool is_earlier)
{
	struct kes_memory_counter counter;
	if (!kes_process_counter_read(record, &counter))
		return;
	struct process *process = KES_MAP_ITEM(&memory->index, &memory->processes, counter.pid,
					       (struct process){ .pid = counter.pid });
	memory->analysis.failed |= !process;
	if (!process)
		return;
	struct reading *reading = &process->arriving;
	if (reading->time != record->time)
		*reading = (struct reading){ .time = record->time };
	reading->bytes[counter.part] = counter.bytes;
	reading->known |= 1U << counter.part;
	if (counter.part != KES_MEMORY_RSS)
		return;
	if (!counter.bytes) {
		if (!is_earlier)
			add_rows(memory, process, true);
		KES_MAP_REMOVE_ITEM(&memory->index, &memory->processes, pid, process);
	} else if (kes_timeline_wants_task(memory->analysis.timeline, counter.pid, record->time)) {
		take_reading(process, reading, counter.name);
		if (is_earlier) {
			process->first = process->last;
			process->first.time = kes_timeline_filter(memory->analysis.timeline)->from;
			process->peak_bytes = process->last.bytes[KES_MEMORY_RSS];
		}
	}
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	if (taken->record->type == KES_RECORD_COUNTER)
		take_counter(state, taken->record, false);
}

static void on_earlier_counter(void *state, const struct kes_record *record)
{
	take_counter(state, record, true);
}

static void add_notes(const struct memory *memory)
{
	struct kes_notes *notes = memory->analysis.notes;
	if (memory->has_ended_process)
		kes_notes_add(notes, "a process that has ended has its memory as it was last read, which "
				     "lacks what it did just before its end");
	if (memory->has_unknown_heap)
		kes_notes_add(notes, "where a process's live heap is not known, its heap counts as other "
				     "anonymous memory");
	if (memory->has_older_heap)
		kes_notes_add(
			notes,
			"\"older heap\" is the allocator's slack together with what was allocated before the "
			"recording or the fork; the two cannot be told apart");
	KES_AUTO(buf) struct kes_buf size = { 0 };
	kes_add_size(&size, memory->not_resident.bytes);
	if (memory->not_resident.bytes)
		kes_notes_add(notes,
			      "process %u has %s more of live heap that is no part of its RSS: it was never "
			      "touched, or is swapped out",
			      memory->not_resident.pid, kes_buf_text(&size));
	size.size = 0;
	kes_add_size(&size, memory->swapped.bytes);
	if (memory->swapped.bytes)
		kes_notes_add(notes,
			      "process %u has %s in swap; small blocks there count as live heap, so its "
			      "slack may be larger by as much",
			      memory->swapped.pid, kes_buf_text(&size));
}

static void finish(void *state)
{
	struct memory *memory = state;
	for (size_t i = 0; i < memory->processes.count; i++)
		add_rows(memory, &memory->processes.at[i], false);
	add_notes(memory);
}

static void free_state(void *state)
{
	struct memory *memory = state;
	kes_map_free(&memory->index);
	KES_VEC_FREE(&memory->processes);
}

/* The parts are in the order of enum kes_memory_part. */
#define SHARED_COLUMNS(kind, role)                                                                           \
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },                                                 \
		{ "comm", "task", KES_COLUMN_TEXT, KES_ROLE_NAME }, { "rss_bytes", "RSS", kind, role },      \
		{ "live_heap_bytes", "live heap", kind, role }, { "slack_bytes", "slack", kind, role },      \
		{ "older_heap_bytes", "older heap", kind, role }, { "stacks_bytes", "stacks", kind, role },  \
		{ "other_anonymous_bytes", "other anon", kind, role },                                       \
		{ "files_bytes", "files", kind, role }, { "shared_bytes", "shared", kind, role },            \
	{                                                                                                    \
		"hook_bytes", "hook", kind, KES_ROLE_DETAIL                                                  \
	}

static const struct kes_column size_columns[] = {
	SHARED_COLUMNS(KES_COLUMN_BYTES, KES_ROLE_LEVEL),
	{ "from_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "state", "state", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_column growth_columns[] = {
	SHARED_COLUMNS(KES_COLUMN_BYTE_CHANGE, KES_ROLE_DETAIL),
	{ "swap_bytes", "swap", KES_COLUMN_BYTE_CHANGE, KES_ROLE_DETAIL },
	{ "ns", "in", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "peak_rss_bytes", NULL, KES_COLUMN_BYTES, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_memory = {
	.layouts = { [SIZES] = { "memory", "Memory", size_columns, KES_SCREEN_TOP },
		     [GROWTH] = { "memory_growth", "Growth of memory", growth_columns,
				  KES_SCREEN_ONLY_NOTABLE } },
	.state_size = sizeof(struct memory),
	.observer = { .on_record = on_record, .on_earlier_counter = on_earlier_counter },
	.finish = finish,
	.free = free_state,
};
