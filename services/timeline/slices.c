#include "timeline/slices.h"

#include <inttypes.h>
#include <stdio.h>

#include "timeline/async_slices.h"

enum {
	NESTINGS = KES_SLICE_ASYNC,
	// Deeper slices end the innermost first.
	DEPTH_MAX = 500,
	// Threads with no open slice are dropped once there are so many.
	THREADS_MIN = 4096,
};

struct thread {
	uint64_t key;
	KES_VEC(struct kes_slice) open;
	struct kes_buf names;  // of the open markers
	uint32_t module_init;  // a location that names the init of the module which it has just linked; or 0
	uint64_t last_time;
	size_t last_stream;
};

/* The slices of one kind. */
struct nesting {
	struct kes_map index;
	KES_VEC(struct thread) threads;
	size_t threads_kept;
	KES_VEC(uint64_t) last_thread;  // for each stream, the key of its last event's; 0 after a gap
};

struct kes_slices {
	struct kes_slices_setup setup;
	struct nesting nestings[NESTINGS];
	struct kes_async_slices async;
	uint64_t cut_by_gaps;
	bool failed;
};

struct kes_slices *kes_slices_new(const struct kes_slices_setup *setup)
{
	struct kes_slices *slices = malloc(sizeof(*slices));
	if (slices)
		*slices = (struct kes_slices){ .setup = *setup,
					       .async = { .coverage = setup->coverage,
							  .observers = setup->observers } };
	return slices;
}

static void free_thread(struct thread *thread)
{
	KES_VEC_FREE(&thread->open);
	kes_buf_free(&thread->names);
}

void kes_slices_free(struct kes_slices *slices)
{
	for (struct nesting *nesting = slices->nestings; nesting < slices->nestings + NESTINGS; nesting++) {
		for (size_t i = 0; i < nesting->threads.count; i++)
			free_thread(&nesting->threads.at[i]);
		KES_VEC_FREE(&nesting->threads);
		KES_VEC_FREE(&nesting->last_thread);
		kes_map_free(&nesting->index);
	}
	kes_async_slices_free(&slices->async);
	free(slices);
}

/* @ending is null for a slice whose end was not seen. */
static void close_top(struct kes_slices *slices, struct thread *thread,
		      const struct kes_timeline_record *ending)
{
	struct kes_slice *slice = &thread->open.at[--thread->open.count];
	slice->is_whole = ending && ending->record->time >= slice->from;
	slice->to = slice->is_whole ? ending->record->time : KES_MAX(thread->last_time, slice->from);
	slice->end_cpu = slice->is_whole ? ending->record->cpu : 0;
	slice->duration_ns = slice->to - slice->from;
	if (slice->is_whole && slice->kind == KES_SLICE_CALL) {
		// The times in the exit's fields include less of the cost of tracing, and are what `report`
		// shows.
		const uint64_t called = kes_known_number(ending->known, ending->record, KES_CALL_TIME);
		const uint64_t returned = kes_known_number(ending->known, ending->record, KES_RETURN_TIME);
		slice->duration_ns = called && returned >= called ? returned - called : slice->duration_ns;
	}
	if (thread->open.count)
		slice[-1].inner_ns += slice->duration_ns;
	thread->names.size -= slice->name.size;
	slice->name.at = kes_buf_str(&thread->names).at + thread->names.size;
	KES_NOTIFY(slices->setup.observers, on_close, slice);
}

static void open_slice(struct kes_slices *slices, struct thread *thread, const struct kes_record *record,
		       struct kes_slice slice)
{
	if (thread->open.count == DEPTH_MAX)
		close_top(slices, thread, NULL);
	slice.pid = record->pid;
	slice.cpu = record->cpu;
	slice.depth = (uint32_t)thread->open.count;
	slice.from = record->time;
	if (slice.name.size)
		kes_buf_add_str(&thread->names, slice.name);
	if (thread->names.failed || !KES_VEC_RESERVE(&thread->open, thread->open.count + 1) ||
	    !thread->open.at) {
		slices->failed = true;
		return;
	}
	thread->open.at[thread->open.count++] = slice;
	KES_NOTIFY(slices->setup.observers, on_open, &slice);
}

/* Ends the thread's slices where it was last seen. Nothing is known of them from their start until @time. */
static void cut_thread(struct kes_slices *slices, struct thread *thread, uint64_t time)
{
	const struct kes_slice *first = thread->open.at;
	if (!thread->open.count)
		return;
	KES_NOTIFY(slices->setup.observers, on_unknown,
		   (&(struct kes_unknown){ KES_UNKNOWN_SLICES, first->pid, first->cpu, first->from, time }));
	slices->cut_by_gaps += thread->open.count;
	while (thread->open.count)
		close_top(slices, thread, NULL);
}

/* Frees a thread that has no open slice. */
static bool is_worth_keeping(struct thread *thread)
{
	const bool is_needed = thread->open.count || thread->module_init;
	if (!is_needed)
		free_thread(thread);
	return is_needed;
}

/*
 * Returns the thread, having ended its slices if it may have lost an event since its last. Null when memory
 * is out.
 */
static struct thread *thread_of(struct kes_slices *slices, enum kes_slice_kind kind,
				const struct kes_record *record, bool is_end)
{
	struct nesting *nesting = &slices->nestings[kind];
	const uint64_t key = kes_record_thread_key(record);
	uint64_t *last_thread = KES_VEC_AT_GROWN(&nesting->last_thread, record->stream);
	if (nesting->threads.count >= 2 * nesting->threads_kept + THREADS_MIN) {
		KES_MAP_KEEP_IF(&nesting->index, &nesting->threads, key, thread, is_worth_keeping(thread));
		nesting->threads_kept = nesting->threads.count;
	}
	struct thread *thread = KES_MAP_ITEM(&nesting->index, &nesting->threads, key,
					     (struct thread){ .key = key, .last_stream = record->stream });
	if (!thread || !last_thread)
		return NULL;
	// function_graph writes so often that a thread whose events follow each other on one CPU was nowhere
	// else.
	const struct kes_coverage *coverage = slices->setup.coverage;
	const bool follows_own =
		kind == KES_SLICE_CALL && thread->last_stream == record->stream && *last_thread == key;
	if (!(follows_own ? kes_coverage_has_stayed_since
			  : kes_coverage_has_thread_since)(coverage, record->pid, thread->last_time)) {
		if (is_end && !thread->open.count)
			KES_NOTIFY(slices->setup.observers, on_unknown,
				   (&(struct kes_unknown){ KES_UNKNOWN_SLICES, record->pid, record->cpu,
							   thread->last_time, record->time }));
		cut_thread(slices, thread, record->time);
		thread->module_init = 0;
	}
	*last_thread = key;
	thread->last_stream = record->stream;
	return thread;
}

static const struct kes_slice *top_of(const struct thread *thread)
{
	return thread->open.count ? &thread->open.at[thread->open.count - 1] : NULL;
}

static void take_call(struct kes_slices *slices, struct thread *thread,
		      const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const struct kes_record *record = event->record;
	const uint64_t function = kes_known_number(known, record, KES_CALL_FUNCTION);
	const int32_t level = (int32_t)kes_known_number(known, record, KES_CALL_DEPTH);
	const struct kes_slice *top;
	if (known->type == KES_KNOWN_RETURN) {
		for (bool is_its_own = false; !is_its_own && (top = top_of(thread)) && top->level >= level;) {
			is_its_own = top->level == level && top->what == function;
			close_top(slices, thread, is_its_own ? event : NULL);
		}
		return;
	}
	// An interrupt that comes while a return is being recorded has that call's depth, and lies within it.
	while ((top = top_of(thread)) && top->level > level)
		close_top(slices, thread, NULL);
	struct kes_stacks *stacks = slices->setup.stacks;
	struct kes_slice slice = { .kind = KES_SLICE_CALL, .level = level, .what = function };
	slice.location = kes_stacks_function_location(stacks, function, record->session_ns);
	if (slices->setup.wants_stacks)
		slice.stack = kes_stacks_push(
			stacks,
			top ? top->stack : kes_stacks_of_task(stacks, record->pid, record->session_ns),
			slice.location);
	open_slice(slices, thread, record, slice);
}

static void take_work(struct kes_slices *slices, struct thread *thread,
		      const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const struct kes_record *record = event->record;
	const uint64_t work = kes_known_number(known, record, 0);
	const bool is_end = known->type == KES_KNOWN_WORK_END;
	if (thread->open.count)
		close_top(slices, thread, is_end && top_of(thread)->what == work ? event : NULL);
	if (is_end)
		return;
	const uint32_t location = kes_stacks_function_location(
		slices->setup.stacks, kes_known_number(known, record, 1), record->session_ns);
	open_slice(slices, thread, record,
		   (struct kes_slice){ .kind = KES_SLICE_WORK, .what = work, .location = location });
}

/*
 * A module's init is freed once it returns, and a later module may get its addresses. So it is named after
 * its module, as the kernel's own alias for it is, and never by its address.
 */
static void begin_initcall(struct kes_slices *slices, struct thread *thread,
			   const struct kes_timeline_record *event)
{
	struct kes_stacks *stacks = slices->setup.stacks;
	const struct kes_record *record = event->record;
	struct kes_slice slice = { .kind = KES_SLICE_INITCALL,
				   .what = kes_known_number(event->known, record, 0),
				   .location = thread->module_init,
				   .is_of_module = thread->module_init || record->pid > 1 };
	thread->module_init = 0;
	if (!slice.location && slice.is_of_module) {
		char label[48];
		snprintf(label, sizeof(label), "init_module at 0x%" PRIx64, slice.what);
		slice.location = kes_stacks_label_location(stacks, KES_ORIGIN_NOTE, label);
	} else if (!slice.location) {
		slice.location = kes_stacks_function_location(stacks, slice.what, record->session_ns);
	}
	if (kes_stacks_have_failed(stacks))
		return;
	const struct kes_stack_tree *tree = kes_stacks_tree(stacks);
	slice.name = kes_str_of(tree->functions.at[kes_stack_outer_function(tree, slice.location)].name);
	open_slice(slices, thread, record, slice);
}

static void take_initcall(struct kes_slices *slices, struct thread *thread,
			  const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const bool is_its_end = known->type == KES_KNOWN_INITCALL_END && thread->open.count &&
				thread->open.at[0].what == kes_known_number(known, event->record, 0);
	if (is_its_end)
		thread->open.at[0].result = (int32_t)kes_known_number(known, event->record, 1);
	if (thread->open.count)
		close_top(slices, thread, is_its_end ? event : NULL);
	if (known->type == KES_KNOWN_INITCALL_START) {
		begin_initcall(slices, thread, event);
	} else if (known->type == KES_KNOWN_MODULE_LINKED) {
		char label[80];
		snprintf(label, sizeof(label), "init_module [%.*s]",
			 KES_STR_ARG(kes_known_text(known, event->record, 0)));
		thread->module_init = kes_stacks_label_location(slices->setup.stacks, KES_ORIGIN_NOTE, label);
	}
}

static enum kes_slice_kind kind_of(enum kes_known_type type)
{
	if (type == KES_KNOWN_CALL || type == KES_KNOWN_RETURN)
		return KES_SLICE_CALL;
	if (type == KES_KNOWN_WORK_START || type == KES_KNOWN_WORK_END)
		return KES_SLICE_WORK;
	return type >= KES_KNOWN_INITCALL_START && type <= KES_KNOWN_MODULE_LINKED ? KES_SLICE_INITCALL
										   : KES_SLICE_MARKER;
}

bool kes_slices_take(struct kes_slices *slices, const struct kes_timeline_record *event)
{
	const enum kes_known_type type = event->known->type;
	const struct kes_marker *marker = event->marker;
	const enum kes_slice_kind kind = kind_of(type);
	if (kes_marker_is_one_of(marker, "SFGH"))
		return kes_async_slices_take(&slices->async, event);
	if (kind == KES_SLICE_MARKER && !kes_marker_is_one_of(marker, "BE"))
		return true;
	struct thread *thread =
		thread_of(slices, kind, event->record,
			  type == KES_KNOWN_RETURN || type == KES_KNOWN_WORK_END ||
				  type == KES_KNOWN_INITCALL_END || kes_marker_is_one_of(marker, "E"));
	if (!thread)
		return false;
	if (kind == KES_SLICE_CALL)
		take_call(slices, thread, event);
	else if (kind == KES_SLICE_WORK)
		take_work(slices, thread, event);
	else if (kind == KES_SLICE_INITCALL)
		take_initcall(slices, thread, event);
	else if (marker->type == 'B')
		open_slice(slices, thread, event->record,
			   (struct kes_slice){ .kind = kind, .what = marker->process, .name = marker->name });
	else if (thread->open.count)
		close_top(slices, thread, event);
	thread->last_time = event->record->time;
	return !slices->failed;
}

void kes_slices_take_gap(struct kes_slices *slices, const struct kes_record *gap)
{
	for (size_t kind = 0; kind < NESTINGS; kind++)
		if (gap->stream < slices->nestings[kind].last_thread.count)
			slices->nestings[kind].last_thread.at[gap->stream] = 0;
}

bool kes_slices_are_open_in(const struct kes_slices *slices, uint32_t pid)
{
	size_t index;
	for (size_t kind = 0; kind < NESTINGS; kind++)
		if (kes_map_get(&slices->nestings[kind].index, pid, &index) &&
		    slices->nestings[kind].threads.at[index].open.count)
			return true;
	return false;
}

static void finish_thread(struct kes_slices *slices, struct thread *thread,
			  const struct kes_schedule *schedule, uint64_t end)
{
	const struct kes_coverage *coverage = slices->setup.coverage;
	if (kes_coverage_is_damaged(coverage) || coverage->lacks_cpus ||
	    !kes_coverage_is_no_loss_since(coverage, thread->last_time))
		cut_thread(slices, thread, end);
	if (!thread->open.count)
		return;
	const uint64_t death = kes_schedule_death_of(schedule, thread->open.at[0].pid);
	thread->last_time = KES_MAX(thread->last_time, death ? death : end);
	for (size_t depth = 0; depth < thread->open.count; depth++)
		thread->open.at[depth].is_unfinished = true;
	while (thread->open.count)
		close_top(slices, thread, NULL);
}

void kes_slices_finish(struct kes_slices *slices, const struct kes_schedule *schedule, uint64_t end)
{
	kes_async_slices_finish(&slices->async, end);
	for (size_t kind = 0; kind < NESTINGS; kind++)
		for (size_t i = 0; i < slices->nestings[kind].threads.count; i++)
			finish_thread(slices, &slices->nestings[kind].threads.at[i], schedule, end);
}

uint64_t kes_slices_cut_by_gaps(const struct kes_slices *slices)
{
	return slices->cut_by_gaps + slices->async.left_out;
}
